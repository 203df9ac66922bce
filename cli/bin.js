#!/usr/bin/env node
import { existsSync, readFileSync } from "node:fs";
import module from "node:module";
import { dirname, join } from "node:path";

// From Node 22 on.
module.enableCompileCache?.();
const { execute } = await import("@oclif/core");

const root = dirname(import.meta.dirname);
const pjson = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const target = pjson.oclif.commands;
// A clone has no manifest, so oclif would load every command to run one.
const [first = "", second] = process.argv.slice(2);
const file = [`${first}/${second}.js`, `${first}.js`].find(
  (name) => /^\w+(\/\w+)?\.js$/.test(name) && existsSync(join(root, target, name)),
);
const topic = /^\w+$/.test(first) && existsSync(join(root, target, first)) ? `${first}/*.js` : undefined;
if (file ?? topic) pjson.oclif.commands = { strategy: "pattern", target, globPatterns: [file ?? topic] };
if (first === "--version") pjson.oclif.commands = undefined;
await execute({ loadOptions: { root, pjson } });
