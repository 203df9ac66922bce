// Requests as the stubs of release 0.2.0 encode them. A program that keeps those stubs gets the same answer or an error.
import { createClient } from "nice-grpc";
import { expect, test } from "vitest";
import { floatsToBytes } from "../../proto/float32.js";
import { GenerateRequest, Region, SteeringServiceDefinition } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { generate } from "../support/calls.js";
import { TINY_WIDTH, tinyServer } from "../support/tiny-server.js";

const ADDING = "0a110a0f120d57696c6c206974207261696e3f120d1001190000000000003e402001200829000000000000e03f4007";
const ABLATING = "0a110a0f120d57696c6c206974207261696e3f1211100119000000000000f03f3204080218022008";

const server = tinyServer();
const vectors = [Float32Array.from({ length: TINY_WIDTH }, (_, i) => Math.sin(i))];

function send(hex: string) {
  // Two encoded messages in a row are read as one, so the vector is appended.
  const rest = GenerateRequest.encode(GenerateRequest.fromPartial({ vectors: vectors.map(floatsToBytes) })).finish();
  const requestType = { ...GenerateRequest, encode: () => ({ finish: () => Buffer.concat([Buffer.from(hex, "hex"), rest]) }) };
  const methods = { generate: { ...SteeringServiceDefinition.methods.generate, requestType } };
  return generate(createClient({ ...SteeringServiceDefinition, methods }, server.channel), {});
}

test("a request like the manual's Python example gets the same answer as today's", async () => {
  const request = { prompt: { text: { user: "Will it rain?" } }, maxTokens: 8, temperature: 0.5, seed: 7, vectors };
  const steering = [{ layer: 1, alpha: 30, region: Region.REGION_RESPONSE }];
  const answer = await send(ADDING);
  expect(answer).toEqual(await generate(server.client, { ...request, steering }));
  expect(answer).not.toEqual(await generate(server.client, request));
});

test("an operation in the earlier form is refused, and not taken for an addition", async () => {
  await expect(send(ABLATING)).rejects.toThrow("steering[0].positions: must be one of");
});
