/** A reason that the server cannot start, worded for the user: it is shown without a stack trace. */
export class StartupError extends Error {
  override name = "StartupError";
}
