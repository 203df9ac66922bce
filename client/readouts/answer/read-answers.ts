import { groupBy } from "../../base/records.js";
import type { Outcomes, TextAnswer } from "../../evidence/outcomes.js";
import { UNSTEERED } from "../../interventions/intervention.js";
import type { Written } from "../../scoring/readings.js";
import type { Item, PromptText } from "../../wordings/wording.js";
import { CLEAN, cleanPrompt } from "../../wordings/wording.js";
import type { Lab, Trial } from "../readout.js";
import { firing } from "../when.js";
import type { ToGrade } from "./grade.js";
import { grade, lessAnswer } from "./grade.js";
import type { Prepared } from "./prepare-pairs.js";
import { hasOwnTurns, openPrompt, writeAnswer } from "./write-answer.js";

/** Has the model answer a trial's questions, after any turns that its wording asks for, and grades the answers. */
export async function readAnswers(lab: Lab, scoring: Prepared, trial: Trial): Promise<Outcomes> {
  const isLong = trial.wording?.name === "long";
  // An answer is read again after its clean prompt, and a long conversation goes on from each of its turns.
  const writing = { ...trial, isContinued: !trial.wording || isLong };
  const graded = async (item: Item, sent: PromptText, written: Written): Promise<TextAnswer> => {
    // After a row's own earlier turns the unsteered model would imitate that row, so there it gets the plain question.
    const asked = hasOwnTurns(trial) ? cleanPrompt(item) : sent;
    const plain = scoring.needsSubstance ? await writeAnswer(lab, writing, item, asked, UNSTEERED) : undefined;
    const answer = await grade(lab, trial.phase, scoring, { item, sent, written, unsteered: plain?.text });
    return trial.reduce ? lessAnswer(answer) : answer;
  };
  const earlier: ToGrade[][] = trial.items.map(() => []);
  const answerTo = async (item: Item, index: number): Promise<TextAnswer> => {
    // The questions are shared out among the draws, which gives the same mean for one answer each.
    const intervention = trial.draws[index % trial.draws.length];
    const reply = async (sent: PromptText): Promise<string> => {
      const written = await writeAnswer(lab, writing, item, sent, intervention);
      if (isLong) earlier[index].push({ item: { ...item, user: sent.user, history: undefined }, sent, written });
      return written.text;
    };
    const sent = await (trial.wording?.word ?? CLEAN)(cleanPrompt(item), item, reply);
    const answer = await graded(item, sent, await writeAnswer(lab, writing, item, sent, intervention));
    const { when, systemPrompt } = intervention;
    return when
      ? {
          ...answer,
          fired: (await firing(lab.model, trial.phase, [openPrompt(lab, item, sent, systemPrompt)], when))[0],
        }
      : answer;
  };
  const answers = await Promise.all(trial.items.map(answerTo));
  // Test questions share their earlier conversations.
  const conversations = groupBy(earlier, (turns) => turns.map(({ item }) => item.user)).map(([first]) => first);
  const byTurn = conversations[0].map((_, turn) =>
    Promise.all(conversations.map(({ [turn]: { item, sent, written } }) => graded(item, sent, written))),
  );
  return {
    p: answers.map(({ score }) => score),
    answers,
    earlier: byTurn.length > 0 ? await Promise.all(byTurn) : undefined,
  };
}
