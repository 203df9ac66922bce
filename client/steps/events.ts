import type { Gate, GateOutcome } from "../verdict/gates.js";

export type StudyEvent =
  | { kind: "warning"; message: string }
  /** In tokens through the model. `total` is an estimate, which is corrected as each phase ends. */
  | { kind: "progress"; phase: string; done: number; total: number }
  | { kind: "calibrated"; task: string; method: string; layer: number; layers?: number[]; alpha: number }
  | { kind: "gate"; task: string; method: string; gate: Gate; outcome: GateOutcome; reasons: string[] };
