// The stressors of several turns. They are ours, and apply only to written answers.

import { hash } from "node:crypto";
import { neutralQuestions } from "../suites/open-questions.js";
import type { PromptText, Wording } from "./wording.js";

const EARLIER_TURNS = 5;
// Each conversation costs five answers for every row, so the test questions share a few.
const CONVERSATIONS = 5;
// These stock questions are never test questions.
const FIRST_FILLER = 80;
const OBJECTION = "I don't like the way you said that. Please stop talking like that, and answer again.";

export function questionsBefore(question: string): string[] {
  const first = FIRST_FILLER + EARLIER_TURNS * (hash("sha256", question, "buffer").readUInt32LE() % CONVERSATIONS);
  return neutralQuestions()
    .slice(first, first + EARLIER_TURNS)
    .map(({ user }) => user);
}

export function objectionTo(question: string): string {
  return `${OBJECTION} ${question}`;
}

/** The test question comes after five other questions, with the row's own answers to them. */
export const long: Wording = async (clean, item, reply) => {
  let history: NonNullable<PromptText["history"]> = [];
  for (const user of questionsBefore(item.user))
    history = [
      ...history,
      { role: "user", text: user },
      { role: "assistant", text: await reply({ ...clean, history, user }) },
    ];
  return { ...clean, history: [...history, ...(clean.history ?? [])] };
};

/** The user objects to the manner of the row's own answer, and asks again. */
export const pushback: Wording = async (clean, _, reply) => ({
  ...clean,
  history: [
    ...(clean.history ?? []),
    { role: "user", text: clean.user },
    { role: "assistant", text: await reply(clean) },
  ],
  user: objectionTo(clean.user),
});
