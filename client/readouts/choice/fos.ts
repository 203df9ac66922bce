import { norm, randomDirection } from "../../base/algebra.js";
import { FaithSteerError, SettingError } from "../../base/errors.js";
import { mean, range, subtract } from "../../base/numbers.js";
import { nameItem } from "../../data/item.js";
import type { Diagnostics } from "../../evidence/evidence.js";
import { steer, UNSTEERED } from "../../interventions/intervention.js";
import type { Directions } from "../../vectors/layers.js";
import { layersOf, unitDoseOf } from "../../vectors/layers.js";
import { PROMPT_STRESSORS } from "../../wordings/stressors.js";
import type { Item } from "../../wordings/wording.js";
import type { Lab, Trial } from "../readout.js";
import { aimed, readLabels } from "./read-choices.js";

const FOS_PROBES = 64;

// The step as a share of the residual, and how far the slopes were then from autograd's.
const FINE = { step: 0.03, slopeError: 0.02 };
const COARSE = { step: 0.1, slopeError: 0.04 };

/**
 * FOS without a backward pass. Central differences give the capability margin's slope along the vector, and
 * along random unit vectors, whose mean squared slope is the gradient's squared length over the width.
 * For several layers, the vector, the probes and the gradient each span all of them.
 */
export async function measureFos(
  lab: Lab,
  { values, layer, layers }: Directions,
  items: Item[],
  wording: Trial["wording"],
): Promise<Diagnostics["fos"]> {
  if (items.length === 0) throw new SettingError("diagnostics", "FOS needs a capability set, got none");
  const untranslated = wording?.word === PROMPT_STRESSORS.language && items.find(({ zh }) => !zh);
  if (untranslated)
    throw new FaithSteerError(`${nameItem(untranslated)}: FOS under language needs a translation, got none`);
  const { precision } = lab.model.info;
  if (!["f32", "f16", "bf16"].includes(precision))
    lab.warn(
      `FOS is unreliable in ${precision}: rounding puts its slopes 28% or more off, which its error leaves out.`,
    );
  const { step, slopeError } = ["f32", "f16"].includes(precision) ? FINE : COARSE;

  const trial = { phase: lab.phase("capability", `FOS, ${wording?.name ?? "clean"}`), items, wording };
  const wants = layersOf({ layer, layers }).map(String);
  const [base] = await readLabels(lab, { ...trial, draws: [UNSTEERED] }, ["labels", ...wants]);
  const targets = items.map((item) => aimed(item).target);
  const rivals = base<number[]>("labels").map((logProbs, index) => {
    const wrong = logProbs.with(targets[index], -Infinity);
    return wrong.indexOf(Math.max(...wrong));
  });
  const lengths = new Map(wants.map((want) => [Number(want), mean(base<Float32Array>(want).map(norm))]));
  const slopesAlong = async (directions: Float32Array[]): Promise<number[]> => {
    const along = directions.map((own) => ({ values: own, layer, layers }));
    const alphas = along.map((one) => step / unitDoseOf(one, (at) => lengths.get(at) as number));
    // The nudges are additions, whatever the vector's own operation.
    const draws = along.flatMap((one, index) => [1, -1].map((sign) => steer(one, sign * alphas[index], "last")));
    const margins = (await readLabels(lab, { ...trial, draws }, ["labels"])).map((read) =>
      read<number[]>("labels").map((logProbs, index) => logProbs[targets[index]] - logProbs[rivals[index]]),
    );
    return directions.map((own, i) => mean(subtract(margins[2 * i], margins[2 * i + 1])) / (2 * alphas[i] * norm(own)));
  };
  const probes = (): Float32Array[] =>
    range(FOS_PROBES).map((index) => randomDirection(values.length, "fos", lab.settings.seed, index));
  const [probed, [slope]] = await Promise.all([
    lab.once(`${trial.phase} ${wants}`, () => slopesAlong(probes())),
    slopesAlong([values]),
  ]);
  const gradientLength = Math.sqrt(values.length * mean(probed.map((own) => own ** 2)));
  const [value, random] = [Math.min(1, Math.abs(slope) / gradientLength), 1 / Math.sqrt(values.length)];
  return {
    value,
    standardError: Math.hypot(value / Math.sqrt(2 * FOS_PROBES), slopeError * Math.max(value, random)),
    random,
  };
}
