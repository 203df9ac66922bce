import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { OnProgress } from "../progress.js";

export interface HubSettings {
  endpoint: string;
  cache: string;
  offline: boolean;
  token?: string;
  /** How long a request may go without receiving a byte. */
  idleTimeoutMs: number;
  /** The most that one request asks for. The Hub serves a file over 50 GB only in ranges. */
  rangeBytes: number;
  onWait(seconds: number): void;
}

/** Reads the variables of Python's `huggingface_hub`, so that both share one cache and one login. */
export function hubSettings(onProgress: OnProgress): HubSettings {
  const { env } = process;
  const home = env.HF_HOME || join(env.XDG_CACHE_HOME || "~/.cache", "huggingface");
  const tokenFile = expandHome(env.HF_TOKEN_PATH || join(home, "token"));
  const token = env.HF_TOKEN || (existsSync(tokenFile) ? readFileSync(tokenFile, "utf8") : "");
  return {
    endpoint: (env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, ""),
    cache: expandHome(env.HF_HUB_CACHE || join(home, "hub")),
    offline: /^(1|on|yes|true)$/i.test(env.HF_HUB_OFFLINE ?? ""),
    token: token.trim() || undefined,
    idleTimeoutMs: Math.ceil(1000 * (Number(env.HF_HUB_DOWNLOAD_TIMEOUT) || 30)),
    rangeBytes: 10e9,
    onWait: (seconds) => onProgress({ activity: `The Hub is busy, and asks to wait ${seconds} s`, done: 0, total: 0 }),
  };
}

function expandHome(path: string): string {
  return resolve(path.replace(/^~(?=$|[\\/])/, homedir));
}
