import { FaithSteerError } from "../base/errors.js";

/** The server's errors start with the field at fault. This names the item in place of `prompts[i]`. */
export function namingItems(error: unknown, prompts: { name: string }[]): never {
  if (!(error instanceof FaithSteerError)) throw error;
  const reword = (_: string, index = "0"): string => `${prompts[Number(index)].name}:`;
  throw new FaithSteerError(error.message.replace(/^prompt(?:s\[(\d+)\])?[\w.]*:/, reword));
}
