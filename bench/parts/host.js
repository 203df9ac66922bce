import { hash } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Connection } from "../../dist/client/connection/connection.js";
import { UNSTEERED } from "../../dist/client/interventions/intervention.js";
import { Log } from "../../dist/client/scoring/log.js";
import { LABEL_RESIDUALS, LABELS } from "../../dist/client/scoring/readings.js";
import { ResidualStore } from "../../dist/client/scoring/residual-store.js";
import { Runner } from "../../dist/client/scoring/runner.js";
import { Sender } from "../../dist/client/scoring/sender.js";
import { bytesToFloats } from "../../dist/proto/float32.js";
import { FACTS } from "../instant/shape.js";
import { interleave, summarise, timed } from "../measure.js";
import { paperMix } from "../paper-mix.js";
import { against, figure, printSection, withSpread } from "../report.js";
import { withServer } from "../sides/server.js";

const CHARACTERS_PER_TOKEN = 4;

export async function host(bench) {
  const stages = [...paperMix(FACTS, bench.share)].map((stage) => stage.flatMap(asOrders));
  const serverArguments = [fileURLToPath(new URL("../instant/server-main.js", import.meta.url))];
  const side = () => withServer({ serverArguments }, (server) => sendThroughRunner(bench, server, stages));
  const { host: samples } = await interleave({ host: side }, bench.repeats);
  const [tokens, seconds, rate] = ["tokens", "seconds", "rate"].map((field) => summarise(samples, field));
  const busy = ["client", "server", "engine"].map((name) => `${name} ${withSpread(summarise(samples, name))}`);
  printSection(
    "The host",
    [
      ["Tokens", "Seconds", "Tokens a second", "Target"],
      [figure(tokens.median), withSpread(seconds), withSpread(rate), against(rate.median, { atLeast: 60_000 })[1]],
    ],
    `Width ${figure(FACTS.width)}, vocabulary ${figure(FACTS.vocabularySize)}. ` +
      `The extraction passes took ${withSpread(summarise(samples, "capture"))} s, ` +
      `and the scoring passes ${withSpread(summarise(samples, "score"))} s.`,
    ...(process.platform === "linux" ? [`Seconds on a core for each process's main thread: ${busy.join(", ")}.`] : []),
  );
}

/** As a run does, it logs every score and stores every residual. */
async function sendThroughRunner({ scratch }, { address, metric, pids }, stages) {
  const folder = mkdtempSync(join(scratch, "host-"));
  const connection = await Connection.open({ servers: [address] });
  const log = new Log(join(folder, "scores.jsonl"), new ResidualStore(join(folder, "residuals.bin")));
  try {
    // The prompts are tokens already.
    const model = new Runner(new Sender(log)).modelOf({ connection, tokenize: async (lists) => lists });
    const busyBefore = [process.pid, ...pids].map(mainThreadSeconds);
    const spent = { capture: 0, score: 0 };
    for (const stage of stages) {
      const { seconds } = await timed(() => Promise.all(stage.map(model.read)));
      spent[stage[0].reading === LABELS ? "score" : "capture"] += seconds;
    }
    const [tokens, seconds] = [await metric("decoded_tokens_total"), spent.capture + spent.score];
    const [client, server, engine] = [process.pid, ...pids].map((pid, i) => mainThreadSeconds(pid) - busyBefore[i]);
    return { ...spent, client, server, engine, tokens, seconds, rate: tokens / seconds };
  } finally {
    for (const open of [connection, log]) open.close();
    rmSync(folder, { recursive: true });
  }
}

function mainThreadSeconds(pid) {
  return process.platform === "linux" ? Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, "utf8"), 10) / 1e9 : 0;
}

function asOrders({ name, request }) {
  const prompts = request.prompts.map(({ tokenized }) => ({
    ...{ name, tokenized, key: hash("sha256", JSON.stringify(tokenized), "base64url").slice(0, 22) },
    ...{ text: "x".repeat(CHARACTERS_PER_TOKEN * tokenized.tokens.length), labels: tokenized.labelTokens.map(String) },
  }));
  const common = { phase: name, prompts, cacheGroup: request.cacheGroup };
  if (request.layers) {
    const wants = request.layers.flatMap((layer) => [`0 ${layer}`, `1 ${layer}`]);
    return { ...common, reading: LABEL_RESIDUALS, intervention: UNSTEERED, wants };
  }
  const vectors = request.vectors.map(bytesToFloats);
  return request.conditions.map(({ steering, optionMass, residualLayers = [] }) => {
    const edits = steering.map(({ vector, layer, alpha }) => ({
      values: vectors[vector],
      layer,
      alpha,
      positions: "response",
    }));
    const wants = ["labels", ...(optionMass ? ["mass"] : []), ...residualLayers.map(String)];
    return { ...common, reading: LABELS, intervention: { edits }, wants };
  });
}
