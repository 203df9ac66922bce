import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, it } from "vitest";

const SHARED = fileURLToPath(new URL("../../../shared", import.meta.url));

export const sharedPath = (...parts: string[]) => join(SHARED, ...parts);

/** For tests on other people's data, which is kept beside the project and never in it. */
export function describeShared(name: string, body: () => void) {
  if (existsSync(SHARED)) describe(name, body);
  else it(name, ({ skip }) => skip("../shared is absent"));
}
