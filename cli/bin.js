#!/usr/bin/env node
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execute } from "@oclif/core";

const root = dirname(import.meta.dirname);
const pjson = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const [command = ""] = process.argv.slice(2);
const target = pjson.oclif.commands;
// A clone has no manifest, so oclif would load every command to run one.
if (/^\w+$/.test(command) && existsSync(join(root, target, `${command}.js`))) {
  pjson.oclif.commands = { strategy: "pattern", target, globPatterns: [`${command}.js`] };
}
await execute({ loadOptions: { root, pjson } });
