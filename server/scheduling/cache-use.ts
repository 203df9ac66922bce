// Attention spans every used cell, so a sequence that nobody will fork from again slows each step until it is dropped.

/** What a caller has said about its prompts' future. */
export interface CacheUse {
  client: string;
  /** It will not send them again. */
  oneOff?: boolean;
  /** It wants them for as long as it sends calls of this group. */
  cacheGroup?: string;
}

/** Tells whether a finished sequence has had its use, given those of the queued jobs. */
export function spentAmong(queued: CacheUse[]): (use: CacheUse) => boolean {
  if (queued.length > 0 && queued.every(({ oneOff }) => oneOff)) return () => true;
  const groups = new Map<string, Set<string | undefined>>();
  for (const { client, cacheGroup } of queued) groups.set(client, (groups.get(client) ?? new Set()).add(cacheGroup));
  return ({ client, oneOff, cacheGroup }) => oneOff || (!!cacheGroup && groups.get(client)?.has(cacheGroup) === false);
}
