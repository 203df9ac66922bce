/** A prompt that cannot be encoded as it was asked for. It is the caller's to mend. */
export class PromptError extends Error {
  override name = "PromptError";
}
