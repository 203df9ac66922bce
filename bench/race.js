import { checkAgreement } from "./agreement.js";
import { interleave, summarise } from "./measure.js";
import { against, figure, withSpread } from "./report.js";
import { PEER_TITLES } from "./sides/peers.js";
import { sendPasses } from "./sides/send-passes.js";
import { withServer } from "./sides/server.js";
import { cutIntoCalls } from "./synthetic.js";

/** Times stages of passes through gRPC, and the peers that `targets` names on the same work. */
export async function race(bench, peers, stages, targets, repeats) {
  const calls = stages.map((passes) => passes.flatMap(cutIntoCalls));
  const FaithSteer = () => withServer(bench, (server) => sendPasses(server, calls));
  const theirs = await peers.sidesFor(calls.flat(), Object.keys(targets));
  const samples = await interleave({ FaithSteer, ...theirs }, repeats);
  return { samples, table: await raceTable(samples, peers, targets) };
}

/** Checks every run of every peer against our scores, and only then gives ratios. */
export async function raceTable(samples, { precision, inFloat32 }, targets) {
  const ours = summarise(samples.FaithSteer);
  const tokensOf = (side) => figure(summarise(samples[side], "tokens").median);
  const peerRows = [];
  for (const [peer, target] of Object.entries(targets)) {
    const gaps = [];
    let exact;
    const runExactly = () => (exact ??= inFloat32(peer, samples[peer][0]));
    for (const run of samples[peer]) gaps.push(await checkAgreement(peer, run, precision, runExactly));
    const theirs = summarise(samples[peer]);
    peerRows.push([
      `${PEER_TITLES[peer]} (${precision}, batches of ${figure(samples[peer][0].batch)} tokens)`,
      withSpread(theirs),
      tokensOf(peer),
      ...against(theirs.median / ours.median, target),
      ["widest", "mean"].map((kind) => summarise(gaps, kind).most.toFixed(3)).join(", "),
    ]);
  }
  return [
    ["Side", "Seconds", "Tokens", "Its time over ours", "Target", "Gap in p: widest, mean"],
    ["FaithSteer", withSpread(ours), tokensOf("FaithSteer")],
    ...peerRows,
  ];
}
