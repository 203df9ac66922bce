import { cpSync, existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { randomDirection } from "../../client/base/algebra.js";
import { loadVector } from "../../client/index.js";
import { encodeControlVector } from "../../client/vectors/files/gguf.js";
import { encodeTensors } from "../../client/vectors/files/safetensors.js";
import { callCli } from "../support/cli.js";
import { pairRows } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { decodeTensors } from "../support/tensors.js";
import { TINY_WIDTH, tinyServer } from "../support/tiny-server.js";

const scratch = scratchFolder();
const server = tinyServer();
const values = randomDirection(TINY_WIDTH, "commands");
const bare = encodeTensors({ metadata: {}, tensors: { v: values } });
scratch.writeLines("mine.jsonl", pairRows(25));

const cli = (line: string, ...more: string[]) => callCli([...line.split(" "), ...more], { cwd: scratch.path() });
const onData = (line: string) => cli(`${line} --server ${server.address} --data mine.jsonl`);
const judge = (line: string) => onData(`${line} --stressors none --controls none --capability none`);

test("a bare vector runs at a given layer and α, and exports to llama.cpp only once it is judged at all positions", async () => {
  scratch.write("v.safetensors", bare);
  const { stdout, stderr } = await judge("run --vector v.safetensors --layer 1 --alpha=-2 --out one --json");
  expect(JSON.parse(stdout || "{}").results, stderr).toMatchObject([{ layer: 1, alpha: -2, positions: "response" }]);

  const saved = "export vector one/vectors/mine/v.safetensors --to";
  const refused = await cli(saved, "mine.gguf");
  expect([refused.code, existsSync(scratch.path("mine.gguf"))]).toEqual([1, false]);
  const [, command] = /llama.cpp steers all positions[\s\S]*\n {2}faithsteer (.*)/.exec(refused.stderr);
  const { results, vectors } = JSON.parse((await cli(`${command} --out all --json`)).stdout);
  expect(results).toMatchObject([{ layer: 1, alpha: -2, positions: "all" }]);
  expect((await loadVector(scratch.path("all", vectors[0].file))).positions).toBe("all");
  const gguf = await cli(`export vector all/${vectors[0].file} --to`, "it's $mine.gguf");
  expect(gguf.stdout).toContain(`--control-vector-scaled 'it'\\''s $mine.gguf:-2' --control-vector-layer-range 1 1`);
  expect(gguf.stderr).toBe("");
  await cli(saved, "shared.safetensors");
  expect(decodeTensors(readFileSync(scratch.path("shared.safetensors")))).toMatchObject({
    metadata: { model: "tiny", layer: "1", alpha: "-2", origin: "v.safetensors" },
    tensors: { vector: values },
  });
});

test("a control vector is calibrated and shown with its layers, and layer 0 is not exported", async () => {
  scratch.write(
    "cv.gguf",
    await encodeControlVector(
      [0, 1, 2].map((layer) => ({ layer, values })),
      {},
    ),
  );
  expect((await onData("calibrate --vector cv.gguf --layers 1-2 --out cv")).stdout).toMatch(/cv +│ 1–2 /);
  const { stdout } = await judge("evaluate --vector cv/vectors/mine/cv.safetensors --verbose");
  expect(stdout).toMatch(/Steering\s+acts\s+on\s+every\s+token[\s\S]*cv +│ 1–2 [\s\S]*Dose/);

  const refused = await cli("export vector cv.gguf --alpha 1 --to zero.gguf");
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("layers from 1 up, got layer 0") });
  expect(existsSync(scratch.path("zero.gguf"))).toBe(false);
});

test("a folder made from an export races a built-in method, under its own name", async () => {
  expect((await onData("export activations --layer 2 --to exported")).stdout).toMatch(/mine │ 0 +│ 2 +│ 16 /);
  cpSync(scratch.path("exported"), scratch.path("Novel"), { recursive: true });
  scratch.write("Novel/mine/all.safetensors", bare);
  const { stdout, stderr } = await judge("run --methods iti --layer 2 --method-folder Novel/ --alpha=novel=0.3 --json");
  expect(JSON.parse(stdout || "{}").results, stderr).toMatchObject([
    { method: "iti" },
    { method: "novel", layer: 2, alpha: 0.3, trust: { dose: expect.closeTo(0.3, 5) } },
  ]);
});
