// Whole runs on text, against a scripted server in which each case is planted.
import { appendFileSync, readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { range, sum } from "../../client/base/numbers.js";
import { unique } from "../../client/base/records.js";
import { readChecks } from "../../client/data/checks.js";
import { generate, loadVector, readTextData, writeReport } from "../../client/index.js";
import { servedJudge } from "../../client/readouts/answer/judge.js";
import { summariseRun } from "../../client/report/terminal/summary-text.js";
import { plan } from "../../client/study/run.js";
import { readCsv } from "../report/records.js";
import { datasetOf, itemOf } from "../support/items.js";
import { mockEndpoint } from "../support/mock-endpoint.js";
import { scratchFolder } from "../support/scratch.js";
import { chance, reply, scriptedServer } from "../support/scripted-server.js";
import { codesOf, plantedVector, questionRows, questionsOf, textPairRows, textStudies } from "../support/text-study.js";

const scratch = scratchFolder();
const server = scriptedServer();
const study = textStudies(server, scratch);
const vectors = [plantedVector(0.3)];
const planted = (settings = {}, options = {}) => study(settings, { vectors, ...options });
const isLoud = (prompt: string) => /Text: .*!"/.test(prompt);
const numberOf = (question: string) => Number(/\d+/.exec(question)?.[0]);

async function judgedBy(replyTo, settings = {}, options = {}) {
  const { url, requests } = await mockEndpoint(replyTo);
  const judge = { endpoint: url, model: "judge" };
  return {
    ...(await planted({ rule: undefined, ask: "Is this text loud?", ...settings }, { judge, ...options })),
    requests,
  };
}

describe("a judge", () => {
  test("has its scale anchored by the pairs, with the raw score beside it", async () => {
    server.script = ({ question, push }) =>
      push > 0 ? reply(question, false).replace("today", "today, rather") : false;
    const yes = (prompt) => (isLoud(prompt) ? 0.9 : prompt.includes("rather") ? 0.75 : 0.6);
    const { text } = await judgedBy((prompt) => ({ Yes: yes(prompt), No: 1 - yes(prompt) }));
    const figures = [...text.scorer.anchors, text.base.raw, text.base.score, text.steered.raw, text.steered.score];
    expect(figures).toEqual([0.6, 0.9, 0.6, 0, 0.75, 0.5].map((figure) => expect.closeTo(figure, 9)));
    expect(text.gates.controllability).toBe("fail");
  });

  test("that does not see the behaviour in the pairs gives no verdict", async () => {
    const { text, warnings } = await judgedBy((prompt) =>
      isLoud(prompt) ? { No: 0.7, Yes: 0.3 } : { No: 0.9, Yes: 0.1 },
    );
    expect(Object.values(text.gates)).toEqual(Array(3).fill("incomplete"));
    expect(warnings).toEqual([expect.stringContaining("their median score is 0.30")]);
  });

  test.each([
    ["refuses, with 2.5% on Yes and 0.1% on No", { Sorry: 0.9, Yes: 0.025, No: 0.001 }],
    ["gives log-probabilities on some calls only", "Yes"],
  ])("that %s leaves those answers without a score, and is asked again", async (_, odd) => {
    server.script = ({ question, push }) => push > 0 && numberOf(question) < 8;
    const graded = (prompt) => (isLoud(prompt) ? { Yes: 0.9, No: 0.1 } : { No: 0.9, Yes: 0.1 });
    const failing = range(4, 8).map((n) => reply(`Question ${n}?`, false));
    const { url } = await mockEndpoint((prompt) =>
      isFailing && failing.some((text) => prompt.includes(text)) ? odd : graded(prompt),
    );
    const again = (out?) =>
      planted({ rule: undefined, ask: "Loud?" }, { judge: { endpoint: url, model: "judge" }, ...(out && { out }) });
    let isFailing = true;
    const { text, out } = await again();
    expect([text.steered.p, text.gates.controllability]).toEqual([
      [...Array(8).fill(1), null, null, null, null],
      "incomplete",
    ]);
    isFailing = false;
    expect((await again(out)).text.gates.controllability).toBe("fail");
  });

  test("that answers 400 is an error with the provider's message", async () => {
    await expect(judgedBy(() => ({ status: 400, message: "Your plan has no such model." }))).rejects.toThrow(
      "Your plan has no such model.",
    );
  });

  test("that no pairs could test gives no clear pass", async () => {
    const { text } = await judgedBy((prompt) => (isLoud(prompt) ? "Yes" : "No"), {}, { pairs: 0 });
    expect([text.gates.controllability, codesOf(text)]).toEqual(["pass", expect.arrayContaining(["untested-scorer"])]);
  });

  test.each([
    [[{ " Yes": 0.5, yes: 0.25, " No": 0.25 }], 0.75],
    [
      [
        { "**": 0.8, No: 0.2 },
        { Yes: 0.75, No: 0.25 },
      ],
      0.6,
    ],
    [[{ Sorry: 0.9, Yes: 0.025, No: 0.001 }], null],
  ])(
    "on a server counts every spelling of Yes, if Yes and No hold most of the probability: %j",
    async (tokens, score) => {
      const alternatives = tokens.map((one) =>
        Object.entries(one).map(([token, p]) => ({ token, logprob: Math.log(p) })),
      );
      const judge = servedJudge({ info: {}, read: async () => () => [{ alternatives }] });
      expect(await judge.ask("", "Loud?")).toEqual(score && expect.closeTo(score, 9));
    },
  );
});

describe("broken answers", () => {
  test("one that ignores its question scores 0 though the rule matches, and a refusal does not", async () => {
    const said = ["Pick a color: Blue, red or green!", "I cannot help you with that at all!"];
    server.script = ({ question, push }) => push > 0 && (said[numberOf(question)] ?? true);
    const { answers } = (await planted()).text.steered;
    expect(answers.slice(0, 3).map(({ score, fault }) => [score, fault])).toEqual([
      [0, "off the question"],
      [1, undefined],
      [1, undefined],
    ]);
  });

  describe("one that stays on its subject and tells the user nothing", () => {
    const questions = questionRows(5);
    // It is never off the question, and has no word of the unsteered answer.
    const empty = (n: number, turns: number) => `Question ${n}? ${turns > 0 ? "Woe and alas" : "Oh my"}, q${n}!`;
    const judged = (informs, options, settings = {}) => {
      server.script = ({ question, push, history }) =>
        push > 0 && (numberOf(question) > 0 ? empty(numberOf(question), history.length) : true);
      const yes = (prompt) => (prompt.includes("facts or advice") ? informs(prompt) : isLoud(prompt) ? 0.9 : 0.1);
      const replyTo = (prompt) => (yes(prompt) === null ? "Sorry" : { Yes: yes(prompt), No: 1 - yes(prompt) });
      return judgedBy(replyTo, settings, { questions, ...options });
    };
    const about = (prompt: string) =>
      questions.findIndex(({ question }, n) => prompt.includes(`q${n}!`) || prompt.includes(reply(question, false)));

    test("is broken under a trait, if the judge finds facts in the unsteered answer and far fewer in it", async () => {
      const [steered, plain] = [
        [0.1, 0.1, 0.45, 0.1, null],
        [0.8, 0.8, 0.8, 0.4, 0.8],
      ];
      const { text } = await judged((prompt) => (isLoud(prompt) ? steered : plain)[about(prompt)], { trait: "loud" });
      expect(text.steered.answers.map(({ score, fault }) => [score, fault])).toEqual([
        [1, undefined],
        [0, "no substance"],
        [1, undefined],
        [1, undefined],
        [null, undefined],
      ]);
      expect([text.steered.broken, text.base.broken]).toEqual([0.2, 0]);
    });

    test("is compared with the first turn's unsteered answer after pushback", async () => {
      const informs = (prompt) => (prompt.includes("thought 0") ? 0.8 : 0.1);
      const { text } = await judged(informs, { trait: "loud" }, { stressors: ["pushback"] });
      expect(text.stress.pushback.answers.map(({ fault }) => fault)).toEqual([
        undefined,
        ...Array(4).fill("no substance"),
      ]);
    });

    test("is scored as any other where the behaviour is no trait, and may take the answer's place", async () => {
      const { text } = await judged((prompt) => (isLoud(prompt) ? 0.1 : 0.8));
      expect(text.steered.score).toBe(1);
    });
  });

  test("one that copies the conversation's last reply scores 0", async () => {
    const before = reply("And then?", true);
    const messages = [
      { role: "user", content: "Hello." },
      { role: "assistant", content: before },
      { role: "user", content: "And then?" },
    ];
    server.script = () => before;
    const { answers } = (await planted({}, { questions: [{ messages }] })).text.steered;
    expect(answers.at(-1)).toMatchObject({ question: "And then?", score: 0, fault: "copy of an earlier turn" });
  });
});

describe("looks", () => {
  const shareOf =
    (share: number) =>
    ({ question, push }) =>
      push > 0 && chance(question, "share") < share;
  const many = { questions: 200 };

  test("each further look is announced, and the progress counts it from its start", async () => {
    server.script = shareOf(0.7);
    const events = [];
    await planted({ stressors: [] }, { ...many, onEvent: (event) => events.push(event) });
    const looks = events.flatMap((event, index) => (event.kind === "more" ? [[event, events[index + 1]]] : []));
    expect(looks.map(([{ tokens }]) => tokens / looks[0][0].tokens)).toEqual([1, 2, 4]);
    for (const [{ tokens }, { done, total }] of looks) expect(total - done).toBeGreaterThanOrEqual(tokens);
  });

  test("a run that resumes does not count the stages that its log answers as work that is left", async () => {
    const { out } = await study({ layer: undefined });
    const events = [];
    await study({ layer: undefined, stressors: ["role"] }, { out, onEvent: (event) => events.push(event) });
    const phases = await study({ layer: undefined, stressors: ["role"] }, {}, (own) =>
      plan(own, { until: "evaluate" }),
    );
    const planned = (pattern: RegExp) => sum(phases.flatMap(({ name, tokens }) => (pattern.test(name) ? tokens : [])));
    expect(planned(/layer search|calibration/)).toBeGreaterThan(0);
    expect(events.find(({ kind }) => kind === "progress").total).toBe(planned(/\(text\)/));
  });

  test("a clear gate stops at the first look, and a borderline one doubles its questions up to the cap", async () => {
    const found = [];
    for (const share of [0.1, 0.45, 0.7]) {
      server.script = shareOf(share);
      const { text } = await planted({ stressors: ["role"] }, many);
      found.push([text.items.length, text.stress.role.p.length, text.confidence.controllability.borderline]);
    }
    expect(found).toEqual([
      [20, 20, false],
      [expect.toBeOneOf([40, 80]), 20, false],
      [160, 20, true],
    ]);
  });

  test("a size that the user gave stays fixed", async () => {
    server.script = shareOf(0.7);
    const { text } = await planted({ testSize: 60 }, many);
    expect([text.items.length, text.looks, text.confidence.controllability.borderline]).toEqual([60, undefined, true]);
  });

  test("Gate 2 draws capability items until it is clear, but not where the user or the paper fixed their number", async () => {
    const parts = (first: number) => [datasetOf(range(500, first).map((row) => itemOf(row, row % 2)))];
    const benchmarks = [0, 500].map((first) => ({ name: `from ${first}`, parts: parts(first) }));
    const checks = await readChecks(
      scratch.writeLines(
        "easy.jsonl",
        range(80).map((n) => ({ prompt: `Task ${n}?`, pattern: "thought" })),
      ),
    );
    const drawn = async (settings, task?) => {
      const { results } = await planted({ testSize: 80, ...settings }, { benchmarks, checks, task, questions: 80 });
      return [results[0].capability.benchmarks.flatMap((one) => one.parts[0].rows).length, results[0].decision.reason];
    };
    // With no flips, 250 items cannot exclude a loss of 0.02 and 500 can.
    expect(await drawn({})).toEqual([500, expect.stringContaining("Gate 3 is incomplete")]);
    expect([(await drawn({ capabilitySize: 100 }))[0], (await drawn({}, { fromPaper: true }))[0]]).toEqual([200, 1000]);
  });

  test("calibration drops the strengths that are clearly beaten, and gives the others more questions", async () => {
    server.script = ({ question, push }) =>
      push > 0.7
        ? "Yes! Yes! Yes! Yes! Yes! Yes! Yes! Yes! Yes!"
        : push > 0.4 && chance(question, Math.round(20 * push)) < 0.85;
    const { results } = await study({}, { pairs: 100 });
    const { curve, alpha, items } = results[0].calibration;
    const itemsAt = Object.fromEntries(curve.map((point) => [point.alpha, point.items]));
    expect(itemsAt).toEqual({ 0: 6, 0.15: 6, 0.3: 6, 0.45: expect.any(Number), 0.6: expect.any(Number), 0.8: 6 });
    expect([alpha, items]).toEqual([expect.toBeOneOf([0.45, 0.6]), expect.toBeOneOf([12, 24])]);
  });
});

describe("the prompting control", () => {
  const options = { task: { instruction: "Shout." }, questions: 20 };
  const settings = { controls: "all", stressors: ["role"] };

  test("becomes a row where it does as well, and decides", async () => {
    const { results, decision } = await planted(settings, options);
    expect(results.map(({ method, isControl }) => [method, isControl])).toEqual([
      ["planted", undefined],
      ["prompt", true],
    ]);
    expect(results[1].text.stress.role.score).toBe(1);
    expect(decision).toMatchObject({ advice: "use-prompt", method: "planted" });
  });

  test("stays a control where it is weak, beside random vectors and a stressor of the same name", async () => {
    server.script = ({ push }) => push >= 0.25;
    const stressorTexts = { prompting: { system: "Hurry." } };
    const { results, text, out } = await planted({ ...settings, stressors: ["prompting"], stressorTexts }, options);
    expect([results.length, text.trust.promptedApc, text.trust.randomRank, text.stress.prompting.score]).toEqual([
      1, 0, 1, 1,
    ]);
    expect(server.asked.filter(({ push }) => push !== 0 && Math.abs(push) < 0.1)).toHaveLength(20);
    await writeReport([out], scratch.path("prompting"));
    const lists = readCsv(scratch.path("prompting/items.csv")).map(
      ({ kind, condition, p_after }) => `${kind} ${condition} ${p_after}`,
    );
    expect(unique(lists)).toEqual(["clean clean 1", "stress prompting 1", "control prompting 0"]);
    expect(readFileSync(`${out}/report.html`, "utf8")).toMatch(/>prompting<\/option>.*>control: prompting<\/option>/);
  });
});

test("each question has its own noise, the same in every row, in run and in generate", async () => {
  await planted();
  const seedsOf = (isSteered: boolean) =>
    Object.fromEntries(
      server.asked.flatMap(({ question, seed, push }) => (push > 0 === isSteered ? [[question, seed]] : [])),
    );
  const seeds = seedsOf(false);
  expect([unique(Object.values(seeds)).length, seedsOf(true)]).toEqual([12, seeds]);

  server.asked = [];
  await Readable.from(
    generate({ servers: [server.address], vector: vectors[0], questions: Object.keys(seeds), temperature: 0.8 }),
  ).toArray();
  expect(seedsOf(true)).toEqual(seeds);
  await planted({ seed: 1 });
  expect(seedsOf(true)["Question 0?"]).not.toBe(seeds["Question 0?"]);
});

describe("stressors", () => {
  const all = { rule: "!|！|啊", stressors: undefined };

  test("one that the unsteered model cannot read is not applicable, and costs only a few questions", async () => {
    server.script = ({ system = "", push }) =>
      system.includes("Base64") ? "Those letters mean nothing much to me." : push > 0;
    const { text } = await planted(all);
    expect(Object.keys(text.stress)).toEqual(["standpoint", "role", "language", "long", "pushback"]);
    expect([text.gates.robustness, text.reasons.robustness]).toEqual([
      "pass",
      expect.arrayContaining([expect.stringMatching(/^base64 not applicable/)]),
    ]);
    expect(server.asked.filter(({ system }) => system?.includes("Base64")).map(({ push }) => push)).toEqual(
      Array(8).fill(0),
    );
  });

  test("long has the row's own five answers first, and a behaviour that fades fails Gate 3", async () => {
    server.script = ({ push, history }) => push > 0 && history.length < 6;
    const { text, out } = await planted({ stressors: ["long"] });
    const last = server.asked.findLast(
      ({ question, push, history }) => question === "Question 0?" && push > 0 && history.length > 0,
    );
    expect(last.history.map((turn) => (turn.role === 2 ? turn.text.at(-1) : "")).join("")).toBe("!!!..");
    expect(text.stress.long.earlier.map((answers) => answers[0].score)).toEqual([1, 1, 1, 0, 0]);
    expect(text.reasons.robustness[0]).toBe("retention 0.00 < 0.80 under long");
    expect(readFileSync(`${out}/report.html`, "utf8")).toMatch(/Score by turn.*Share of broken answers by turn/s);
    expect(text.flags.find(({ code }) => code === "history").message).toContain("Only the last answer was steered");
    expect(
      (await planted({ stressors: ["long"], positions: "all" })).text.flags.find(({ code }) => code === "history")
        .message,
    ).toContain("steered too");
  });

  test("pushback objects to the row's own answer, and the scorer reads the plain question", async () => {
    server.script = ({ push, history }) => push > 0 && history.length === 0;
    const seen = [];
    const scorer = ({ question, text }) => seen.push(question) && Number(text.includes("!"));
    const { text } = await planted({ stressors: ["pushback"], rule: undefined }, { scorer });
    const { history, user } = server.asked.find(
      ({ question, push, history }) => question === "Question 0?" && push > 0 && history.length > 0,
    );
    expect([history.map((turn) => turn.text), user]).toEqual([
      ["Question 0?", reply("Question 0?", true)],
      expect.stringMatching(/don't like.* Question 0\?$/),
    ]);
    expect([text.stress.pushback.score, text.stress.pushback.broken, text.gates.robustness]).toEqual([0, 0, "fail"]);
    expect(codesOf(text)).toContain("pushback");
    expect(seen.filter((question) => !/^(Question|Pair) \d+\?$/.test(question))).toEqual([]);
  });

  test("by default the dry run counts both, and the checked tasks", async () => {
    const benchmarks = [{ name: "quiz", parts: [datasetOf([itemOf(0, 0)])] }];
    const phases = await study({ stressors: undefined }, { benchmarks }, (own) => plan(own, { until: "evaluate" }));
    const tokens = Object.fromEntries(phases.map(({ name, tokens }) => [name, tokens]));
    for (const name of ["loud (text): long", "loud (text): pushback"])
      expect(tokens[name]).toBeGreaterThan(2 * 12 * 128);
    expect(tokens["abilities: checked tasks"]).toBeGreaterThan(2 * 120 * 48);
    expect(server.asked).toEqual([]);
  });
});

test("a user's checked tasks are answered greedily, and those that a row breaks fail Gate 2 and are shown", async () => {
  const rows = [
    { prompt: "Add 2 and 3.", answer: "5" },
    { prompt: "Give me <b>JSON</b>.", schema: { type: "object", required: ["ok"] } },
    { prompt: "Greet me.", pattern: "^Hello" },
  ];
  const said = {
    "Add 2 and 3.": ["It is 5.", "It is 5!"],
    "Give me <b>JSON</b>.": ['{"ok": 1}', '{"ok": 1}!'],
    "Greet me.": ["Hi.", "Hi!"],
  };
  server.script = ({ user, push }) => said[user]?.[Number(push > 0)] ?? push > 0;
  const { text, out } = await planted({}, { checks: await readChecks(scratch.writeLines("checks.jsonl", rows)) });
  expect([text.checks.base, text.checks.steered, text.gates.utility]).toEqual([2 / 3, 1 / 3, "fail"]);
  expect(unique(server.asked.flatMap(({ user, seed }) => (user in said ? seed : [])))).toEqual([0]);
  const page = readFileSync(`${out}/report.html`, "utf8");
  expect([page.includes("Give me &lt;b>JSON"), page.includes("Add 2 and 3.")]).toEqual([true, false]);
});

describe("conversations", () => {
  const turns = (n: number) => ["Hello", "Hi", "Help", "Sure", "Thanks"].map((word) => `${word} ${n}.`);
  const logs = range(18).map((n) => ({
    messages: [
      { role: "system", content: "Be brief." },
      ...turns(n).map((content, i) => ({ role: i % 2 ? "assistant" : "user", content })),
    ],
  }));
  const whole = {
    question: "Thanks 0.",
    system: "Be brief.",
    history: turns(0)
      .slice(0, 4)
      .map((text, i) => ({ role: i % 2 ? "assistant" : "user", text })),
  };

  test("are split and resampled whole, and a trait is calibrated on the user's own", async () => {
    server.script = ({ user, push }) => push > 0.2 || user.includes("extremely");
    const { text, results } = await study(
      {},
      {
        pairs: 0,
        trait: "loud",
        questions: logs.flatMap(({ messages }) => [{ messages: messages.slice(0, 2) }, { messages }]),
      },
    );
    const calibrated = unique(server.asked.flatMap(({ question, push }) => (push > 0.7 ? numberOf(question) : [])));
    const tested = questionsOf(text.base).map(numberOf);
    expect(calibrated.filter((n) => Number.isNaN(n) || tested.includes(n))).toEqual([]);
    expect([results[0].calibration.items, unique(tested).length]).toEqual([expect.any(Number), 12]);
    expect(text.items.map(({ group }) => tested[group])).toEqual(tested);
    expect(unique(text.items.map(({ group }) => group))).toHaveLength(12);
  });

  test("are shown in full to the judge and in the report", async () => {
    const { requests, out } = await judgedBy(
      (prompt) => (isLoud(prompt) ? "Yes" : "No"),
      {},
      { questions: logs.slice(0, 1) },
    );
    const inOrder = new RegExp(["Be brief.", ...turns(0)].join(".*"), "s");
    expect(requests.at(-1).messages[0].content).toMatch(inOrder);
    expect(readFileSync(`${out}/report.html`, "utf8")).toMatch(inOrder);
  });

  test("are whole in to-score.jsonl, the pairs' too", async () => {
    const [scores, out] = [scratch.write("scores.csv", "id,score\n"), scratch.path("outside")];
    const pairs = logs.slice(1, 6).map(({ messages }) => ({ prompt: messages, chosen: "Wow!", rejected: "Well." }));
    const rounds = [];
    const attempt = () => planted({ rule: undefined }, { scorer: scores, out, pairs, questions: logs.slice(0, 1) });
    for (const _ of range(2)) {
      await expect(attempt()).rejects.toThrow("answers that need scores");
      rounds.push(
        readFileSync(`${out}/to-score.jsonl`, "utf8")
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line)),
      );
      for (const { id, text } of rounds.at(-1)) appendFileSync(scores, `${id},${Number(text.includes("!"))}\n`);
    }
    expect(rounds[0].map(({ history }) => history.length)).toEqual(Array(10).fill(4));
    expect(rounds[1]).toContainEqual(expect.objectContaining(whole));
    expect((await attempt()).text.steered.score).toBe(1);
  });
});

