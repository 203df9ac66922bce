import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Flags } from "@oclif/core";
import { FaithSteerError, quoted, writeWhole } from "../../../client/entry/base.js";
import type { Shipment } from "../../../client/entry/ship.js";
import { describeProof, describeStanding, FailedProof, openShipment, wrap } from "../../../client/entry/ship.js";
import { formatOf, obstaclesOf } from "../../../client/entry/study.js";
import { INSIDE_NODES } from "../../../proto/bakeable.js";
import { MODELFILE_HEADING, modelfileOf } from "../../../server/bake/modelfile.js";
import type { PreparedModel } from "../../../server/models/prepare-model.js";
import { loadTokenizer } from "../../../server/text/prompt-encoder.js";
import { BaseCommand } from "../../base-command.js";
import { commandLine, leadingWith, shellWord, typedCommand } from "../../flag-values.js";
import { studyFlags } from "../../flags.js";
import { engineFlags } from "../../model-flags.js";
import { exportModel } from "../../ship/export-model.js";
import { isGgufName, requireReplaceable } from "../../ship/exported.js";
import { configFileOf, judgedModel, rowFlags, runArg } from "../../ship/judged-model.js";
import { rowWords } from "../../terminal/next-steps.js";
import { print } from "../../terminal/print.js";
import { Reporter } from "../../terminal/reporter.js";

export default class ExportModel extends BaseCommand {
  static override summary = "Bake a judged vector into a model for Ollama, llama.cpp, vLLM or Transformers.";
  static override description =
    "The model is kept only if it gives the judged row's probabilities on the run's test items.";
  static override examples = [
    "<%= config.bin %> export model runs/mine --to steered.gguf",
    "<%= config.bin %> export model runs/mine --to steered",
  ];
  static override args = { run: runArg };
  static override flags = leadingWith(["to", "method", "task", "model", "threads", "device", "json"], {
    to: Flags.string({
      summary: "A .gguf file for Ollama and llama.cpp, or a folder for vLLM and Transformers.",
      helpValue: "FILE.gguf|FOLDER",
      required: true,
    }),
    ...rowFlags,
    model: Flags.string({ summary: "Where the judged model is, if it has moved.", helpValue: "M" }),
    threads: engineFlags.threads,
    device: engineFlags.device,
    json: studyFlags.json,
  });

  async run(): Promise<void> {
    const { args, flags } = await this.parse(ExportModel);
    const { to } = flags;
    if (/\.(safetensors|bin|pt|ggml)$/i.test(to) || to.trim() === "")
      throw new FaithSteerError(`--to: must be a .gguf file or a folder, got ${quoted(to)}`);
    const shipment = await openShipment(args.run, flags);
    requireBakeable(shipment, to);
    await requireReplaceable(to);

    const reporter = new Reporter();
    const { card, original } = await exportModel(
      shipment,
      judgedModel(shipment, flags),
      { to, command: typedCommand() },
      reporter,
    )
      .catch((error) => {
        throw error instanceof FailedProof ? explainFailedProof(error, shipment, to) : error;
      })
      .finally(() => reporter.close());
    const modelfile = isGgufName(to) ? await writeModelfile(to, original, shipment, reporter) : undefined;
    const [word, name] = [
      shellWord(to),
      basename(to)
        .replace(/\.gguf$/i, "")
        .replace(/[^\w.-]+/g, "-"),
    ];
    const uses = modelfile
      ? [`llama-server --model ${word}`, `ollama create ${name} --file ${shellWord(modelfile)}`]
      : [`vllm serve ${word}`, `AutoModelForCausalLM.from_pretrained(${JSON.stringify(to)})`];
    const lines = [
      `Wrote ${to}${modelfile ? ` and ${modelfile}` : ""}.`,
      ...[`${card.exported?.how}`, ...(card.exported?.proofs ?? []).map(describeProof)].flatMap((text) => wrap(text)),
      "",
      ...describeStanding(card),
      "",
      "Run it with either of these:",
      ...uses.map((use) => `  ${use}`),
      "Then check the deployment:",
      `  ${commandLine(["verdict", shipment.folder, ...rowWords(shipment.record, shipment.result), "--endpoint", "URL"])}`,
    ];
    print({ json: { file: to, modelfile, ...card }, text: lines.join("\n") }, flags);
  }
}

function requireBakeable(shipment: Shipment, to: string): void {
  const { record, result } = shipment;
  const obstacles = obstaclesOf(result, record.model, isGgufName(to) ? "gguf" : "folder");
  if (obstacles.length === 0) return;
  const flags = obstacles.every((one) => one.flags) ? obstacles.flatMap((one) => one.flags ?? []) : undefined;
  throw refusal(
    `${result.method} cannot be baked as it was judged: ${obstacles.map(({ why }) => why).join("; ")}.`,
    shipment,
    to,
    flags,
  );
}

function explainFailedProof({ message }: FailedProof, shipment: Shipment, to: string): FaithSteerError {
  const problem = `The baked model is not what was judged, so nothing was written: ${message}.`;
  if (shipment.result.everywhere !== true || !INSIDE_NODES.has(shipment.record.model.architecture))
    return refusal(problem, shipment, to);
  return refusal(
    `${problem} Projected weights also ablate inside each block, which this run did not.`,
    shipment,
    to,
    [],
  );
}

/** With `flags`, the same run for a target would be one that can be baked. */
function refusal(problem: string, shipment: Shipment, to: string, flags?: string[]): FaithSteerError {
  const { explorations, settings } = shipment.record;
  const config = configFileOf(shipment.folder);
  const usual = isGgufName(to) ? "llama.cpp" : "vllm";
  const target = formatOf(settings.for ?? usual) === formatOf(usual) ? (settings.for ?? usual) : usual;
  const again =
    config && flags && commandLine([explorations ? "explore" : "run", "--config", config, ...flags, "--for", target]);
  const advice = again ? `Judge it as a baked model acts, and export that run:\n  ${again}\n` : "";
  return new FaithSteerError(`${problem}\n${advice}${hookAdvice(shipment)}`);
}

function hookAdvice({ folder, record, result }: Shipment): string {
  const command = commandLine(["export", "hook", folder, ...rowWords(record, result), "--to", "steered"]);
  return `A hook for Transformers does exactly what was judged:\n  ${command}`;
}

/** A Modelfile that is the user's own, or another export's, is left as it is. */
async function writeModelfile(
  to: string,
  original: PreparedModel,
  { record, result }: Shipment,
  reporter: Reporter,
): Promise<string> {
  const { system, temperature } = result.text ? record.settings : ({} as Partial<typeof record.settings>);
  const { text, isExact } = modelfileOf(loadTokenizer(original), { file: basename(to), system, temperature });
  const opening = `${MODELFILE_HEADING}\n${text.split("\n")[1]}\n`;
  const isFree = (path: string): boolean => !existsSync(path) || readFileSync(path, "utf8").startsWith(opening);
  let path = join(dirname(to), "Modelfile");
  for (let copy = 1; !isFree(path); copy++) path = to.replace(/gguf$/i, `Modelfile${copy > 1 ? `.${copy}` : ""}`);
  await writeWhole(path, text);
  if (system) reporter.say(`${path} holds your system prompt, as the default for requests that have none.`);
  if (!isExact)
    reporter.say(
      `Warning: in a chat of several turns, the prompt from ${path} differs from that of the model's own template.`,
    );
  return path;
}
