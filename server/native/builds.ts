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

/** The folder of the package `PLATFORM + suffix`, if it is installed. */
export function findPackage(suffix: string): string | undefined {
  try {
    return dirname(dirname(require.resolve(`@node-llama-cpp/${PLATFORM}${suffix}`)));
  } catch {
    return undefined;
  }
}

/** The folder of the libraries that every install has. They run on the CPU, and on Apple silicon also on Metal. */
export function baseBuild(): string {
  const folder = findPackage("") ?? findPackage("-metal");
  if (folder) return join(folder, "bins", readdirSync(join(folder, "bins"))[0]);
  throw new StartupError(
    `No prebuilt llama.cpp is installed for ${PLATFORM}. Install again without --omit=optional. ` +
      "Builds exist for Linux (glibc), macOS and Windows, on x64 and arm64.",
  );
}
