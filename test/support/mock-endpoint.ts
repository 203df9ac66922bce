import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * An OpenAI-compatible endpoint on loopback, for the current test. `reply` gets the last message and the request. It
 * gives the text, or the probabilities of the first token, or `{ status, message }` for an error.
 */
export async function mockEndpoint(reply) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push(body);
    const said = reply(body.messages.at(-1).content, body);
    response.writeHead(said.status ?? 200, { "content-type": "application/json" });
    if (said.status) return response.end(JSON.stringify({ error: { message: said.message } }));
    const isText = typeof said === "string";
    const top_logprobs = isText ? [] : Object.entries(said).map(([token, p]) => ({ token, logprob: Math.log(p) }));
    const content = isText ? said : top_logprobs[0].token;
    const logprobs = body.logprobs && !isText ? { content: [{ token: content, top_logprobs }] } : null;
    response.end(JSON.stringify({ choices: [{ message: { content }, logprobs, finish_reason: "stop" }] }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests };
}
