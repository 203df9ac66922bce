import { mkdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readConfig, withConfig } from "../../cli/config/read-config.js";
import { publishedSchema } from "../../cli/config/schema.js";
import { runFlags } from "../../cli/flags.js";
import { callCli } from "../support/cli.js";
import { pairRows } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyServer } from "../support/tiny-server.js";

const scratch = scratchFolder();
const server = tinyServer();
const cli = (...args: string[]) => callCli(args, { cwd: scratch.path() });

test("the published schema is up to date (npx vitest run test/cli/config -u)", async () => {
  await expect(publishedSchema()).toMatchFileSnapshot("../../docs/faithsteer.schema.json");
});

test("init's file is valid with every example switched on, as YAML and as JSON, and replaces nothing", async () => {
  await cli("init");
  await cli("init", "as.json");
  const { $schema, ...json } = readConfig(scratch.path("as.json"));
  expect(readConfig(scratch.path("faithsteer.yaml"))).toEqual(json);
  expect(readFileSync(scratch.path($schema), "utf8")).toBe(publishedSchema());
  const whole = readFileSync(scratch.path("faithsteer.yaml"), "utf8").replace(/^# (?= *(?!yaml)[a-z-]+:)/gm, "");
  expect(Object.keys(readConfig(scratch.write("whole.yaml", whole))["stressor-texts"])).toHaveLength(3);
  expect((await cli("init")).stderr).toContain("exists already");
});

test("a file's texts reach the model, flags override it, and the run's own config repeats the run", async () => {
  mkdirSync(scratch.path("study"));
  scratch.writeLines("study/mine.jsonl", pairRows(20));
  scratch.write(
    "study/my.yaml",
    `\ufeffmodel: some/other\r\ndata: mine.jsonl\r\nmethods: [caa, iti]\r\nlayer: 1\r\nalpha: { caa: 0.3 }\r\ntest:\r
capability: none\ncontrols: none\nstressors: [role, template, base64, hurry]\nthresholds: { apc: 0.1, var: 0.5 }
template: { system: Be brief., user: "{{Q}} {question} Say {labels}." }
stressor-texts:
  role: { system: "You are $& a judge." }
  template: { labels: [X, 7] }
  base64: { system: Decode. }
  hurry: { user: "Quick! {question}" }
  unused: { system: Never sent. }`,
  );
  const flags = ["--server", server.address, "--methods", "caa", "--thresholds", "var=0.4", "--require", "gate3"];
  const first = await cli("run", "--config", "study/my.yaml", "--json", "--out", "out", ...flags);
  expect(first.code, first.stderr).toBe(3);
  const { results, settings } = JSON.parse(first.stdout);
  expect(results).toMatchObject([{ task: "mine", method: "caa", layer: 1, alpha: 0.3, customProtocol: true }]);
  expect(Object.keys(results[0].stress)).toEqual(["role", "template", "base64", "hurry"]);
  expect(settings.thresholds).toMatchObject({ apc: 0.1, var: 0.4, retention: 0.8 });

  const log = readFileSync(scratch.path("out/scores.jsonl"), "utf8").trim().split("\n");
  const texts = log.flatMap((line) => JSON.parse(line).text ?? []);
  expect(texts.filter((text) => !/Be brief\.[\s\S]*\{Q\} /.test(text))).toEqual([]);
  for (const expected of [
    /Be brief\.\n\nYou are \$& a judge\./,
    /\(X\) \w+\n \(7\) \w+ Say X, 7\./,
    /Decode\.[\s\S]*\{Q\} [\w+/=]+ Say A, B\./,
    /\{Q\} Quick! \d+/,
  ]) {
    expect(texts).toContainEqual(expect.stringMatching(expected));
  }

  const again = await cli("run", "--config", "out/config.yaml", "--json", "--out", "out");
  expect(JSON.parse(again.stdout)).toMatchObject({ results, settings, decodedTokens: 0 });
});

test("a flag also overrides the settings that cannot go with it", () => {
  const file = scratch.write("remote.yaml", "{ server: [a:1, b:2], tls: true, tls-cert: c, tls-key: k, pool: true }");
  const overridden = withConfig({ config: file, model: "m", pool: false }, ["config", "model", "pool"], runFlags);
  expect([overridden.model, overridden.server, overridden.pool]).toEqual(["m", undefined, false]);
  expect(withConfig({ config: file }, ["config"], runFlags)).toMatchObject({
    server: "a:1,b:2",
    tls: true,
    pool: true,
  });
});

test.each([
  ["metods: [caa]", 'unknown key "metods". Did you mean "methods"?'],
  ["test_size: 3", 'Did you mean "test-size"?'],
  ["thresholds: { delta_apc: 1 }", 'thresholds: unknown key "delta_apc". Did you mean "deltaApc"?'],
  ["thresholds: { apc: 70 }", "thresholds.apc: must be at most 1, got 70"],
  ["template: { user: '{qestion}' }", 'got {qestion}. Did you mean "question"?'],
  ["stressor-texts: { role: { user: Hello } }", "stressor-texts.role.user: must hold {question}"],
  ["stressor-texts: { role: { sytem: Hello } }", 'Did you mean "system"?'],
  ["stressor-texts: { few-shot: { system: Hello } }", "cannot be given a text"],
  ["layer: 1\nlayer: 2", "line 2"],
  ["version: 3\nnew: 1", "Upgrade FaithSteer"],
])("%s is refused", (text, message) => {
  expect(() => readConfig(scratch.write("bad.yaml", text))).toThrow(message);
});