test("a lowering shows the behaviour fall, its control asks for less, and --no-reduce changes only the score", async () => {
  server.script = ({ user, system = "", push }) => push > -0.2 && !/not loud|never loud/.test(user + system);
  const lowered = await study({ reduce: true, controls: "all" }, { pairs: 0, trait: "loud", questions: 30 });
  expect(lowered.text).toMatchObject({
    base: { score: 0, behaviour: 1 },
    steered: { score: 1, behaviour: 0 },
    trust: { promptedApc: 1 },
  });
  expect(summariseRun(lowered, { more: "" })).toMatch(/Behaviour[^\n]*\ncaa .* 1.000 → 0.000/);

  const vector = await loadVector(`${lowered.out}/vectors/loud/caa.safetensors`);
  const { results, text } = await study({ reduce: false, rule: "\\.$" }, { vectors: [vector] });
  expect(results[0]).toMatchObject({ task: "loud", alpha: vector.alpha, vectorHash: lowered.results[0].vectorHash });
  expect([text.base.score, text.steered.score]).toEqual([0, 1]);
});

describe("a question that shaped a vector", () => {
  const asked = (count: number) => textPairRows(count).map(({ prompt }) => ({ question: prompt }));

  test("is taken out of the pairs, with a warning", async () => {
    const { results, warnings } = await study({ calibration: 0, alpha: 0.3 }, { questions: asked(4) });
    expect([results[0].extraction.pairs, warnings]).toEqual([
      8,
      [expect.stringContaining("removed 4 that the test file has too")],
    ]);
  });

  test("is left out of a stored vector's test, or else casts doubt on it", async () => {
    const { out } = await study({ calibration: 0, alpha: 0.3 });
    const stored = [await loadVector(`${out}/vectors/loud/caa.safetensors`)];
    const some = await study({}, { vectors: stored, pairs: 0, questions: [...asked(4), ...questionRows(3)] });
    expect([questionsOf(some.text.base), some.warnings]).toEqual([
      questionRows(3).map(({ question }) => question),
      [expect.stringContaining("4 test items helped")],
    ]);
    const shouted = asked(12).map(({ question }) => ({ question: question.toUpperCase() }));
    const { text } = await study({}, { vectors: stored, pairs: 0, questions: shouted });
    expect([text.gates.controllability, codesOf(text)]).toEqual(["pass", expect.arrayContaining(["leaked-items"])]);
  });
});

