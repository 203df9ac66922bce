import { say } from "../report.js";

const BATCH_ROWS = { cpu: [64, 128, 256, 512], gpu: [256, 512, 1024, 2048] };
const [TUNING_SECONDS, MEASURING_SECONDS] = [1, 4];

/** A side that gives the tokens a second of plain prefill, on prompts of `promptTokens`, at the fastest batch size. */
export function plainPrefill({ facts, withContext }, { gpus }, promptTokens) {
  const rateAt = (rows, seconds) =>
    withContext({ rows, cells: rows, sequences: Math.ceil(rows / promptTokens) }, (context) => {
      const prefill = (count) => {
        context.clear();
        context.decode(count, (row) => ({
          token: (7919 * row) % facts.vocabularySize,
          position: row % promptTokens,
          sequence: Math.floor(row / promptTokens),
          isOutput: row === count - 1,
        }));
      };
      // The first batch pays for its buffers' pages.
      prefill(rows);
      context.wait();
      const start = performance.now();
      let tokens = 0;
      for (; performance.now() - start < 1000 * seconds; tokens += rows) prefill(rows);
      context.wait();
      return (1000 * tokens) / (performance.now() - start);
    });

  say("choosing the batch size of plain prefill");
  const sizes = BATCH_ROWS[gpus > 0 ? "gpu" : "cpu"];
  const rates = sizes.map((rows) => rateAt(rows, TUNING_SECONDS));
  const batch = sizes[rates.indexOf(Math.max(...rates))];
  return async () => ({ rate: rateAt(batch, MEASURING_SECONDS), batch });
}
