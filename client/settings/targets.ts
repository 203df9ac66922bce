// The runtimes that a model can be exported to, and what keeps an intervention out of a model's weights.

import type { ModelFormat } from "../../proto/bakeable.js";
import { canBake } from "../../proto/bakeable.js";
import { SettingError } from "../base/errors.js";
import { groupBy } from "../base/records.js";
import type { ModelInfo } from "../connection/replica.js";
import type { Judged } from "../evidence/evidence.js";

export const TARGETS = ["ollama", "llama.cpp", "vllm", "transformers"] as const;
export type Target = (typeof TARGETS)[number];

export interface Obstacle {
  why: string;
  /** The flags with which the same run, for a target, gets past it. Absent if there are none. */
  flags?: string[];
}

type Model = Pick<ModelInfo, "model" | "architecture">;

export function formatOf(target: Target = "llama.cpp"): ModelFormat {
  return target === "vllm" || target === "transformers" ? "folder" : "gguf";
}

/** Empty if a model in that format can do exactly what the row did. */
export function obstaclesOf(row: Judged, model: Model, format: ModelFormat): Obstacle[] {
  const parts = row.combined ?? [row];
  const all = [...parts.flatMap(obstaclesInEdit), ...parts.flatMap((part) => obstaclesInModel(part, model, format))];
  if (row.combined?.some(({ operation }) => operation === "ablate"))
    all.push({ why: "it combines an ablation with other edits, and weights can hold only one of the two kinds" });
  return groupBy(all, ({ why }) => [why]).map(([first]) => first);
}

function obstaclesInEdit(edit: Judged): Obstacle[] {
  const { method, operation, alpha, positions, pickedFrom } = edit;
  const isAblation = operation === "ablate";
  const found: (Obstacle | false | undefined)[] = [
    edit.when && { why: "it steers only where its condition fires, and weights act on every prompt" },
    edit.systemPrompt !== undefined && {
      why: "it has a system prompt, which weights cannot hold",
      flags: pickedFrom ? [] : undefined,
    },
    edit.lowRank && {
      why: "it is a low-rank edit, which depends on the residual",
      flags: edit.extraction && ["--methods", "caa"],
    },
    (operation === "set" || operation === "cap") && {
      why: `its operation is ${operation}, and weights can only add or ablate`,
      flags: ["--operation", "add"],
    },
    edit.keepNorm === true && {
      why: "it keeps the residual's norm, which weights cannot do",
      flags: ["--no-keep-norm"],
    },
    positions !== "all" && {
      why: "it steers only the response's positions, and weights act at all positions",
      flags: ["--positions", "all"],
    },
    isAblation &&
      !edit.everywhere && {
        why: "it ablates only at its own layer, and weights ablate everywhere",
        flags: ["--everywhere"],
      },
    // Removing a share at every block compounds from block to block, and scaling the weights does not.
    isAblation &&
      alpha !== 1 && {
        why: `it removes a share of ${alpha} of the direction, and weights remove all of it`,
        flags: pickedFrom ? ["--alphas", "1"] : ["--alpha", `${method}=1`],
      },
  ];
  return found.filter((one) => one !== false && one !== undefined);
}

function obstaclesInModel({ operation }: Judged, { model, architecture }: Model, format: ModelFormat): Obstacle[] {
  if (format === "folder" && /\.gguf$/i.test(model))
    return [{ why: `${model} is a GGUF, so it can be exported only as a GGUF` }];
  const baking = operation === "ablate" ? "projection" : "bias";
  if (canBake(architecture, baking, format)) return [];
  if (baking === "projection")
    return [{ why: `a direction cannot be projected out of the weights of a ${architecture} model` }];
  const others = [
    canBake(architecture, "bias", "folder") && "in a folder for vLLM or Transformers",
    canBake(architecture, "projection", format) && "with --operation ablate",
  ].filter(Boolean);
  const runtime = format === "gguf" ? "llama.cpp would not load it" : "vLLM would drop it in silence";
  const instead = others.length > 0 ? ` (it can be baked ${others.join(", or ")})` : "";
  return [{ why: `a ${architecture} model has no bias that could hold the vector, and ${runtime}${instead}` }];
}

/** Transformers can do anything through a hook, so nothing is refused for it. */
export function requireReproducible(target: Target | undefined, row: Judged, model: Model): void {
  const obstacles = target && target !== "transformers" ? obstaclesOf(row, model, formatOf(target)) : [];
  if (obstacles.length === 0) return;
  const flags = obstacles.flatMap((one) => one.flags ?? []);
  throw new SettingError(
    "for",
    `${target} cannot reproduce ${row.method}: ${obstacles.map(({ why }) => why).join("; ")}. ` +
      (flags.length > 0 ? `Give ${flags.join(" ")}.` : "Transformers can, through a hook."),
  );
}
