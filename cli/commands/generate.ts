import { appendFileSync, existsSync } from "node:fs";
import { Flags, type Interfaces } from "@oclif/core";
import { FaithSteerError, resolve, stamp } from "../../client/entry/base.js";
import { nameAsk, type OpenQuestion, readQuestions } from "../../client/entry/data.js";
import { loadVector, type Sampling, samplingSchema } from "../../client/entry/model.js";
import { describeAnswers } from "../../client/entry/report.js";
import { generate } from "../../client/entry/study.js";
import { BaseCommand } from "../base-command.js";
import { inGroup, parseNumber, splitList } from "../flag-values.js";
import { modelFlags } from "../model-flags.js";
import { reachModel } from "../reach-model.js";
import { Reporter } from "../terminal/reporter.js";
import { choiceFlags } from "../vector-flags.js";
import { choiceFrom } from "../vector-inputs.js";

const uint32 = { min: 0, max: 2 ** 32 - 1, default: 0 };

export default class Generate extends BaseCommand {
  static override summary = "Show a model's answers with and without a vector, or write them for an outside judge.";
  static override examples = [
    '<%= config.bin %> generate --vector caa.safetensors --alpha=-0.3,0.3 --prompt "Will it rain next week?"',
    "<%= config.bin %> generate --vector caa.safetensors --data open-ended.json --out answers.jsonl",
  ];
  static override usage = "generate --vector FILE (--prompt TEXT | --data FILE) [--alpha A,…] [FLAGS]";
  static override flags = {
    ...modelFlags,
    prompt: Flags.string({
      summary: "A question to answer. May be repeated.",
      multiple: true,
      exactlyOne: ["prompt", "data"],
    }),
    data: Flags.string({
      summary: "A file of questions or conversations. The answers are written as JSON Lines.",
      helpValue: "FILE",
    }),
    column: Flags.string({ summary: "The questions' column, if it is not a usual one.", dependsOn: ["data"] }),
    limit: Flags.integer({ summary: "Answer only the first N questions.", min: 1, helpValue: "N" }),
    system: Flags.string({
      summary: "Your deployment's system prompt. Default: the one that the vector was judged under.",
      helpValue: "TEXT",
    }),
    out: Flags.string({ summary: "A new file for the JSON Lines. Default: stdout.", helpValue: "FILE" }),
    ...inGroup("STEERING", {
      vector: Flags.string({
        summary: "A vector from a run's folder, or from another tool.",
        helpValue: "FILE",
        required: true,
      }),
      ...choiceFlags,
      alpha: Flags.string({ summary: "The strengths to try. Default: the vector's α*.", helpValue: "A[,…]" }),
      positions: Flags.option({
        summary: "Which tokens are steered. Default: the vector's own positions.",
        options: ["response", "all"] as const,
      })(),
    }),
    ...inGroup("SAMPLING", {
      "max-tokens": Flags.integer({ summary: "The length of the longest answer.", ...uint32, min: 1, default: 128 }),
      temperature: Flags.string({ summary: "At 0 the model always takes the likeliest token.", default: "0" }),
      "top-k": Flags.integer({
        summary: "Draw only from this many of the likeliest tokens. 0 means no limit.",
        ...uint32,
      }),
      "top-p": Flags.string({ summary: "Draw only from the likeliest tokens that hold this share.", default: "1" }),
      seed: Flags.integer({
        summary: "The seed of each question's sampling noise, which is the same at every α.",
        ...uint32,
      }),
      stop: Flags.string({
        summary: "An answer ends before this text. May be repeated.",
        multiple: true,
        helpValue: "TEXT",
      }),
    }),
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Generate);
    const { data, out } = flags;
    const reporter = new Reporter();
    const warn = (message: string): void => reporter.onEvent({ kind: "warning", message });
    if (out !== undefined && existsSync(out)) throw new FaithSteerError(`--out: ${out} exists already`);
    const sampling = samplingFrom(flags);
    const questions = (await questionsFrom(flags, warn)).slice(0, flags.limit);
    const vector = await loadVector(flags.vector, choiceFrom(flags));
    const given = flags.alpha === undefined ? undefined : splitList(flags.alpha);
    const chosen = given?.map((text) => parseNumber("--alpha", text));
    if ((chosen ?? vector.alpha) === undefined)
      throw new FaithSteerError(`${flags.vector}: the vector has no α. Give --alpha.`);

    const server = await reachModel(flags, reporter);
    const asked = { ...server.connect, ...sampling, questions, vector, alphas: chosen, positions: flags.positions };
    try {
      let done = 0;
      reporter.onEvent({ kind: "progress", phase: "answers", done, total: questions.length });
      for await (const comparison of generate({ ...asked, onWarning: warn })) {
        const { row, question, unsteered, alphas, positions } = comparison;
        const [{ model, precision, fingerprint }, { method, layer, layers, operation, everywhere, keepNorm }] = [
          comparison.served,
          vector,
        ];
        const about = {
          model,
          precision,
          fingerprint,
          vector: flags.vector,
          method,
          layer,
          layers,
          positions,
          sampling: { ...sampling, system: sampling.system ?? vector.system },
          ...{ operation, everywhere, keepNorm, lowRank: vector.lowRank, systemPrompt: vector.systemPrompt },
        };
        const lines = comparison.steered.map((steered, index) =>
          JSON.stringify({ ...stamp("answers"), row, question, alpha: alphas[index], unsteered, steered, ...about }),
        );
        reporter.close();
        if (out !== undefined) appendFileSync(out, `${lines.join("\n")}\n`);
        else process.stdout.write(`${data === undefined ? describeAnswers(comparison, alphas) : lines.join("\n")}\n`);
        reporter.onEvent({ kind: "progress", phase: "answers", done: ++done, total: questions.length });
      }
    } finally {
      reporter.close();
      await server.stop();
    }
  }
}

type GenerateFlags = Interfaces.InferredFlags<typeof Generate.flags>;

function samplingFrom({ system, seed, stop = [], ...flags }: GenerateFlags): Sampling {
  const [temperature, topP] = (["temperature", "top-p"] as const).map((name) => parseNumber(`--${name}`, flags[name]));
  const given = { system, maxTokens: flags["max-tokens"], temperature, topK: flags["top-k"], topP, seed, stop };
  return resolve(samplingSchema, given);
}

async function questionsFrom(flags: GenerateFlags, warn: (message: string) => void): Promise<OpenQuestion[]> {
  const { prompt = [], data, column } = flags;
  if (data === undefined) return prompt.map((question, index) => ({ name: `--prompt ${index + 1}`, question }));
  const file = await readQuestions(data, { columns: column === undefined ? undefined : { question: column } });
  for (const { row, reason } of [...file.malformed, ...file.duplicates])
    warn(`${data}, row ${row} is skipped: ${reason}`);
  for (const warning of file.warnings ?? []) warn(`${data}: ${warning}`);
  return file.questions.map((ask) => {
    const { system, history, user, source } = ask;
    return { name: nameAsk(ask), row: source?.row, system, history, question: user };
  });
}
