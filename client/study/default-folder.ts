import { hash } from "node:crypto";
import { join } from "node:path";
import type { ModelInfo } from "../connection/replica.js";
import type { DesignOptions } from "../protocol/design.js";
import { withPreset } from "./apply-preset.js";
import type { Scope } from "./work.js";

/** Named for all that decides the results, so that the same command goes on there and no other replaces them. */
export function defaultFolder(
  name: string,
  served: ModelInfo,
  options: DesignOptions,
  scope: Scope,
  ...more: unknown[]
): string {
  const work = [
    served.fingerprint,
    scope.vectors ? options : withPreset(options, served.model),
    scope,
    ...more.filter(Boolean),
  ];
  // A file's hash stands for its items.
  const identity = JSON.stringify(work, (key, value) =>
    ["items", "padded", "passes"].includes(key) ? undefined : value,
  );
  return join("runs", `${name.replace(/[^\w-]/g, "_")}-${hash("sha256", identity).slice(0, 8)}`);
}
