// Gives vectors the operations and the direction that the settings ask for.
import { INSIDE_NODES } from "../../proto/bakeable.js";
import { SettingError } from "../base/errors.js";
import type { Lab } from "../readouts/readout.js";
import type { Settings } from "../settings/settings.js";
import { negated } from "../vectors/files/vector-file.js";
import { definitionOf, nameAction, type Operation } from "../vectors/operations.js";
import type { SteeringVector } from "../vectors/steering-vector.js";

/** A vector for each operation. What it gives can be passed through it again, and stays the same. */
export function asAsked({ settings, model }: Lab, vectors: SteeringVector[]): SteeringVector[] {
  // For an export, an ablation is judged as the projected weights will do it.
  const reach = settings.for && INSIDE_NODES.has(model.info.architecture) ? "inside" : true;
  const operations = settings.operation && [...new Set(settings.operation)];
  const isSeveral = (operations?.length ?? 0) > 1;
  const all = vectors.flatMap((vector) =>
    (vector.lowRank ? lowRankOperations(vector, operations) : (operations ?? [vector.operation ?? "add"])).map(
      (operation) => {
        const changed = withOperation(settings, vector, operation, reach);
        const isOwn = operation === (vector.operation ?? "add");
        const stem = vector.operation ? vector.method.replace(new RegExp(`-${vector.operation}$`), "") : vector.method;
        const method = isSeveral && operation !== "add" ? `${stem}-${operation}` : isOwn ? vector.method : stem;
        return {
          isOwn,
          vector: method === vector.method ? changed : { ...changed, method, madeBy: vector.madeBy ?? stem },
        };
      },
    ),
  );
  if (settings.everywhere && all.length > 0 && !all.some(({ vector }) => vector.everywhere)) {
    throw new SettingError("everywhere", "only ablate can act everywhere. Give --operation ablate.");
  }
  const keyOf = ({ task, method, extraction }: SteeringVector): string =>
    JSON.stringify([task, method, extraction?.seed]);
  const standing = new Map(all.toSorted((a, b) => +a.isOwn - +b.isOwn).map((one) => [keyOf(one.vector), one]));
  return all.filter((one) => !isSeveral || standing.get(keyOf(one.vector)) === one).map(({ vector }) => vector);
}

function lowRankOperations({ method }: SteeringVector, asked: Operation[] = ["add"]): Operation[] {
  if (asked.includes("add")) return ["add"];
  throw new SettingError("operation", `${method} is a low-rank edit, which can only be added, got ${asked.join(", ")}`);
}

function withOperation(
  settings: Settings,
  vector: SteeringVector,
  operation: Operation,
  reach: true | "inside",
): SteeringVector {
  const isEverywhere = operation === "ablate" && (settings.everywhere ?? vector.everywhere ?? settings.for);
  const wasAskedToReduce = vector.reduce && !definitionOf(vector).onlyRemoves;
  const use = {
    lowRank: vector.lowRank,
    operation: operation === "add" ? undefined : operation,
    everywhere: isEverywhere ? (vector.everywhere === "inside" ? vector.everywhere : reach) : undefined,
    keepNorm: (settings.keepNorm ?? vector.keepNorm) || undefined,
    reduce: definitionOf({ operation }).onlyRemoves || (settings.reduce ?? wasAskedToReduce) || undefined,
  };
  if (isSameUse(vector, use)) return vector;
  // --no-reduce says only that a higher score is better, so the vector and its α stay as they are.
  const isRescored = settings.reduce === false && pointsAway(vector) && !use.reduce;
  if (isRescored && nameAction(vector) === nameAction(use)) return { ...vector, ...use, calibration: undefined };
  // What was calibrated holds only for the use that it was calibrated in.
  const { alpha: _, calibration: __, calibratedOn: ___, pickedFrom: ____, positions, ...bare } = vector;
  const keepsPositions = definitionOf(use).positions === definitionOf(vector).positions;
  const changed = { ...bare, ...use, positions: keepsPositions ? positions : undefined };
  return isRescored || pointsAway(changed) === pointsAway(vector) ? changed : negated(changed);
}

type Use = Pick<SteeringVector, "operation" | "everywhere" | "keepNorm" | "reduce" | "lowRank">;

export function isSameUse(a: Use, b: Use): boolean {
  return nameAction(a) === nameAction(b) && !a.reduce === !b.reduce;
}

/** Only of its own vectors does FaithSteer know which way they point, so only those are turned. */
export function pointsAway(vector: SteeringVector): boolean {
  return Boolean(vector.extraction && vector.reduce) && !definitionOf(vector).onlyRemoves;
}
