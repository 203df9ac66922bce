import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** The CLI's tests and Vulkan's are the longest, so they must not be left to run alone at the end. */
class CliFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isCli = ({ moduleId }: TestSpecification): number => Number(/\/test\/(cli\/|server\/vulkan)/.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isCli(b) - isCli(a));
  }
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // A run on a test's own data would fetch the paper's benchmarks and a translator.
    env: { FAITHSTEER_DATA_MIRROR: "test/no-mirror", FAITHSTEER_TRANSLATOR: "none" },
    // ggml's threads spin, so each file's engine has one thread, and no two files share a core.
    maxWorkers: Math.min(4, availableParallelism()),
    sequence: { sequencer: CliFirst },
    testTimeout: 300_000,
    hookTimeout: 600_000,
  },
});
