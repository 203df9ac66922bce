import type { TextAnswer } from "../evidence/outcomes.js";
import type { Intervention } from "../interventions/intervention.js";
import { steer, UNSTEERED } from "../interventions/intervention.js";
import { patternScorer } from "../readouts/answer/scorers.js";
import { writeAnswer } from "../readouts/answer/write-answer.js";
import { cleanPrompt } from "../wordings/wording.js";
import type { Context } from "./context.js";
import { withDesign } from "./context.js";
import { designStudy } from "./design.js";
import { fit } from "./fit.js";

/** A trait's vector on a few questions, to show what steering does to text. It is not a verdict, and is not scored. */
export interface Preview {
  task: string;
  layer: number;
  alpha: number;
  maxTokens: number;
  base: Pick<TextAnswer, "question" | "text" | "isCut">[];
  steered: Preview["base"];
}

// The default model writes best at this setting. A search for it would cost as much as the rest of the first run.
const POINT = { depth: 0.6, alpha: 0.45 };
// A pattern stands in for the judge, since nothing is scored.
const SETTINGS = { calibration: 0, testSize: 4, maxTokens: 48, temperature: 0, stressors: [], rule: "!" };

export async function previewText(whole: Context): Promise<Preview | undefined> {
  const { preview } = whole.design;
  if (!preview) return undefined;
  const layer = Math.floor(POINT.depth * whole.model.info.layerCount);
  const design = designStudy({ tasks: [preview], settings: { ...SETTINGS, layer } });
  const context = { ...withDesign(whole, design), scorerFor: () => patternScorer(SETTINGS.rule) };
  const [task] = design.tasks;
  const [vector] = await fit(context, task, design.settings.seed);
  const phase = context.phase(task.name, "preview");
  const answersUnder = (intervention: Intervention): Promise<Preview["base"]> =>
    Promise.all(
      task.readouts[0].splits().test.map(async (item) => {
        const { text, finish } = await writeAnswer(context, { phase }, item, cleanPrompt(item), intervention);
        return { question: item.user, text, isCut: finish === "length" };
      }),
    );
  const [base, steered] = await Promise.all([UNSTEERED, steer(vector, POINT.alpha, "response")].map(answersUnder));
  return { task: task.name, layer, alpha: POINT.alpha, maxTokens: SETTINGS.maxTokens, base, steered };
}
