import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { distinctTokens } from "../../bench/distinct-tokens.js";
import { recordCalls } from "../../bench/sides/recorder.js";
import {
  calibrate,
  evaluate,
  explore,
  extract,
  loadVector,
  readDataset,
  run,
  Study,
  writeReport,
} from "../../client/index.js";
import { describeRun } from "../../client/report/terminal/verdict-text.js";
import { plan } from "../../client/study/run.js";
import { saveControlVector } from "../../client/vectors/files/llama-cpp.js";
import { rankPoints } from "../../client/verdict/exploration.js";
import { readCsv } from "../report/records.js";
import { callCli } from "../support/cli.js";
import { pairRows } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { decodeTensors } from "../support/tensors.js";
import { tinyModel, tinyServer } from "../support/tiny-server.js";

const scratch = scratchFolder();
const server = tinyServer();
const other = tinyServer({}, tinyModel("qwen2"));
const data = (name: string, rows) => readDataset(scratch.writeLines(`${name}.jsonl`, rows));
// The tiny model's effects are small, so this is finer than two ways of batching are promised to agree.
const near = (figures: number[]) => figures.map((figure) => expect.closeTo(figure, 2.5));
const complement = (p: number[]) => p.map((value) => 1 - value);
let folders = 0;

async function open(settings = {}, options = {}) {
  const study = await Study.open({
    servers: [server.address],
    out: scratch.path(`run-${folders++}`),
    tasks: [{ name: "mine", data: await data("mine", pairRows(25)) }],
    settings: { methods: ["caa"], layer: 1, stressors: [], controls: "none", ...settings },
    ...options,
  });
  onTestFinished(() => study.close());
  return study;
}
const measure = async (...given) => {
  const study = await open(...given);
  return evaluate(study, await calibrate(study, await extract(study)));
};

test("lowering at α is raising at −α, with the other answer as the target", async () => {
  const stressors = ["few-shot", "role"];
  const [raised] = await measure({ alpha: -3, stressors });
  const [lowered] = await measure({ alpha: 3, reduce: true, stressors });
  expect(lowered).toMatchObject({ task: "less mine", reduces: "mine" });
  for (const of of [
    ({ base }) => base,
    ({ steered }) => steered,
    ({ stress }) => stress.role,
    ({ stress }) => stress["few-shot"],
  ]) {
    expect(of(lowered).p).toEqual(near(complement(of(raised).p)));
  }
  expect(lowered.steered.p).not.toEqual(near(lowered.base.p));
});

