import { resolve } from "node:path";
import { StartupError } from "../../startup-error.js";
import type { HubReference } from "../reference.js";
import type { HubRefusal } from "./request.js";
import type { HubSettings } from "./settings.js";

/** `owner/name` is also what a mistyped relative path looks like. */
export function pathHint(repo: string): string {
  return `If you meant a folder, there is none at ${resolve(repo)}.`;
}

/** Turns the Hub's refusal into what the user can do about it. */
export function explainRefusal(refusal: HubRefusal, { repo, revision }: HubReference, hub: HubSettings): StartupError {
  const getToken = `set HF_TOKEN to a token from ${hub.endpoint}/settings/tokens`;
  if (refusal.code === "GatedRepo") {
    const tokenAdvice = hub.token
      ? "with the account of your token, and check that the token is valid and may read gated repositories"
      : `and ${getToken}`;
    return new StartupError(`${repo} is gated. Accept its terms at ${hub.endpoint}/${repo} ${tokenAdvice}.`);
  }
  if (refusal.code === "RevisionNotFound") {
    return new StartupError(`${repo} has no branch, tag or commit "${revision}".`);
  }
  if (refusal.code === "EntryNotFound" || ![401, 403, 404].includes(refusal.status)) return refusal;
  const tokenAdvice = hub.token ? "check that your token is valid and may read it" : getToken;
  return new StartupError(
    `${hub.endpoint} has no model ${repo} that you may read (HTTP ${refusal.status}). Check its spelling. ` +
      `If it is private, ${tokenAdvice}. ${pathHint(repo)}`,
  );
}
