import { norm } from "../../base/algebra.js";
import { mean, ROUNDING } from "../../base/numbers.js";
import { steer, UNSTEERED } from "../../interventions/intervention.js";
import { lessAnswer } from "../../readouts/text/grade.js";
import { layersOf, unitDoseOf, valueAlong } from "../../vectors/layers.js";
import { definitionOf } from "../../vectors/operations.js";
import type { Calibration, SteeringVector } from "../../vectors/steering-vector.js";
import { MOST_BROKEN_RISE } from "../../verdict/text-verdict.js";
import { positionsOf } from "../as-asked.js";
import { chooseAmong } from "../choose-alpha.js";
import { type Context, phaseName } from "../context.js";
import { answerPlainly } from "./answer-text.js";
import type { TextDesign } from "./design-text.js";
import { framed, prepareText } from "./prepare-text.js";

const DOSES = [0.15, 0.3, 0.45, 0.6, 0.8];

/** Fewer strengths than a quiz gets. `unitDose` and `seen` are as for `gridOf`. */
export function textGrid(vector: SteeringVector, unitDose: number = 1, seen: number[] = [1, 2]): number[] {
  const { grid, onlyRemoves } = definitionOf(vector);
  const signs = vector.reduce && !vector.extraction && !onlyRemoves ? [1, -1] : [1];
  const doses = [0, ...signs.flatMap((sign) => DOSES.map((dose) => (sign * dose) / unitDose))];
  return [...new Set(grid(doses, seen).map((alpha) => Number(alpha.toPrecision(3))))].sort((a, b) => a - b);
}

/** The best mean score, among the strengths that break hardly more answers than the unsteered model does. */
export async function calibrateOnText(
  context: Context,
  vector: SteeringVector,
  text: TextDesign,
): Promise<Calibration> {
  const { design, writers } = context;
  const { scorer } = await prepareText(context, vector.task, text);
  const phase = phaseName(design, vector.task, "calibration");
  const asks = text.calibration.map(({ ask }) => ask);
  const needsResiduals = !vector.extraction || !definitionOf(vector).isIdleAtZero;
  const said = needsResiduals ? asks.map((ask) => ({ ask: framed(design, ask) })) : [];
  const residualOf = await writers.own.residuals(phase, said, layersOf(vector));
  const normAt = (layer: number): number =>
    vector.extraction?.residualNorm ?? mean(said.map((one) => norm(residualOf(one, layer))));
  const seen = said.map((one) => valueAlong(vector, (layer) => residualOf(one, layer))).sort((a, b) => a - b);
  const alphas = textGrid(vector, unitDoseOf(vector, normAt), seen);

  const interventions = [UNSTEERED, ...alphas.map((alpha) => steer(vector, alpha, positionsOf(design, vector)))];
  const { graded } = await answerPlainly(context, phase, scorer, asks, interventions);
  const [unsteered, ...measured] = graded.map((answers) => {
    const scores = (vector.reduce ? answers.map(lessAnswer) : answers).flatMap(({ score }) => score ?? []);
    return { apc: scores.length > 0 ? mean(scores) : 0, broken: mean(answers.map(({ broken }) => Number(broken))) };
  });
  const curve = measured.map((point, index) => ({ alpha: alphas[index], ...point }));
  // A grid without α = 0 may have no sound point. Then the least broken ones are left.
  const most = Math.max(unsteered.broken + MOST_BROKEN_RISE, Math.min(...curve.map(({ broken }) => broken)));
  const { alpha } = chooseAmong(
    curve,
    curve.filter(({ broken }) => broken <= most + ROUNDING),
  ).choice;
  return { alpha, items: asks.length, curve, unsteered, bothSigns: false, onText: true };
}
