import { interleave, summarise } from "../measure.js";
import { against, figure, printSection, withSpread } from "../report.js";

/** Times two ways to run, and prints the second's time over the first's. */
export async function compareRuns(title, sides, target, repeats) {
  const samples = await interleave(sides, repeats);
  const [first, second] = Object.entries(samples).map(([name, runs]) => {
    const seconds = summarise(runs);
    return { median: seconds.median, cells: [name, withSpread(seconds), figure(summarise(runs, "tokens").median)] };
  });
  printSection(title, [
    ["Run", "Seconds", "Tokens", "Its time over the first's", "Target"],
    first.cells,
    [...second.cells, ...against(second.median / first.median, target)],
  ]);
  return samples;
}
