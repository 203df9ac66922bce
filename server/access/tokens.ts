import { hash, timingSafeEqual } from "node:crypto";
import { TOKEN_PATTERN } from "../../proto/conventions.js";
import { StartupError } from "../startup-error.js";

const SHORTEST_TOKEN = 16;

/** Maps each bearer token to its name. */
export type Tokens = Record<string, string>;

/** Reads lines of NAME:TOKEN. Errors never quote a line, because it may hold a token. */
export function parseTokens(file: string, text: string): Tokens {
  const names = new Map<string, string>();
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    const fail = (problem: string): never => {
      throw new StartupError(`${file}, line ${index + 1}: ${problem}`);
    };
    const [, name, token] = /^\s*([^:]*[^:\s])\s*:\s*(.*?)\s*$/.exec(line) ?? fail("must be NAME:TOKEN");
    if (token.length < SHORTEST_TOKEN) {
      fail(`the token must have ${SHORTEST_TOKEN} or more characters, got ${token.length}`);
    }
    if (!TOKEN_PATTERN.test(token)) fail("the token must be printable ASCII with no space");
    if (names.has(token)) fail(`the token is also that of ${names.get(token)}, and each name needs its own`);
    names.set(token, name);
  }
  if (names.size === 0) throw new StartupError(`${file}: must have 1 or more lines of NAME:TOKEN, got 0`);
  return Object.fromEntries(names);
}

/** Finds the name for an authorization header. The time taken does not reveal how close a wrong token is. */
export function tokenChecker(tokens: Tokens): (authorization: string) => string | undefined {
  const digest = (token: string): Buffer => hash("sha256", token, "buffer");
  const known = Object.entries(tokens).map(([token, name]) => ({ digest: digest(token), name }));
  return (authorization) => {
    const given = digest(/^bearer +(.*)$/i.exec(authorization)?.[1] ?? "");
    return known.filter((one) => timingSafeEqual(one.digest, given))[0]?.name;
  };
}
