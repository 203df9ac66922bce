import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { norm } from "../../client/base/algebra.js";
import { evaluate, Study, starterBenchmark, starterTasks } from "../../client/index.js";
import { IS_LONG } from "../support/long.js";
import { DIRECTIONS } from "../support/method-fixture.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/test-server.js";

const scratch = scratchFolder();
const fixture = JSON.parse(readFileSync(new URL("../fixtures/diagnostics.json", import.meta.url), "utf8"));

test.runIf(IS_LONG)(
  "Align and LDC agree with PyTorch within 2%, and FOS with autograd within two standard errors",
  async () => {
    const server = await startTestServer({ precision: "f16" });
    onTestFinished(server.stop);
    const [[{ data }], { parts }] = await Promise.all([starterTasks(), starterBenchmark()]);
    const study = await Study.open({
      servers: [server.address],
      out: scratch.path("run"),
      tasks: [{ name: "task", test: { ...data, items: data.items.slice(-fixture.testItems) } }],
      benchmarks: [
        { name: "starter", parts: [{ ...parts[0], items: parts[0].items.slice(0, fixture.capabilityItems) }] },
      ],
      settings: { stressors: ["base64"], controls: "none", diagnostics: true },
    });
    onTestFinished(() => study.close());
    const vectors = Object.keys(fixture.expected).map((method) => {
      const values = DIRECTIONS[method] ?? Float32Array.from(fixture[method]);
      return { task: "task", method, layer: fixture.layer, values, alpha: fixture.alpha / norm(values) };
    });

    const evidence = await evaluate(study, vectors);
    const gaps = evidence.flatMap(({ method, diagnostics }) =>
      ["clean", "base64"].map((name) => {
        const [got, wanted] = [diagnostics[name], fixture.expected[method][name]];
        return {
          align: Math.abs(got.align / wanted.align - 1),
          ldc: Math.abs(got.ldc / wanted.ldc - 1),
          alignCosine: Math.abs(got.alignCosine - wanted.alignCosine),
          fos: Math.abs(got.fos.value - wanted.fos) / got.fos.standardError,
        };
      }),
    );
    console.table(gaps);
    expect(gaps).toHaveLength(8);
    for (const { align, ldc, alignCosine, fos } of gaps) {
      expect(Math.max(align, ldc, alignCosine)).toBeLessThan(0.02);
      expect(fos).toBeLessThan(2);
    }
  },
);
