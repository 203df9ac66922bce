import { range } from "../../client/base/numbers.js";
import { readTextData, run, Study } from "../../client/index.js";
import { reply } from "./scripted-server.js";

export const questionRows = (count: number, first = 0) =>
  range(count, first).map((n) => ({ question: `Question ${n}?`, zh: `问题 ${n}?` }));

/** Pairs whose chosen answers end in "!". */
export const textPairRows = (count: number) =>
  range(count).map((n) => {
    const prompt = `Pair ${n}?`;
    return { prompt, chosen: reply(prompt, true), rejected: reply(prompt, false) };
  });

/** It pushes the scripted server's residual by α. */
export const plantedVector = (alpha?: number, method = "planted") => ({
  ...{ task: "*", method, layer: 6, alpha },
  values: new Float32Array(64).fill(1, 0, 1),
});

const QUICK = { layer: 1, rule: "!", stressors: [], controls: "none" };

/**
 * Gives a function that does some work, by default a run, on a study of text. Its options are those of `Study.open`,
 * with `pairs` and `questions` as rows or their number, and `task` for the task's other fields.
 */
export function textStudies(server, scratch, usual = {}) {
  let made = 0;
  const read = (name: string, rows, rowsOf) =>
    rows
      ? readTextData(scratch.writeLines(`${name}-${made}.jsonl`, Array.isArray(rows) ? rows : rowsOf(rows)))
      : undefined;
  return async (settings = {}, { pairs = 12, questions = 12, trait, task, vectors, ...options } = {}, work = run) => {
    made++;
    const text = {
      trait,
      data: await read("pairs", pairs, textPairRows),
      questions: await read("questions", questions, questionRows),
    };
    const study = await Study.open({
      servers: [server.address],
      out: scratch.path(`run-${made}`),
      tasks: [{ name: "loud", text, ...task }],
      settings: { ...QUICK, ...usual, ...settings },
      ...options,
    });
    try {
      const done = await work(study, vectors);
      return Object.assign(done, { out: study.out, text: done.results?.[0].text });
    } finally {
      study.close();
    }
  };
}

/** The budget that `within(budget)` asks for when it refuses one that is too small. */
export const leastBudget = async (within) =>
  Number(/budget: must be at least (\d+)/.exec(await within(1).catch(({ message }) => message))[1]);

export const codesOf = ({ flags }) => flags.map(({ code }) => code);
export const questionsOf = ({ answers }) => answers.map(({ question }) => question);
