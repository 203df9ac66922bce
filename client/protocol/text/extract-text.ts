import { FaithSteerError } from "../../base/errors.js";
import { mean, range } from "../../base/numbers.js";
import { seededOrder } from "../../base/seeded.js";
import { steer } from "../../interventions/intervention.js";
import { type Draw, drawsBy, FEW_SHOT } from "../../vectors/draws.js";
import { makeVector } from "../../vectors/make-vector.js";
import type { Activations } from "../../vectors/methods/methods.js";
import { type Context, phaseName } from "../context.js";
import type { DesignedTask } from "../design.js";
import { candidateLayers, type Found } from "../search-layers.js";
import type { Pair, TextDesign } from "./design-text.js";
import { prepareText } from "./prepare-text.js";

// Larger than the quiz's, since a mean over an answer is shorter than one token's residual.
const PROBE_ALPHA = 0.2;
const MOST_LAYERS = 7;
export const SEARCH_CHARACTERS = 120;

/** The given layer, or up to seven of the usual ones. */
export function textLayers(context: Context, task: DesignedTask, { calibration }: TextDesign): number[] {
  const all = candidateLayers(context, task, task.splits);
  if (all.length > 1 && !calibration.some(({ pair }) => !pair || pair.positive.answer)) {
    throw new FaithSteerError(
      `${task.name}: the layer search needs 1 or more calibration pairs with answers, got 0. Give --layer.`,
    );
  }
  return all.filter((_, index) => index % Math.ceil(all.length / MOST_LAYERS) === 0);
}

/** Reads `h+` and `h-` as means over the answers, and searches the layer without generating. */
export async function readTextPairs(
  context: Context,
  task: DesignedTask,
  text: TextDesign,
): Promise<{ activationsAt(layer: number): Activations; found: Found; draws: Draw[] }> {
  const { design, writers } = context;
  const layers = textLayers(context, task, text);
  const { extraction, calibration } = await prepareText(context, task.name, text);
  if (extraction.length === 0)
    throw new FaithSteerError(`${task.name}: extraction needs 1 or more pairs, got 0. Give --trait or --data.`);
  const sidesOf = (pairs: Pair[]): Pair["positive"][] =>
    pairs.flatMap(({ positive, negative }) => [positive, negative]);
  const [reading, searching] = ["extraction", "layer search"].map((pass) => phaseName(design, task.name, pass));
  const residualOf = await writers.own.residuals(reading, sidesOf(extraction), layers);
  writers.own.endPhase(reading);
  const activationsAt = (layer: number): Activations => ({
    positive: extraction.map(({ positive }) => residualOf(positive, layer)),
    negative: extraction.map(({ negative }) => residualOf(negative, layer)),
  });
  const places = range(extraction.length);
  const draws = drawsBy(places.length, (count, ...name) =>
    seededOrder(places, String, FEW_SHOT, design.settings.seed, ...name).slice(0, count),
  );
  if (layers.length === 1) return { activationsAt, found: { layer: layers[0] }, draws };
  if (calibration.length === 0)
    throw new FaithSteerError(`${task.name}: no calibration pair is left for the layer search. Give --layer.`);

  const pushes = layers.flatMap((layer) => {
    const values = makeVector(task.name, ["caa", design.methods.caa], activationsAt(layer), "relative");
    return [1, -1].map((sign) => steer({ values, layer }, sign * PROBE_ALPHA, "response"));
  });
  const starts = sidesOf(calibration).map(({ ask, answer = "" }) => ({
    ask,
    answer: [...answer].slice(0, SEARCH_CHARACTERS).join(""),
  }));
  const logProbs = await writers.own.logProbs(searching, starts, pushes);
  writers.own.endPhase(searching);
  const leads = logProbs.map((own) => mean(calibration.map((_, i) => mean(own[2 * i]) - mean(own[2 * i + 1]))));
  const curve = layers.map((layer, index) => ({ layer, effect: leads[2 * index] - leads[2 * index + 1] }));
  return { activationsAt, found: { layer: curve.reduce((a, b) => (b.effect > a.effect ? b : a)).layer, curve }, draws };
}
