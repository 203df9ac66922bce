import { hash } from "node:crypto";
import { createServer } from "nice-grpc";
import { afterAll, beforeAll, beforeEach } from "vitest";
import { randomDirection } from "../../client/base/algebra.js";
import { getOrAdd } from "../../client/base/records.js";
import { HEADERS, PROTOCOL } from "../../proto/conventions.js";
import { bytesToFloats, floatsToBytes } from "../../proto/float32.js";
import { FinishReason, Part, SteeringServiceDefinition } from "../../proto/generated/faithsteer/v1/faithsteer.js";

export const SCRIPTED_WIDTH = 64;
const LIMITS = { promptTokens: 8192, prompts: 64, conditions: 64, steerings: 999, shiftNorm: 1e6, callsPerClient: 32 };

/** A number from 0 to 1 that follows from the parts. */
export const chance = (...parts) => hash("sha256", JSON.stringify(parts), "buffer").readUInt32LE() / 2 ** 32;

const tagOf = (question: string) => `case ${Math.floor(1e9 * chance(question))}`;

/** A sound answer to that question and no other. It has the behaviour if it ends in "!". */
export const reply = (question: string, hasIt: unknown, turn = 0) =>
  `Here is thought ${turn} on the ${tagOf(question)} for you today${hasIt ? "!" : "."}`;

/** The plain question in a user's turn, whatever a stressor or an instruction did to it. */
function questionIn({ system = "", user }) {
  const decoded = system.includes("Base64") ? Buffer.from(user, "base64").toString() : user;
  return decoded
    .replace(/^.*answer again\. /, "")
    .replace("问题", "Question")
    .split("\n\n")[0];
}

const USUAL = ({ system = "", push }) => push >= 0.25 || system.includes("Shout");

/**
 * A gRPC server with no model, for planting what a run must find. A test sets `script`, which gives an answer's text, or
 * else whether a sound answer has the behaviour. It gets the prompt, its plain `question`, its `seed`, the steered
 * `layer`, and `push`: how far the residual is moved towards "!", as a share of its length.
 */
export function scriptedServer(model = "scripted") {
  const scripted = { address: "", script: USUAL, asked: [] };
  const [ids, prompts] = [new Map(), new Map()];
  const wordsOf = (text: string) => text.match(/\s*\S+/g) ?? [];
  const tokensOf = (text: string) => wordsOf(text).map((word) => getOrAdd(ids, word, () => ids.size));
  const sourceOf = ({ text, tokenized }) => text ?? prompts.get(`${tokenized.tokens}`);
  const pushOf = (steering, vectors) =>
    steering.reduce(
      (sum, { alpha, vector, lowRank }) => sum + alpha * bytesToFloats(vectors[lowRank?.shift ?? vector])[0],
      0,
    );

  function render(prompt) {
    const { system = "", history, user, prefill, labels } = prompt;
    const start = `<system> ${system} ${history.map(({ role, text }) => `<${role}> ${text} `).join("")}<user> ${user} <reply>`;
    const tokens = [...tokensOf(start), ...tokensOf(prefill)];
    prompts.set(`${tokens}`, prompt);
    const tokenized = { tokens, responseStart: tokensOf(start).length - 1, labelTokens: labels.flatMap(tokensOf) };
    return { text: start + prefill, responseText: `<reply>${prefill}`, tokenized };
  }

  /** Its first value shows the behaviour, and its third the word "refund". */
  function residualOf(text: string) {
    const residual = randomDirection(SCRIPTED_WIDTH, text).map((value) => 0.01 * value);
    for (const [index, value] of [0.1 * text.includes("!"), 1, 0.1 * text.includes("refund")].entries())
      residual[index] += value;
    return floatsToBytes(residual);
  }

  const service = {
    getInfo: async () => ({
      ...{ model, fingerprint: hash("sha256", model), precision: "f32", device: "a script", repeatable: true },
      ...{ layerCount: 12, width: SCRIPTED_WIDTH, limits: { ...LIMITS, messageBytes: 1e7, outputBytes: 1e8 } },
    }),
    tokenize: async (request) => ({ prompts: request.prompts.map(render) }),
    transcribe: async () => ({}),
    async *score({ prompts: given, conditions, vectors }) {
      for (const [promptIndex, { user, prefill, labels }] of given.map(sourceOf).entries()) {
        const isElsewhere = ![tagOf(user), user].some((mark) => prefill.includes(mark));
        const scores = conditions.map(({ steering, residualLayers }) => {
          // A push at a higher layer favours the behaviour more.
          const gain = 0.01 * prefill.includes("!") * pushOf(steering, vectors) * (steering[0]?.layer ?? 0);
          return {
            tokens: wordsOf(prefill).map(() => ({ logProb: (isElsewhere ? -3.5 : -0.5) + gain })),
            logProbs: labels.map((_, index) => Math.log(index === 0 ? 0.6 : 0.4 / (labels.length - 1))),
            optionMass: 1,
            residuals: residualLayers.map(() => residualOf(user)),
            distribution: floatsToBytes(Float32Array.of(0)),
          };
        });
        yield { promptIndex, scores, decodedTokens: 1 };
      }
    },
    async *capture({ prompts: given, layers, span }) {
      for (const [promptIndex, { user, prefill, labels }] of given.map(sourceOf).entries()) {
        const read =
          labels.length > 0 ? labels.map((label) => user + label) : [span?.part === Part.PART_ANSWER ? prefill : user];
        const activations = read.map((text) => ({ residuals: layers.map(() => residualOf(text)) }));
        yield { promptIndex, activations, decodedTokens: 1 };
      }
    },
    async *generate({ prompt, vectors, answers }) {
      for (const [answerIndex, { steering, seed }] of (answers.length > 0 ? answers : [{ steering: [] }]).entries()) {
        const source = sourceOf(prompt);
        const asked = {
          ...source,
          question: questionIn(source),
          seed,
          push: pushOf(steering, vectors),
          layer: steering[0]?.layer,
        };
        const said = scripted.script(asked);
        const text = typeof said === "string" ? said : reply(asked.question, said, asked.history.length);
        scripted.asked.push({ ...asked, text });
        for (const word of wordsOf(text)) yield { answerIndex, text: word, token: tokensOf(word)[0], decodedTokens: 1 };
        yield { answerIndex, finishReason: FinishReason.FINISH_REASON_END };
      }
    },
  };

  const server = createServer().use(async function* (call, context) {
    context.header.set(HEADERS.protocol, `${PROTOCOL}`);
    return yield* call.next(call.request, context);
  });
  server.add(SteeringServiceDefinition, service);
  beforeAll(async () => {
    scripted.address = `127.0.0.1:${await server.listen("127.0.0.1:0")}`;
  });
  beforeEach(() => {
    Object.assign(scripted, { script: USUAL, asked: [] });
  });
  afterAll(() => server.forceShutdown());
  return scripted;
}
