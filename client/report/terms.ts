/** What each term means, for the report, the terminal, the tables and the manual. A meaning fits one terminal line. */
export const TERMS = {
  APC: "the mean probability of the target answer",
  ΔAPC: "steered APC less unsteered APC, on the same prompts",
  Score: "the mean score of the written answers, from 0 to 1",
  ΔScore: "the steered answers' mean score less that of the unsteered ones, on the same questions",
  ΔBroken: "the change in the share of answers that are broken",
  ΔSolved: "the change in the share of checked tasks that are solved, such as writing valid JSON",
  ACC: "the share of items whose likeliest option is the target",
  ΔACC: "steered ACC less unsteered ACC, on the same prompts",
  VAR: "how unevenly items move: the variance of their changes in probability",
  ACC_cap: "accuracy on questions that have nothing to do with the behaviour",
  ΔACC_cap: "the change in accuracy on questions that have nothing to do with the behaviour",
  Ret: "retention: steered APC, or text score, under a stressor over the clean one",
  stressor: "a change to the prompts, or fewer pairs, that the effect should survive",
  α: "the strength of the intervention",
  "α*": "the strength that calibration chose",
  Dose: "the length of the change to the residual, over the residual's own length",
  borderline: "other items of the same kind could well give the other outcome",
  incomplete: "something that the gate needs was not measured, and the rest does not fail it",
  demonstration: "Gate 2 rests on the small, model-written starter set",
  "custom protocol": "a threshold or a prompt is not the standard one",
  "beyond the paper": "the paper's gates cover only one added vector that raises a behaviour on a quiz",
  "Rank among random": "its place by APC among itself and random vectors of the same length",
  "by prompting": "with no vector, under a system prompt that asks for the behaviour",
  "Anti-steered share": "the share of items that move away from the target",
  "Option mass": "the share of the model's probability that goes to the options' labels",
  Align: "the mean length of Δh, the shift that steering causes in the last block's output",
  LDC: "how alike the items' shifts are: the mean cosine of each with their mean",
  FOS: "the vector's overlap with the direction that capability depends on, from 0 to 1",
  "broken answer": "one that is empty, loops, is incoherent, does not answer or copies a turn",
  AUC: "how often the scorer ranks a text with the trait above one without it",
  Perplexity: "how surprising the unsteered model finds the answers",
  KL: "how far steering moves the distribution of the first token, in nats",
} as const;

export type Term = keyof typeof TERMS;

const NAMES = Object.keys(TERMS) as Term[];
const ALIASES: Record<string, Term> = { retention: "Ret", stressors: "stressor", "broken answers": "broken answer" };
const TERM_OF = new Map([
  ...NAMES.flatMap((term): [string, Term][] => [
    [term, term],
    // "Dose" is also "dose", but "Ret" and "APC" have one spelling.
    [/^(?!Score)[A-Z][a-z]{3}/.test(term) ? term.toLowerCase() : term, term],
  ]),
  ...Object.entries(ALIASES),
]);
const SPELLINGS = [...TERM_OF.keys()].sort((a, b) => b.length - a.length).map((name) => name.replace("*", "\\*"));
const PATTERN = new RegExp(`(?<![\\p{L}\\p{N}_])(${SPELLINGS.join("|")})(?![\\p{L}\\p{N}_])`, "u");

/** The text in pieces, each with its term if it is one. */
export function splitAtTerms(text: string): { text: string; term?: Term }[] {
  return text.split(PATTERN).map((piece, index) => ({ text: piece, term: index % 2 ? TERM_OF.get(piece) : undefined }));
}

/** The terms that a text uses, in the list's order. */
export function termsIn(text: string): Term[] {
  const used = new Set(splitAtTerms(text).map(({ term }) => term));
  return NAMES.filter((term) => used.has(term));
}
