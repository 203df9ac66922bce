import type { Gate, GateOutcome } from "../evidence/result.js";

export type StudyEvent =
  | { kind: "warning"; message: string }
  /** In tokens through the model. `total` is an estimate, which is corrected as each phase ends. */
  | { kind: "progress"; phase: string; done: number; total: number }
  /** The decision is still open, so the run goes beyond its plan, by about that many tokens. */
  | { kind: "more"; tokens: number }
  /** A vector has its α. With `given`, that came with the settings or the vector, and was not calibrated here. */
  | {
      kind: "calibrated";
      task: string;
      method: string;
      layer: number;
      layers?: number[];
      alpha: number;
      given: boolean;
    }
  /** With `onText`, it is a gate of the text verdict. */
  | { kind: "gate"; task: string; method: string; gate: Gate; outcome: GateOutcome; reasons: string[]; onText?: true };
