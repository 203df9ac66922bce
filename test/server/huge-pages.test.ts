import { readFileSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { EngineProcess } from "../../server/engine/engine-process.js";

afterEach(() => vi.unstubAllEnvs());

test.runIf(process.platform === "linux").each([
  [undefined, "glibc.malloc.hugetlb=1"],
  ["glibc.malloc.hugetlb=0", "glibc.malloc.hugetlb=1:glibc.malloc.hugetlb=0"],
])("the engine asks for huge pages, ahead of the user's own setting (%s)", async (own, wanted) => {
  vi.stubEnv("GLIBC_TUNABLES", own);
  const engine = new EngineProcess();
  await engine.call("open", "cpu");
  const environment = readFileSync(`/proc/${engine.pid}/environ`, "utf8");
  await engine.stop();
  // Some releases of glibc cut the list in place, at each colon.
  expect(environment.replaceAll("\0", ":")).toContain(`GLIBC_TUNABLES=${wanted}:`);
});
