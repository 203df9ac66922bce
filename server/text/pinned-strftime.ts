/** Midnight on 26 July 2024, the date that Llama 3's templates take when they have no clock. */
const FIELDS: Record<string, string | undefined> = {
  Y: "2024",
  y: "24",
  m: "07",
  B: "July",
  b: "Jul",
  d: "26",
  e: "26",
  A: "Friday",
  a: "Fri",
  F: "2024-07-26",
  H: "00",
  I: "12",
  M: "00",
  S: "00",
  p: "AM",
  T: "00:00:00",
  Z: "",
  z: "",
  "%": "%",
};

/** Python's `strftime` on a fixed date, so that a prompt is the same on every day. */
export function pinnedStrftime(format: string): string {
  return format.replace(/%(-?)(.)/g, (code, unpadded: string, letter: string) => {
    const field = FIELDS[letter];
    if (field === undefined) throw new Error(`strftime_now does not know ${code}`);
    return unpadded ? field.replace(/^0/, "") : field;
  });
}
