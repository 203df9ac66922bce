// Copies or bakes the model that its parent names, and prints what that took.
import { copyFile, writeFile } from "node:fs/promises";
import { randomDirection } from "../../dist/client/base/algebra.js";
import { bakeGguf } from "../../dist/server/bake/bake-gguf.js";
import { readGguf } from "../../dist/server/bake/read-gguf.js";
import { timed } from "../measure.js";
import { peakMemory } from "../peak-memory.js";

const [kind, prepared, path] = JSON.parse(process.argv[2]);
const { tensors } = await readGguf(prepared.ggufPath);
const direction = randomDirection(tensors.find(({ name }) => name === "token_embd.weight").shape[1], "bench");
const change = kind === "bias" ? { biases: new Map([[1, direction]]) } : { biases: new Map(), direction };

const before = process.cpuUsage();
const { seconds } = await timed(async () => {
  if (kind !== "copy") return (await bakeGguf(prepared, change, { path, room: 20_000 }, () => {})).seal({});
  await copyFile(prepared.ggufPath, path);
  await writeFile(path, "", { flag: "r+", flush: true });
});
const { user, system } = process.cpuUsage(before);
const peak = process.platform === "linux" ? peakMemory(process.pid) : 0;
console.log(JSON.stringify({ seconds, cpu: (user + system) / 1e6, peak }));
