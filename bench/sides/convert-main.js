// Converts the checkpoint that its parent names, and prints this process's peak memory.
import { prepareModel } from "../../dist/server/models/prepare-model.js";
import { peakMemory } from "../peak-memory.js";

const [folder, options] = JSON.parse(process.argv[2]);
await prepareModel(folder, options);
console.log(peakMemory(process.pid));
