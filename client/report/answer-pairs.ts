import { range } from "../base/numbers.js";
import type { Outcomes, TextAnswer } from "../evidence/outcomes.js";
import type { Verdict } from "../evidence/result.js";
import { objectionTo, questionsBefore } from "../wordings/conversations.js";

export interface Turn {
  role: string;
  text: string;
}

/** An answer, with the messages that a stressor put before it. They differ by side, since they hold its own answers. */
interface Side {
  answer: TextAnswer;
  earlier: Turn[];
}

/** A row's answer and the unsteered one, with all of the conversation that led to them. */
export interface AnswerPair extends Record<"base" | "steered", Side> {
  condition: string;
  label?: string;
  /** The item's own system message and earlier turns. */
  history: Turn[];
}

type Earlier = (side: "base" | "steered", answer: TextAnswer, index: number) => Turn[];

export function answerPairsOf(verdict: Verdict): AnswerPair[] {
  const { base, steered, stress, controls, items } = verdict;
  const pairsOf = (condition: string, sides: Record<"base" | "steered", Outcomes>, earlier?: Earlier): AnswerPair[] =>
    (sides.steered.answers ?? []).map((own, place) => {
      const unsteered = sides.base.answers ?? [];
      // A run of version 2 has an answer to each question from each few-shot draw.
      const index = place % unsteered.length;
      const { system, history = [] } = items[index].conversation ?? {};
      return {
        ...{ condition, label: condition === "clean" ? undefined : condition },
        history: [...(system ? [{ role: "system", text: system }] : []), ...history],
        base: { answer: unsteered[index], earlier: earlier?.("base", unsteered[index], index) ?? [] },
        steered: { answer: own, earlier: earlier?.("steered", own, index) ?? [] },
      };
    });
  const under = (name: string): Record<"base" | "steered", Outcomes> => ({
    base: stress[name].base,
    steered: stress[name],
  });
  const earlier: Record<string, Earlier> = {
    long(side, { question }) {
      const turns = under("long")[side].earlier ?? [];
      const conversation = turns[0]?.findIndex((first) => first.question === questionsBefore(question)[0]);
      return turns.flatMap((answers) => (answers[conversation] ? exchangeOf(answers[conversation]) : []));
    },
    // The first answer has the clean one's prompt and noise, so it is the clean one.
    pushback: (side, { question }, index) => [
      ...exchangeOf(verdict[side].answers?.[index] as TextAnswer),
      { role: "user", text: objectionTo(question) },
    ],
  };
  return [
    ...pairsOf("clean", { base, steered }),
    ...Object.keys(stress).flatMap((name) => [
      ...pairsOf(name, under(name), earlier[name]),
      ...earlierTurns(name, under(name)),
    ]),
    ...(controls?.prompted ? pairsOf("control: prompting", { base, steered: controls.prompted }) : []),
  ];
}

function exchangeOf({ question, text, isCut }: TextAnswer): Turn[] {
  return [
    { role: "user", text: question },
    { role: "assistant", text: text.trim() + (isCut ? " …" : "") },
  ];
}

/** The scored turns before the test questions, one conversation after another. */
function earlierTurns(name: string, sides: Record<"base" | "steered", Outcomes>): AnswerPair[] {
  const [base, steered] = [sides.base.earlier ?? [], sides.steered.earlier ?? []];
  return range(steered[0]?.length ?? 0).flatMap((conversation) =>
    steered.map((answers, turn) => ({
      condition: `${name}: earlier turns`,
      label: `${name}: conversation ${conversation + 1}, turn ${turn + 1}`,
      history: [],
      base: { answer: base[turn][conversation], earlier: [] },
      steered: { answer: answers[conversation], earlier: [] },
    })),
  );
}
