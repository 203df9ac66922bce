import { sum } from "../base/numbers.js";
import { getOrAdd, groupBy } from "../base/records.js";
import type { Connection } from "../connection/connection.js";
import type { Pass } from "./passes.js";
import { estimateTokens } from "./passes.js";
import type { Prompt } from "./prompts.js";
import type { Outlet } from "./runner.js";

export interface Phase {
  name: string;
  passes: Pass[];
  /** An estimate of the tokens to decode, on the high side. */
  tokens: number;
}

/** Takes the place of the servers in a dry run: it lists each pass, and answers with stand-ins. */
export class Plan implements Outlet {
  private readonly passes: Pass[] = [];
  private readonly values = new Map<string, unknown>();

  get phases(): Phase[] {
    return groupBy(this.passes, ({ phase }) => [phase]).map((passes) => {
      return { name: passes[0].phase, passes, tokens: sum(passes.map(estimateTokens)) };
    });
  }

  has(prompt: string, name: string): boolean {
    return this.values.has(`${prompt} ${name}`);
  }

  get({ key }: Prompt, name: string, standIn: (serial: number) => unknown): unknown {
    return getOrAdd(this.values, `${key} ${name}`, () => standIn(this.values.size));
  }

  send(_: Connection, passes: Pass[]): Promise<void>[] {
    this.passes.push(...passes.filter(({ prompts }) => prompts.length > 0));
    return passes.map(async () => {});
  }
}
