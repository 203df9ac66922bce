import { concatenated, randomDirection } from "../base/algebra.js";
import { FaithSteerError } from "../base/errors.js";
import { range } from "../base/numbers.js";
import type { ModelInfo } from "../connection/replica.js";
import type { Edit } from "../interventions/intervention.js";
import { UNSTEERED } from "../interventions/intervention.js";
import { faultOfTokens } from "../readouts/answer/broken.js";
import { questionKeys } from "../readouts/answer/split-questions.js";
import { openPrompt, writeAnswer } from "../readouts/answer/write-answer.js";
import { keyFor } from "../scoring/log.js";
import type { NamedPrompt } from "../scoring/prompts.js";
import { TOKEN_RESIDUALS } from "../scoring/readings.js";
import { starterPlainTasks } from "../suites/starter.js";
import { drawsInOrder, FEW_SHOT, FEWEST_FEW_SHOT_PAIRS, GATE_SHARE } from "../vectors/draws.js";
import { joinLayers } from "../vectors/layers.js";
import { packBlock } from "../vectors/low-rank.js";
import type { AnswerKind } from "../vectors/methods/distil-goals.js";
import { distilGoals } from "../vectors/methods/distil-goals.js";
import { reducedRankRidge } from "../vectors/methods/reduced-rank-ridge.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import type { Item, PromptText } from "../wordings/wording.js";
import { cleanPrompt } from "../wordings/wording.js";
import type { Context } from "./context.js";
import type { DesignedTask } from "./design.js";

// Fits a low-rank edit at every block to what an instruction does to each token, with no gradients.

/** An answer with its prompt twice: with the instruction, and as a user would send it. */
interface Example {
  kind: AnswerKind;
  told: NamedPrompt;
  plain: NamedPrompt;
}

const FIT = { rank: 8, ridge: 2, answerTokens: 48, plainTasks: 32 };

export async function distil(context: Context, task: DesignedTask, seed: number): Promise<SteeringVector> {
  const { settings, model } = context;
  const reduce = settings.reduce || undefined;
  const [readout] = task.readouts;
  const lesson = readout.lesson(seed, Boolean(reduce));
  if (!lesson)
    throw new FaithSteerError(
      `${task.name}: distil copies what an instruction does, so give --trait or --instruction.`,
    );
  const phase = context.phase(task.name, "distil", seed);
  const exampleOf = async (
    kind: AnswerKind,
    item: Item,
    asked: PromptText,
    told: PromptText = asked,
  ): Promise<Example[]> => {
    const temperature = kind === "task" ? 0 : settings.temperature;
    const how = { maxTokens: Math.min(FIT.answerTokens, settings.maxTokens), temperature };
    const written = await writeAnswer(context, { phase }, item, asked, UNSTEERED, how);
    const [withInstruction, plain] = [told, cleanPrompt(item)].map((prompt) => ({
      ...openPrompt(context, item, prompt),
      prefill: written.text,
    }));
    return faultOfTokens(written) ? [] : [{ kind, told: withInstruction, plain }];
  };
  const examplesOf = async ({ item, told, opposite }: (typeof lesson)[number]): Promise<Example[]> =>
    (await Promise.all([exampleOf("wanted", item, told), exampleOf("opposite", item, opposite, told)])).flat();
  // The edit is also fitted to do nothing on plain tasks, whose goals are their own residuals.
  const tasks = (await context.once("plain tasks", starterPlainTasks)).slice(
    0,
    Math.min(FIT.plainTasks, settings.limit ?? Infinity),
  );
  const plainItems = tasks.map(
    (ask, index): Item => ({ ...ask, file: "starter/plain-tasks.jsonl", row: index + 1, labels: [] }),
  );
  const [answered, plainTasks] = await Promise.all([
    Promise.all(lesson.map(examplesOf)),
    Promise.all(plainItems.map((item) => exampleOf("task", item, cleanPrompt(item)))).then((all) => all.flat()),
  ]);
  const examples = answered.filter((own) => own.some(({ kind }) => kind === "wanted"));
  if (examples.length === 0)
    throw new FaithSteerError(
      `${task.name}: distil needs 1 or more answers under the instruction that are not broken, got 0`,
    );
  const [written, used] = [2 * lesson.length + tasks.length, examples.flat().length + plainTasks.length];
  if (used < written)
    context.warn(
      `${phase}: ${written - used} of ${written} answers are left out of the fit, because they are broken or are the opposite of a broken answer.`,
    );

  const layers = blocksToEdit(model.info);
  const fitOn = (places: number[]): Promise<Float32Array> => {
    // A draw has the same share of plain tasks as the whole has.
    const share = Math.ceil((plainTasks.length * places.length) / examples.length);
    const some = [...places.flatMap((place) => examples[place]), ...plainTasks.slice(0, share)];
    const key = keyFor(
      "distil",
      model.info.fingerprint,
      FIT,
      layers,
      some.map(({ kind, told, plain }) => [kind, ...[told, plain].map(({ name: _, ...prompt }) => prompt)]),
    );
    return context.stored(key, () => fitBlocks(context, phase, some, layers));
  };
  const [whole, ...draws] = drawsInOrder(examples.length, seed);
  const values = await fitOn(whole.pairs);
  const fewShot: Float32Array[] = [];
  const hasDraws = settings.stressors.includes(FEW_SHOT) && examples.length > FEWEST_FEW_SHOT_PAIRS;
  for (const draw of hasDraws ? draws.filter(({ share }) => share === GATE_SHARE) : [])
    fewShot.push(await fitOn(draw.pairs));
  const itemKeys = lesson.map(({ item }) => questionKeys(item)[0]);
  return {
    ...{
      task: task.name,
      method: "distil",
      layer: layers[0],
      layers: layers.length > 1 ? layers : undefined,
      values,
      reduce,
    },
    lowRank: { rank: FIT.rank },
    fewShot: hasDraws ? { [GATE_SHARE]: fewShot } : undefined,
    extraction: {
      ...{
        model: model.info.model,
        fingerprint: model.info.fingerprint,
        seed,
        scale: "relative",
        pairs: examples.length,
      },
      itemKeys,
    },
  };
}

