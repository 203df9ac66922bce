/** A problem that the user can mend: its message is complete, and is shown without a stack trace. */
export class FaithSteerError extends Error {
  override name = "FaithSteerError";
}

/** A problem with one setting, which the CLI shows under the name of its flag. */
export class SettingError extends FaithSteerError {
  constructor(
    /** With the keys within it, if there are any: "thresholds.apc". */
    readonly setting: string,
    readonly problem: string,
  ) {
    super(`${setting}: ${problem}`);
  }
}
