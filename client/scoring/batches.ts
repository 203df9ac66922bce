import type { CallOptions } from "nice-grpc";
import type { SteeringServiceClient, Prompt as WirePrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { FaithSteerError } from "../base/errors.js";
import { chunks } from "../base/records.js";
import type { Connection } from "../connection/connection.js";
import type { Prompt } from "./prompts.js";

const PROMPTS_PER_CALL = 32;
// A token takes at most 3 bytes on the wire, and the rest is slack for the framing.
const BYTES_PER_TOKEN = 4;

/** Cuts prompts into calls that keep to the server's limits and, with the prompts after them, keep every server busy. */
export function promptBatches(
  { info, parallel }: Connection,
  prompts: Prompt[],
  residualsEach: number,
  promptsAfter: number = 0,
): Prompt[][] {
  const { limits, width } = info;
  const longest = prompts.reduce((most, { tokenized }) => Math.max(most, tokenized.tokens.length), 1);
  const most = Math.min(
    PROMPTS_PER_CALL,
    limits.prompts,
    limits.messageBytes / 2 / (BYTES_PER_TOKEN * longest),
    limits.outputBytes / (4 * width * residualsEach),
  );
  const total = prompts.length + promptsAfter;
  const rounds = Math.ceil(total / (parallel * Math.max(1, Math.floor(most))));
  const calls = Math.ceil((parallel * rounds * prompts.length) / total);
  return chunks(prompts, Math.ceil(prompts.length / calls) || 1);
}

/** Rewords the server's complaint about `prompts[i]` to name that prompt's item. */
export function namingItems(error: unknown, prompts: { name: string }[]): never {
  if (!(error instanceof FaithSteerError)) throw error;
  const reword = (_: string, index: string): string => `${prompts[Number(index)].name}:`;
  throw new FaithSteerError(error.message.replace(/^prompts\[(\d+)\][\w.]*:/, reword));
}

/** Gets exactly one response for each prompt. After a lost call, only the unanswered ones are sent again. */
export async function answerEach<Response extends { promptIndex: number }>(
  connection: Connection,
  prompts: Prompt[],
  signal: AbortSignal,
  send: (client: SteeringServiceClient, prompts: WirePrompt[], options: CallOptions) => AsyncIterable<Response>,
  receive: (prompt: Prompt, response: Response) => void,
): Promise<void> {
  const unanswered = new Set(prompts);
  let sent = prompts;
  await connection
    .call(async (client, options, progressed) => {
      sent = [...unanswered];
      if (sent.length === 0) return;
      const wirePrompts = sent.map(({ tokenized }) => ({ tokenized }));
      for await (const response of send(client, wirePrompts, options)) {
        receive(sent[response.promptIndex], response);
        unanswered.delete(sent[response.promptIndex]);
        progressed();
      }
    }, signal)
    .catch((error) => namingItems(error, sent));
  if (unanswered.size > 0)
    throw new FaithSteerError(`The server ended a call with ${unanswered.size} items unanswered.`);
}
