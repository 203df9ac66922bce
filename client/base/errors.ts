/** A problem that the user can mend: its message is complete, and is shown without a stack trace. */
export class FaithSteerError extends Error {
  override name = "FaithSteerError";
}
