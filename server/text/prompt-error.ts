/** A prompt that cannot be encoded as it was asked for. The caller must change it. */
export class PromptError extends Error {
  override name = "PromptError";
}
