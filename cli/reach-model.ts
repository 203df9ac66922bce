import { existsSync } from "node:fs";
import type { ConnectionOptions } from "../client/entry/model.js";
import { compileTip } from "../server/native/compiled-cpu.js";
import { startLocalServer } from "../server/startup/embedded.js";
import { readText, splitList } from "./flag-values.js";
import { DEFAULT_MODEL, type ModelFlags } from "./model-flags.js";
import type { Reporter } from "./terminal/reporter.js";

export interface ReachedModel {
  connect: ConnectionOptions;
  stop(): Promise<void>;
}

/** Says how to reach the given servers, or else starts one. `name` is what the model is called while it loads. */
export async function reachModel(flags: ModelFlags, reporter: Reporter, name?: string): Promise<ReachedModel> {
  const pacing = { parallel: flags.parallel, retrySeconds: flags["retry-seconds"] };
  if (flags.server !== undefined) {
    return {
      connect: { servers: splitList(flags.server), ...credentialsFrom(flags), ...pacing },
      stop: async () => {},
    };
  }
  const { threads, device, precision, context, model = DEFAULT_MODEL } = flags;
  reporter.say(`Loading ${name ?? model}`);
  const onProgress = reporter.onModelProgress;
  const options = { model, threads, device, precision, context, lateStart: !flags["no-late-start"], onProgress };
  const { stop, device: used, ...connect } = await startLocalServer(options);
  const tip = compileTip(used);
  if (tip) reporter.say(tip);
  // Nobody would start this server again, so there is nothing to wait for.
  return { connect: { ...connect, ...pacing, retrySeconds: pacing.retrySeconds ?? 5 }, stop };
}

/** Another model is reached as the first is, but for its name or address. A GGUF has its own precision. */
export function otherModelFlags(flags: ModelFlags, other: string): ModelFlags {
  const isServer = !existsSync(other) && splitList(other).every((part) => /^[^/\\]+:\d+$/.test(part));
  return {
    ...flags,
    server: isServer ? other : undefined,
    model: isServer ? undefined : other,
    ...(/gguf/i.test(other) && { precision: undefined }),
  };
}

/** `own` starts the names of the flags for our certificate. */
export function credentialsFrom(
  flags: ModelFlags & Partial<Record<"client-cert" | "client-key", string>>,
  own: "tls" | "client" = "tls",
): Pick<ConnectionOptions, "token" | "tls" | "allowCleartextToken"> {
  const [ca, cert, key, token] = (["tls-ca", `${own}-cert`, `${own}-key`, "token-file"] as const).map((flag) =>
    readText(`--${flag}`, flags[flag]),
  );
  return {
    token: (token ?? (process.env.FAITHSTEER_TOKEN || undefined))?.trim(),
    tls: flags.tls || (ca ?? cert) !== undefined ? { ca, cert, key } : undefined,
    allowCleartextToken: flags["allow-cleartext-token"],
  };
}
