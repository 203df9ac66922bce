import { rmSync, statSync } from "node:fs";
import { basename } from "node:path";
import { FaithSteerError, requireNotInput } from "../../client/entry/base.js";
import type { ConnectionOptions } from "../../client/entry/model.js";
import type { Card, Proof, Shipment } from "../../client/entry/ship.js";
import { cardOf, encodeCard, prepareProof, renderCard, steer, weightChangeOf } from "../../client/entry/ship.js";
import type { WeightChange } from "../../proto/bakeable.js";
import { canBake } from "../../proto/bakeable.js";
import { bakeFolder, readBiases } from "../../server/bake/bake-folder.js";
import { bakeGguf } from "../../server/bake/bake-gguf.js";
import { licenceOf } from "../../server/bake/licence.js";
import { type PreparedModel, prepareModel } from "../../server/models/prepare-model.js";
import type { ModelFlags } from "../model-flags.js";
import { reachModel } from "../reach-model.js";
import type { Reporter } from "../terminal/reporter.js";
import { hashExportedFolder, isGgufName, placeWhole, sealFolder, VERDICT_KEY } from "./exported.js";

// The card is written into a GGUF's header after the proof, which adds its hashes and figures to it.
const ROOM_FOR_PROOF = 4096;

/** Bakes the row into a copy of the model, and keeps the copy only if it does what was judged. */
export async function exportModel(
  shipment: Shipment,
  flags: ModelFlags & { model: string },
  { to, command }: { to: string; command: string },
  reporter: Reporter,
): Promise<{ card: Card; original: PreparedModel }> {
  const { record, intervention } = shipment;
  const { onModelProgress: onProgress, onEvent } = reporter;
  const isGguf = isGgufName(to);
  const withEngine = async <T>(own: ModelFlags, work: (reach: ConnectionOptions) => Promise<T>): Promise<T> => {
    const name = own.model === flags.model ? undefined : "the export, to prove it";
    const { connect, stop } = await reachModel(own, reporter, name);
    return work({ ...connect, ...{ onEvent } }).finally(stop);
  };
  const prepare = (model: string): Promise<PreparedModel> =>
    prepareModel(model, { precision: flags.precision, fastBf16: false, onProgress });

  const original = await prepare(flags.model);
  requireNotInput("--to", [to], [original.ggufPath, original.checkpointFolder ?? []].flat());
  if (!isGguf && original.isMerged)
    throw new FaithSteerError(`${original.name} is an adapter. Export it to a .gguf file, into which it is merged.`);
  const prove = await withEngine(flags, (reach) => prepareProof(shipment, reach));
  const change = weightChangeOf(intervention, record.model.width);
  const bare = cardOf(shipment, await licenceOf(flags.model), command);
  const finished = (hashes: Record<string, string>, proofs: Proof[], more: string = ""): Card => {
    return { ...bare, exported: { how: describeChange(change) + more, hashes, proofs } };
  };

  const asGguf = async (path: string): Promise<Card> => {
    const room = Buffer.byteLength(JSON.stringify(metadataOf(bare, to))) + ROOM_FOR_PROOF;
    const { hashes, seal } = await bakeGguf(original, change, { path, room }, onProgress);
    const card = finished(hashes, await withEngine({ ...flags, model: path, precision: undefined }, prove));
    await seal(metadataOf(card, to));
    return card;
  };
  const proveFolder = async (path: string): Promise<Proof[]> => {
    const started = Date.now();
    const { ggufPath } = await prepare(path);
    // The engine reads a converted copy. One that was made only for this would fill the cache.
    const isNew = statSync(ggufPath).mtimeMs >= started - 1000 && ggufPath !== original.ggufPath;
    return withEngine({ ...flags, model: path }, prove).finally(() => isNew && rmSync(ggufPath));
  };
  const proveBiases = async (path: string): Promise<Proof[]> => {
    const edits = [...(await readBiases(path))].flatMap(([layer, values]) => steer({ layer, values }, 1, "all").edits);
    return withEngine(flags, (reach) => prove(reach, { edits }));
  };
  const asFolder = async (path: string): Promise<Card> => {
    await bakeFolder(original.checkpointFolder as string, change, path, onProgress);
    const isLoadable = change.direction || canBake(record.model.architecture, "bias", "gguf");
    const proofs = await (isLoadable ? proveFolder : proveBiases)(path);
    const more = isLoadable
      ? ""
      : " llama.cpp cannot load that bias, so the proof read it back and added it to the original model.";
    const card = finished(await hashExportedFolder(path, onProgress), proofs, more);
    await sealFolder(path, card);
    return card;
  };
  return { card: await placeWhole(to, isGguf ? asGguf : asFolder), original };
}

function describeChange({ biases, direction }: WeightChange): string {
  const blocks = [...biases.keys()].sort((a, b) => a - b);
  return direction
    ? "The direction is projected out of every matrix that writes to the residual."
    : `The vector is a bias on the MLP's down projection, in block${blocks.length > 1 ? "s" : ""} ${blocks.join(", ")}.`;
}

function metadataOf(card: Card, to: string): Record<string, string | undefined> {
  const licence = Object.entries(card.licence).map(([name, value]) => [`general.${name.replace("_", ".")}`, value]);
  return {
    "general.name": basename(to).replace(/\.gguf$/i, ""),
    ...Object.fromEntries(licence),
    "faithsteer.card": renderCard(card),
    [VERDICT_KEY]: encodeCard(card),
  };
}
