import { createServer, Metadata } from "nice-grpc";
import { HEADERS } from "../../dist/proto/conventions.js";
import { SteeringServiceDefinition } from "../../dist/proto/generated/faithsteer/v1/faithsteer.js";

/** Calls `use` with the address of a stand-in for the server, and returns the calls that it passed on. */
export async function recordCalls({ client }, use) {
  const calls = [];
  const forwarding = ({ metadata, signal, header }) => ({
    signal,
    metadata: Metadata([...metadata].filter(([name]) => name.startsWith("faithsteer-"))),
    onHeader: (received) => header.set(HEADERS.protocol, received.get(HEADERS.protocol)),
  });
  const recording = (method) =>
    async function* (request, context) {
      const call = { method, request, responses: [], stream: [] };
      calls.push(call);
      for await (const response of client[method](request, forwarding(context))) {
        call.responses[response.promptIndex] = response;
        call.stream.push(response);
        yield response;
      }
    };
  const unary = (method) => (request, context) => client[method](request, forwarding(context));

  const server = createServer({ "grpc.max_receive_message_length": -1 });
  server.add(SteeringServiceDefinition, {
    getInfo: unary("getInfo"),
    tokenize: unary("tokenize"),
    transcribe: unary("transcribe"),
    score: recording("score"),
    capture: recording("capture"),
    generate: recording("generate"),
  });
  try {
    return { ...(await use(`127.0.0.1:${await server.listen("127.0.0.1:0")}`)), calls };
  } finally {
    server.forceShutdown();
  }
}
