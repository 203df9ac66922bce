import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { StartupError } from "../startup-error.js";

/** The version of the `@node-llama-cpp/*` packages whose struct layouts `llama.ts` describes. */
export const BUILD_VERSION = "3.21.1";

const require = createRequire(import.meta.url);
const system = ({ darwin: "mac", win32: "win" } as Record<string, string>)[process.platform] ?? process.platform;

/** For example `linux-x64`. Chosen by `process.arch`, since npm installs `linux-arm64` on x64 too. */
export const PLATFORM = `${system}-${process.arch}`;

/** The library folder of the build `PLATFORM + suffix`, if that package is installed. */
export function findBuild(suffix: string): string | undefined {
  let entry: string;
  try {
    entry = require.resolve(`@node-llama-cpp/${PLATFORM}${suffix}`);
  } catch {
    return undefined;
  }
  const bins = join(dirname(entry), "..", "bins");
  return join(bins, readdirSync(bins)[0]);
}

export function findGpuBuild(): string | undefined {
  return findBuild("-cuda") ?? findBuild("-vulkan");
}

/** The build that every install has: the CPU's, which on Apple silicon includes Metal. */
export function baseBuild(): string {
  const folder = findBuild("") ?? findBuild("-metal");
  if (folder) return folder;
  throw new StartupError(
    `No prebuilt llama.cpp is installed for ${PLATFORM}. Install again without --omit=optional. ` +
      "Builds exist for Linux (glibc), macOS and Windows, on x64 and arm64.",
  );
}
