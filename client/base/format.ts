import { FaithSteerError } from "./errors.js";

/** The newest version of each. Every older one still opens. */
const VERSIONS = {
  scores: 2,
  residuals: 2,
  settings: 2,
  results: 3,
  vector: 3,
  prompts: 1,
  export: 1,
  answers: 1,
  card: 1,
};

type Kind = keyof typeof VERSIONS;

export interface Stamp {
  format: string;
  version: number;
}

/** What every stored file starts with. */
export function stamp(kind: Kind): Stamp {
  return { format: `faithsteer-${kind}`, version: VERSIONS[kind] };
}

/** Parses JSON that carries `kind`'s stamp, in a version that this release can read. */
export function parseStamped<T>(file: string, kind: Kind, json: string): T & Stamp {
  let value: (T & Stamp) | undefined;
  try {
    value = JSON.parse(json);
  } catch {
    // Reported below, as any other foreign file is.
  }
  const { format, version } = stamp(kind);
  if (value?.format !== format) throw new FaithSteerError(`${file}: not a FaithSteer ${kind} file, or a damaged one`);
  if (value.version >= 1 && value.version <= version) return value;
  throw new FaithSteerError(
    `${file}: version must be ${version > 1 ? "at most " : ""}${version}, got ${value.version}. Upgrade FaithSteer to open it.`,
  );
}
