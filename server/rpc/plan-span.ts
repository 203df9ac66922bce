// A Capture call that reads over several tokens of each prompt.
import { floatsToBytes } from "../../proto/float32.js";
import {
  type CaptureResponse,
  type DeepPartial,
  Part,
  type Prompt,
  type Span,
  SpanOutput,
  type TokenPrompt,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { SpanReading } from "../engine/step.js";
import type { Branch, Readings } from "../scheduling/reading-job.js";
import { TextStream } from "../text/text-stream.js";
import { checkPrompt } from "./check-prompt.js";
import type { RequestVectors } from "./check-vectors.js";
import { InvalidField, requireRange } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

/** What to decode for one prompt, how much that gives, and how to report it. */
export interface Capture {
  /** One for each of the activations. */
  endings: Omit<Branch, "shifts">[];
  outputs: { residuals?: number; tokenScores?: number };
  report(result: Readings): DeepPartial<CaptureResponse>;
}

const PARTS = [Part.PART_ANSWER, Part.PART_RESPONSE, Part.PART_LAST_USER_TURN];
// Two texts that share no token, so that at least one of them differs from the real turn at each of its ends.
const OTHER_TURNS = ["a", "b"];

export function checkSpan(
  span: Span,
  layers: number[],
  vectors: RequestVectors,
  model: ServedModel,
): (field: string, prompt: Prompt, checked: TokenPrompt) => Promise<Capture> {
  const { part, firstToken, output } = span;
  if (firstToken === undefined ? !PARTS.includes(part as Part) : part !== undefined) {
    throw new InvalidField(
      "span.tokens",
      "must be one of PART_ANSWER, PART_RESPONSE, PART_LAST_USER_TURN and a first_token, " +
        `got part ${part ?? "unset"} and first_token ${firstToken ?? "unset"}`,
    );
  }
  requireRange("span.output", output, 0, SpanOutput.SPAN_OUTPUT_PROJECTIONS);
  const [eachRow, projects] = [SpanOutput.SPAN_OUTPUT_RESIDUALS, SpanOutput.SPAN_OUTPUT_PROJECTIONS].map(
    (kind) => kind === output,
  );
  if (span.directions.length !== (projects ? layers.length : 0)) {
    const wanted = projects
      ? `have ${layers.length} entries, one for each layer`
      : "be empty unless projections are read";
    throw new InvalidField("span.directions", `must ${wanted}, got ${span.directions.length}`);
  }
  const units = span.directions.map((index, i) => vectors.direction(`span.directions[${i}]`, index, "a projection"));
  const reading = { layers, targets: [], alternatives: 0, eachRow, directions: projects ? units : undefined };

  return async (field, prompt, checked) => {
    const [from, end] = await rangeOf(field, span, prompt, checked, model);
    const [before, tokens] = [checked.tokens.slice(0, from), checked.tokens.slice(from, end)];
    const read = { labelTokens: [], optionMass: false, layers: [] };
    const perToken = tokens.length * layers.length;
    return {
      endings: [{ tokens: [...before, ...tokens], read, span: { ...reading, from } }],
      outputs: projects ? { tokenScores: perToken } : { residuals: eachRow ? perToken : layers.length },
      report: ({ spans }) => ({
        ...{ tokens, firstToken: from, activations: [activationsOf(spans[0], tokens.length)] },
        tokenTexts: projects ? textsOf(before, tokens, model) : [],
      }),
    };
  };
}

async function rangeOf(
  field: string,
  { part, firstToken }: Span,
  prompt: Prompt,
  { tokens, responseStart }: TokenPrompt,
  model: ServedModel,
): Promise<[from: number, end: number]> {
  const { length } = tokens;
  if (firstToken !== undefined) {
    if (firstToken >= -length && firstToken < length) return [(firstToken + length) % length, length];
    throw new InvalidField(
      "span.first_token",
      `must be from ${-length} to ${length - 1} for ${field}, got ${firstToken}`,
    );
  }
  if (part === Part.PART_RESPONSE) return [responseStart, length];
  if (part === Part.PART_LAST_USER_TURN) return lastUserTurn(field, prompt, tokens, model);
  const end = model.encoder.endsTurn(tokens[length - 1]) ? length - 1 : length;
  if (end > responseStart + 1) return [responseStart + 1, end];
  throw new InvalidField(field, "must have an answer of 1 or more tokens after response_start, got 0");
}

/** Tokenizers give no offsets, so the turn is found as the tokens that change when its text does. */
async function lastUserTurn(
  field: string,
  { text }: Prompt,
  tokens: number[],
  model: ServedModel,
): Promise<[from: number, end: number]> {
  if (!text?.user?.trim()) {
    const got = text ? "an empty one" : "tokens. For those, end the tokens with the turn and give span.first_token";
    throw new InvalidField(field, `must be a text with a user turn for PART_LAST_USER_TURN, got ${got}`);
  }
  let [from, end] = [tokens.length, 0];
  for (const user of OTHER_TURNS) {
    const other = (await checkPrompt(field, { text: { ...text, user } }, model, "none")).tokens;
    const first = tokens.findIndex((token, i) => token !== other[i]);
    if (first < 0) continue;
    from = Math.min(from, first);
    end = Math.max(end, 1 + tokens.findLastIndex((token, i) => token !== other[i + other.length - tokens.length]));
  }
  return [from, end];
}

function activationsOf(
  { sums, normSums, rows, products }: SpanReading,
  count: number,
): CaptureResponse["activations"][0] {
  const means = sums.map((sum) => floatsToBytes(sum.map((value) => value / count)));
  return {
    residuals: [...means, ...rows.map((own) => Buffer.concat(own.map(floatsToBytes)))],
    meanNorms: normSums.map((sum) => sum / count),
    projections: products.map((own) => floatsToBytes(Float32Array.from(own))),
  };
}

function textsOf(before: number[], tokens: number[], { encoder }: ServedModel): string[] {
  const stream = new TextStream(encoder.textOf, before, []);
  return tokens.map((token, index) => stream.push(token) + (index === tokens.length - 1 ? stream.flush() : ""));
}