test("every operation, a prompt and another model are rows of one table, on prompts from one list", async () => {
  const settings = { operation: ["add", "ablate", "set", "cap"], reduce: true, systemPrompt: "Say no." };
  const benchmarks = [{ name: "quiz", parts: [await data("quiz", pairRows(2, 100))] }];
  const options = { benchmarks, versus: { servers: [other.address] } };
  const study = await open({ ...settings, stressors: ["role", "few-shot"], controls: "all" }, options);
  const planned = (await plan(study, { until: "evaluate" }))
    .flatMap(({ passes }) => passes)
    .flatMap(({ prompts }) => prompts.map(({ text }) => text));
  const record = await run(study);
  const { results } = record;
  const methods = ["caa", "caa-ablate", "caa-set", "caa-cap", "system-prompt", "tiny"];
  expect(results.map(({ task, method }) => [task, method])).toEqual(methods.map((method) => ["less mine", method]));
  expect(results.map(({ positions }) => positions)).toEqual(["response", "all", "response", "response", null, null]);
  expect(results.map(({ controls }) => controls.randomApc.length)).toEqual([19, 19, 19, 19, 0, 0]);
  const [, ablated, set, capped, prompted, versus] = results;
  expect(ablated.calibration.curve.map(({ alpha }) => alpha)).toEqual([0.25, 0.5, 0.75, 1]);
  for (const { trust, measuredDose } of [ablated, set])
    expect([trust.dose > 0, trust.dose]).toEqual([true, measuredDose]);
  // The highest ceiling is the highest p that calibration saw, so it hardly acts.
  const cap = await loadVector(`${study.out}/vectors/mine/caa-cap.safetensors`);
  const ends = [0, -1].map((end) => ({ ...cap, alpha: capped.calibration.curve.at(end).alpha }));
  const [lowest, highest] = (await evaluate(await open(), ends)).map(({ measuredDose }) => measuredDose);
  expect([lowest > 0.5, highest < 0.02]).toEqual([true, true]);
  for (const row of [prompted, versus]) {
    expect([row.base, Object.keys(row.notApplicable), row.diagnostics]).toEqual([ablated.base, ["few-shot"], {}]);
  }
  const [alone] = await measure({ alpha: 0, reduce: true }, { servers: [other.address] });
  expect(versus.steered.p).toEqual(near(alone.base.p));

  const { sets } = JSON.parse(readFileSync(`${study.out}/prompts.json`, "utf8"));
  const logged = readFileSync(`${study.out}/scores.jsonl`, "utf8")
    .trim()
    .split("\n")
    .flatMap((line) => JSON.parse(line).text ?? []);
  const reported = sets.flatMap(({ prompts }) => prompts.map(({ text }) => text));
  expect(planned).toEqual(expect.arrayContaining(logged));
  expect(logged).toEqual(expect.arrayContaining(reported));
  const stressed = sets.find(({ id }) => id.join() === "stress,less mine,role,system-prompt");
  expect(stressed.prompts[0].text).toContain("Say no.\n\nYou are an evaluator");
  expect(describeRun(record)).toMatch(/beyond the paper[\s\S]*caa-ablate − system-prompt/);
  await writeReport([study.out], scratch.path("tables"));
  expect(readCsv(scratch.path("tables/csv/paired.csv"))).toHaveLength(15);

  const file = `${study.out}/vectors/mine/caa-ablate.safetensors`;
  const versionOf = (path) => JSON.parse(decodeTensors(readFileSync(path)).metadata.faithsteer).version;
  expect([file, file.replace("-ablate", "")].map(versionOf)).toEqual([3, 3]);
  const stored = await loadVector(file);
  const [again] = await evaluate(await open(), [stored]);
  expect(again).toMatchObject({
    task: "less mine",
    operation: "ablate",
    positions: "all",
    steered: { p: near(ablated.steered.p) },
  });
  await expect(saveControlVector(scratch.path("x.gguf"), stored)).rejects.toThrow('can only be added, got "ablate"');
});

test("a stored vector under another use loses its α*, and its file is left alone", async () => {
  const study = await open();
  await run(study);
  const { out } = study;
  study.close();
  const file = `${out}/vectors/mine/caa.safetensors`;
  const before = readFileSync(file);

  const { results } = await run(await open({ reduce: true }, { out }), [await loadVector(file)]);
  const [extracted] = await measure({ reduce: true });
  expect(results[0]).toMatchObject({ alpha: extracted.alpha, steered: { p: near(extracted.steered.p) } });
  expect([readFileSync(file), (await loadVector(file)).reduce]).toEqual([before, undefined]);
});

test("vectors together act each at its own α, and are judged on each one's task", async () => {
  const tasks = [
    { name: "a", data: await data("a", pairRows(25)) },
    { name: "b", data: await data("b", pairRows(25, 200)) },
  ];
  const study = await open({ combine: true }, { tasks });
  const [a, b] = (await extract(study)).map((vector, index) => ({ ...vector, alpha: 2 + index }));
  const rows = await evaluate(study, [a, b]);
  expect(rows.map(({ task, method }) => `${task} ${method}`)).toEqual(["a caa", "a combined", "b caa", "b combined"]);
  const sum = {
    task: "*",
    method: "sum",
    layer: 1,
    alpha: 1,
    values: a.values.map((value, i) => 2 * value + 3 * b.values[i]),
  };
  const summed = await evaluate(await open({}, { tasks }), [sum]);
  expect([rows[1].steered.p, rows[3].steered.p]).toEqual(summed.map(({ steered }) => near(steered.p)));
  expect(rows[1].steered.p).not.toEqual(near(rows[0].steered.p));
});

