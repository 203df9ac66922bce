import { FaithSteerError } from "../errors.js";

export function chunks<T>(values: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(values.length / size) }, (_, i) => values.slice(i * size, (i + 1) * size));
}

/** Rewords the server's complaint about `prompts[i]` to name that prompt's item. */
export function namingItems(prompts: { name: string }[]): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof FaithSteerError)) throw error;
    const reword = (_: string, index: string): string => `${prompts[Number(index)].name}:`;
    throw new FaithSteerError(error.message.replace(/^prompts\[(\d+)\][\w.]*:/, reword));
  };
}

/** Runs all the calls, and cancels the rest when one fails. */
export async function allOrNothing(calls: ((signal: AbortSignal) => Promise<void>)[]): Promise<void> {
  const controllers = calls.map(() => new AbortController());
  try {
    await Promise.all(calls.map((call, index) => call(controllers[index].signal)));
  } finally {
    for (const controller of controllers) controller.abort();
  }
}