/** Every block, or in a large model as many as one request has room for. */
function blocksToEdit({ layerCount, width, limits }: ModelInfo): number[] {
  const most = Math.floor((0.6 * limits.messageBytes) / (4 * width * (2 * FIT.rank + 1)));
  return range(layerCount).filter((layer) => layer % Math.ceil(layerCount / most) === 0);
}

/** Each block is fitted with the edits below it already acting, so that it makes up only what they leave. */
async function fitBlocks(
  context: Context,
  phase: string,
  examples: Example[],
  layers: number[],
): Promise<Float32Array> {
  const { width } = context.model.info;
  const lowRank = { rank: FIT.rank };
  const edits: Edit[] = [];
  const [told, plain] = [examples.map((one) => one.told), examples.map((one) => one.plain)];
  for (const layer of layers) {
    const read = async (prompts: NamedPrompt[], acting: Edit[]): Promise<Float32Array[]> => {
      const want = `0 ${layer}`;
      const values = await context.model.read({
        reading: TOKEN_RESIDUALS,
        phase,
        prompts,
        intervention: { edits: acting },
        wants: [want],
      });
      return values(want);
    };
    const [instructed, edited] = await Promise.all([read(told, []), read(plain, [...edits])]);
    // The server goes on from the block that it read last, so all the blocks together cost one pass.
    if (context.isDryRun)
      return randomDirection(layers.length * (width * (2 * FIT.rank + 1) + FIT.rank), keyFor(plain));
    if (instructed.some((answer, index) => answer.length !== edited[index].length))
      throw new FaithSteerError(`${phase}: an answer has other tokens once its instruction is taken away`);
    const goals = distilGoals(
      instructed,
      examples.map(({ kind }) => kind),
      width,
    );
    const inputs = concatenated(edited);
    const block = reducedRankRidge(
      inputs,
      goals.map((goal, index) => goal - inputs[index]),
      width,
      FIT.rank,
      FIT.ridge,
    );
    edits.push({ layer, values: packBlock(block), lowRank, alpha: 1, positions: "response" });
  }
  return joinLayers(edits).values;
}
