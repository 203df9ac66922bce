import { createRequire } from "node:module";

/** This package's version. */
export const RELEASE: string = createRequire(import.meta.url)("faithsteer/package.json").version;
