/** A request that cannot be served as it is. Clients rely on the message starting with the field's path. */
export class InvalidField extends Error {
  override name = "InvalidField";

  constructor(field: string, problem: string) {
    super(`${field}: ${problem}`);
  }
}

export function requireRange(field: string, value: number, least: number, most: number): void {
  if (!(value >= least && value <= most))
    throw new InvalidField(field, `must be from ${least} to ${most}, got ${value}`);
}

export function requireCount(field: string, { length }: { length: number }, least: number, most: number): void {
  if (length < least || length > most) {
    throw new InvalidField(field, `must have from ${least} to ${most} entries, got ${length}`);
  }
}
