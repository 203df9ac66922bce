// A --server run's settings file names both the server and its model.

import { FaithSteerError } from "../client/entry/base.js";
import { Connection, type ConnectionOptions, isLost, type ModelInfo } from "../client/entry/model.js";
import { pinnedName } from "./config/write-config.js";
import type { RunFlags } from "./flags.js";
import { reachModel } from "./reach-model.js";
import type { Reporter } from "./terminal/reporter.js";

export async function servedModel(connect: ConnectionOptions): Promise<ModelInfo> {
  const connection = await Connection.open(connect);
  connection.close();
  return connection.info;
}

/** Where the file's server is gone, the flags that start its model here. */
export async function standInForLostServer(flags: RunFlags, reporter: Reporter): Promise<RunFlags> {
  const { server, model, precision } = flags.fromFile ?? {};
  if (model === undefined || server === undefined || flags.server !== `${server}`) return flags;
  try {
    await servedModel((await reachModel(flags, reporter)).connect);
    return flags;
  } catch (error) {
    if (!isLost((error as Error).cause)) throw error;
    reporter.say(`The server at ${server} cannot be reached, so its model is started here.`);
    return { ...flags, server: undefined, model, precision };
  }
}

export function requireRecordedModel({ fromFile, server, config }: RunFlags, served: ModelInfo): void {
  const { model, precision = served.precision } = fromFile ?? {};
  if (server === undefined || fromFile?.server === undefined || model === undefined) return;
  const names = [served.model, `${served.model}@${served.revision}`, pinnedName(served)];
  if (names.includes(model) && precision === served.precision) return;
  throw new FaithSteerError(
    `${config}: is for ${model} in ${precision}, but ${server} has ${served.model} in ${served.precision}. ` +
      "Give --model to start a model here, or take `model` out of the file.",
  );
}
