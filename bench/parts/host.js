import { hash } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Connection } from "../../dist/client/connection/connection.js";
import { ResidualStore } from "../../dist/client/scoring/residual-store.js";
import { ScoreLog } from "../../dist/client/scoring/score-log.js";
import { Scorer } from "../../dist/client/scoring/scorer.js";
import { bytesToFloats } from "../../dist/proto/float32.js";
import { FACTS } from "../instant/shape.js";
import { interleave, summarise, timed } from "../measure.js";
import { paperMix } from "../paper-mix.js";
import { against, figure, printSection, withSpread } from "../report.js";
import { withServer } from "../sides/server.js";

const CHARACTERS_PER_TOKEN = 4;

export async function host(bench) {
  const stages = [...paperMix(FACTS, bench.share)].map((stage) => stage.map(asScorerPass));
  const serverArguments = [fileURLToPath(new URL("../instant/server-main.js", import.meta.url))];
  const side = () => withServer({ serverArguments }, (server) => sendThroughScorer(bench, server, stages));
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
async function sendThroughScorer({ scratch }, { address, metric, pids }, stages) {
  const folder = mkdtempSync(join(scratch, "host-"));
  const connection = await Connection.open({ servers: [address] });
  const stores = [new ScoreLog(join(folder, "scores.jsonl")), new ResidualStore(join(folder, "residuals.bin"))];
  try {
    const scorer = new Scorer(connection, ...stores, { add() {}, end() {} });
    const busyBefore = [process.pid, ...pids].map(mainThreadSeconds);
    const spent = { capture: 0, score: 0 };
    for (const stage of stages) {
      const [{ phase, prompts, layers }] = stage;
      const send = () =>
        layers
          ? scorer.capture(phase, prompts, layers)
          : scorer.scoreAll(stage, (scored) => Promise.all(stage.map(scored)));
      spent[layers ? "capture" : "score"] += (await timed(send)).seconds;
    }
    const [tokens, seconds] = [await metric("decoded_tokens_total"), spent.capture + spent.score];
    const [client, server, engine] = [process.pid, ...pids].map((pid, i) => mainThreadSeconds(pid) - busyBefore[i]);
    return { ...spent, client, server, engine, tokens, seconds, rate: tokens / seconds };
  } finally {
    for (const open of [connection, ...stores]) open.close();
    rmSync(folder, { recursive: true });
  }
}

function mainThreadSeconds(pid) {
  return process.platform === "linux" ? Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, "utf8"), 10) / 1e9 : 0;
}

function asScorerPass({ name, request }) {
  const prompts = request.prompts.map(({ tokenized }) => ({
    ...{ name, tokenized, key: hash("sha256", JSON.stringify(tokenized), "base64url").slice(0, 22) },
    ...{ text: "x".repeat(CHARACTERS_PER_TOKEN * tokenized.tokens.length), labels: tokenized.labelTokens.map(String) },
  }));
  const vectors = request.vectors.map(bytesToFloats);
  const conditions = request.conditions?.map(({ steering, optionMass, residualLayers }) => ({
    edits: steering.map(({ vector, layer, alpha }) => ({
      values: vectors[vector],
      layer,
      alpha,
      positions: "response",
    })),
    ...{ optionMass, residualLayers },
  }));
  return { phase: name, prompts, conditions, layers: request.layers, cacheGroup: request.cacheGroup };
}