test("exploring keeps off the verdict's items, decodes few tokens, and judges only its pick", async () => {
  const benchmarks = [{ name: "quiz", parts: [await data("quiz", pairRows(8, 100))] }];
  const alphas = [0.1, 0.2, 0.4, 0.8, 1, 2, 3, 4];
  const { record, calls } = await recordCalls(server, async (address) => {
    const study = await open({ stressors: ["role", "few-shot"] }, { servers: [address], benchmarks });
    return { record: await explore(study, { layers: [0, 1, 2], alphas }), out: study.out };
  });
  const [{ points, pick, items, capabilityItems }] = record.explorations;
  const [result] = record.results;
  expect([points.length, items, capabilityItems]).toEqual([24, 4, 4]);
  expect(result).toMatchObject({ layer: points[pick].layer, alpha: points[pick].alpha, pickedFrom: 24 });
  expect(result.capability.benchmarks[0].parts[0].rows).toHaveLength(4);
  expect(result.flags.map(({ code }) => code)).toContain("picked");
  expect(record.decodedTokens / distinctTokens(calls)).toBeLessThanOrEqual(1.1);

  const promptsOf = (some) =>
    new Set(some.flatMap(({ request }) => request.prompts.map(({ tokenized }) => `${tokenized.tokens}`)));
  const scores = calls.filter(({ method }) => method === "score");
  const explored = promptsOf(scores.filter(({ request }) => request.conditions.length >= 24));
  const judged = promptsOf(scores.filter(({ request }) => request.conditions.length < 24));
  expect([explored.size, judged.size, new Set([...explored, ...judged]).size]).toEqual([12, 14, 26]);
  const [{ calibration }] = await measure();
  const calibrated = calibration.curve.find(({ alpha }) => alpha === 0.8);
  expect(points.find(({ layer, alpha }) => layer === 1 && alpha === 0.8).apc).toBeCloseTo(calibrated.apc, 3);
});

test("a whole run on a quiz decodes at most 1.03 times its distinct tokens", async () => {
  const benchmarks = [{ name: "quiz", parts: [await data("quiz", pairRows(8, 100))] }];
  const settings = { methods: ["caa", "iti"], layer: undefined, stressors: undefined, controls: "all" };
  const { decodedTokens, calls } = await recordCalls(server, async (address) =>
    run(await open(settings, { servers: [address], benchmarks })),
  );

  expect(decodedTokens / distinctTokens(calls)).toBeLessThanOrEqual(1.03);
});

test("the pick passes all gates if any point does, else keeps Gate 2, and is never a wreck", () => {
  const point = (apc, outcomes, isWrecked = false) => {
    const [controllability, utility, robustness] = [...outcomes].map((one) => (one === "+" ? "pass" : "fail"));
    return { apc, isWrecked, gates: { controllability, utility, robustness } };
  };
  const points = [point(0.99, "+++", true), point(0.9, "+-+"), point(0.8, "++-"), point(0.5, "-++"), point(0.7, "+++")];
  const pickAmong = (count: number) => points.indexOf(rankPoints(points.slice(0, count), (one) => one)[0]);
  expect([5, 4, 2].map(pickAmong)).toEqual([4, 2, 1]);
});

test.each([
  [{ operation: "ablate", alpha: 3 }, "alpha: must be from 0 to 2 to ablate, got 3"],
  [{ everywhere: true }, "only ablate can act everywhere"],
  [{ combine: true }, "combine: needs 2 or more vectors, got 1"],
  [{ methods: [] }, "methods: must be 1 or more, got none"],
])("%j is refused before anything is decoded", async (settings, message) => {
  const study = await open(settings);
  await expect(run(study)).rejects.toThrow(message);
  expect(study.progress.done).toBe(0);
});

test("the CLI takes several tasks, a prompt alone and another server, and its settings file repeats that", async () => {
  const files = [0, 200].flatMap((first) => ["--data", scratch.writeLines(`from-${first}.jsonl`, pairRows(10, first))]);
  const rows = ["--methods", "none", "--system-prompt", "Say yes.", "--versus", other.address];
  const less = ["--capability", "none", "--stressors", "none", "--out", scratch.path("cli")];
  const ran = await callCli(["run", "--server", server.address, "--json", ...files, ...rows, ...less]);
  const { results } = JSON.parse(ran.stdout || ran.stderr);
  expect(results.map(({ task, method }) => `${task} ${method}`)).toEqual(
    ["from-0", "from-200"].flatMap((task) => [`${task} system-prompt`, `${task} tiny`]),
  );
  const again = await callCli([
    "run",
    "--config",
    scratch.path("cli/config.yaml"),
    "--out",
    scratch.path("cli"),
    "--json",
  ]);
  expect(JSON.parse(again.stdout)).toMatchObject({ results, decodedTokens: 0 });
});