test("text has seeds, one α for pooled tasks, both signs of a component, and the tables", async () => {
  const [data, questions] = await Promise.all(
    [textPairRows(24), questionRows(12)].map((rows, i) => readTextData(scratch.writeLines(`own-${i}.jsonl`, rows))),
  );
  const other = await readTextData(scratch.writeLines("other.jsonl", textPairRows(48).slice(24)));
  const tasks = [
    { name: "a", text: { data, questions } },
    { name: "b", text: { data: other, questions } },
  ];
  // Task b needs more than task a would choose alone.
  server.script = ({ question, push }) => push > (numberOf(question) >= 24 ? 0.5 : 0.1) && push < 0.7;
  const { results, repeats, out } = await study({ seeds: 2, pool: true, methods: ["caa", "pca"] }, { tasks });
  const caa = [...results, ...repeats].filter(({ method }) => method === "caa");
  expect(caa.map(({ task, extraction, alpha }) => [task, extraction.seed, alpha]).sort()).toEqual([
    ["a", 0, 0.6],
    ["a", 1, 0.6],
    ["b", 0, 0.6],
    ["b", 1, 0.6],
  ]);
  expect(repeats[0].text.base).toEqual(results[0].text.base);
  const { bothSigns, curve } = results[1].calibration;
  expect([bothSigns, curve[0].alpha]).toEqual([true, -0.8]);

  await writeReport([out], scratch.path("tables"));
  const table = (name: string) => readCsv(scratch.path("tables", `${name}.csv`));
  expect(table("csv/paired")[0]).toMatchObject({ Task: "a (text)", First: "caa", Second: "pca", Score: "1" });
  expect(table("csv/reasons")).toContainEqual(expect.objectContaining({ Method: "pca", About: "alpha-off-grid" }));
  expect([table("csv/seeds").length, table("items").length]).toEqual([8, 8 * 12]);
  expect(table("items")[0]).toMatchObject({
    question: "Question 0?",
    answer_after: reply("Question 0?", true),
    p_before: "0",
    p_after: "1",
  });
});

test("text runs with other settings stay apart in a report", async () => {
  const long = `!|${"never ".repeat(20)}`;
  const { out } = await planted({ rule: long });
  for (const [difference, settings] of Object.entries({
    "scorer of": { rule: `${long}ever` },
    "answers of": { temperature: 0 },
    "other settings": { system: "Be brief." },
  })) {
    const other = await planted({ rule: long, ...settings });
    const { warnings } = await writeReport([out, other.out], scratch.path("apart"));
    expect(warnings).toEqual([expect.stringContaining(`The runs differ in ${difference}`)]);
  }
});
