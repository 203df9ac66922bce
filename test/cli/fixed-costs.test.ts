import { expect, test } from "vitest";
import { callCli, runCli } from "../support/cli.js";
import { pairRows } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyServer } from "../support/tiny-server.js";

const scratch = scratchFolder();
const server = tinyServer();

test("data check loads nothing of the server, the suites or the report", async () => {
  const file = scratch.writeLines("few.jsonl", pairRows(10));
  const { code, stderr } = await runCli(["data", "check", file], { env: { NODE_DEBUG: "esm" } });
  expect(code).toBe(0);
  expect(stderr).toContain("client/data/check-dataset.js");
  expect(
    stderr.match(/(server\/(engine|models)|client\/(suites|report)|node_modules\/(nice-grpc|preact))\/\S*/g),
  ).toBeNull();
});

test("a large dry run shows its progress, and a small one has none to show", async () => {
  const dryRun = (rows: number) => {
    const data = scratch.writeLines(`${rows}.jsonl`, pairRows(rows));
    return callCli(["run", "--dry-run", "--server", server.address, "--data", data], { cwd: scratch.path() });
  };
  expect(await dryRun(1500)).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/\d%: tokenising [\d,]+ prompts/),
  });
  expect(await dryRun(30)).toMatchObject({ code: 0, stderr: expect.not.stringContaining("tokenising") });
});
