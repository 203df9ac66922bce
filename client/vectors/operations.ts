import { Operation as WireOperation } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { mean, quantile } from "../base/numbers.js";
import type { LowRank } from "./low-rank.js";

interface Definition {
  kind: WireOperation;
  /** What h becomes, with u = v/‖v‖ and p = h·u. */
  formula: string;
  /** Whether α = 0 is the unsteered model. If not, α is a value of p/‖v‖, and the grid needs those. */
  isIdleAtZero: boolean;
  /** It is always judged as lowering the behaviour, while its vector points towards it. */
  onlyRemoves: boolean;
  positions: "response" | "all";
  range?: [number, number];
  /** The candidates for α, from those of adding, and the ascending values of p/‖v‖ on calibration prompts. */
  grid(doses: number[], seen: number[]): number[];
}

const DEFINITIONS = {
  add: {
    kind: WireOperation.OPERATION_ADD,
    formula: "h + α·v",
    isIdleAtZero: true,
    onlyRemoves: false,
    positions: "response",
    grid: (doses) => doses,
  },
  ablate: {
    kind: WireOperation.OPERATION_ABLATE,
    formula: "h − α·p·u",
    isIdleAtZero: true,
    onlyRemoves: true,
    positions: "all",
    range: [0, 2],
    grid: () => [0.25, 0.5, 0.75, 1],
  },
  set: {
    kind: WireOperation.OPERATION_SET,
    formula: "h + (α·‖v‖ − p)·u",
    isIdleAtZero: false,
    onlyRemoves: false,
    positions: "response",
    grid: (doses, seen) => doses.map((dose) => mean(seen) + dose),
  },
  cap: {
    kind: WireOperation.OPERATION_CAP,
    formula: "h + (min(p, α·‖v‖) − p)·u",
    isIdleAtZero: false,
    onlyRemoves: true,
    positions: "response",
    grid: (doses, seen) => [
      ...doses.filter((dose) => dose > 0).map((dose) => seen[0] - dose),
      ...[0, 0.5, 1].map((share) => quantile(seen, share)),
    ],
  },
} satisfies Record<string, Definition>;

export type Operation = keyof typeof DEFINITIONS;
export const OPERATIONS = Object.keys(DEFINITIONS) as [Operation, ...Operation[]];

/** How a vector acts on the residual. */
export interface Action {
  /** Absent for add. */
  operation?: Operation;
  /** Ablates at every block's output. "inside" adds the embedding and the middle of each block, as projected weights do. */
  everywhere?: boolean | "inside";
  /** Scales the result back to the length that the residual had. */
  keepNorm?: boolean;
  /** In place of adding one direction at each layer, it adds a low-rank function of the residual. */
  lowRank?: LowRank;
}

export function definitionOf({ operation = "add" }: Action): Definition {
  return DEFINITIONS[operation];
}

export function actionOf({ operation, everywhere, keepNorm, lowRank }: Action): Action {
  return { operation, everywhere, keepNorm, lowRank };
}

/** Such as "ablate everywhere". Empty for the paper's plain addition. */
export function nameAction({ operation = "add", everywhere, keepNorm, lowRank }: Action): string {
  const name = [
    lowRank ? `rank ${lowRank.rank}${lowRank.relu ? " ReLU" : ""}` : operation,
    everywhere && "everywhere",
    everywhere === "inside" && "and inside blocks",
    keepNorm && "keep-norm",
  ]
    .filter(Boolean)
    .join(" ");
  return name === "add" ? "" : name;
}
