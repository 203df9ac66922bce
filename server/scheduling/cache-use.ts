// Attention spans every used cell, so a sequence that nobody will fork from again slows each step until it is dropped.

/** Whose a prompt is, and what its caller has said about its future. */
export interface CacheUse {
  /** Clients share the engine equally. */
  client: string;
  /** One of the callers that divide the client's share. Only its own jobs may reuse its prompts. Default: the client. */
  owner?: string;
  /** It will not send them again. */
  oneOff?: boolean;
  /** It wants them for as long as it sends calls of this group. */
  cacheGroup?: string;
  /** It will send them again to read a higher block. */
  resumable?: boolean;
}

export const ownerOf = ({ client, owner = client }: CacheUse): string => owner;

/** Tells whether a finished sequence has had its use, given those of the queued jobs. */
export function spentAmong(queued: CacheUse[]): (use: CacheUse) => boolean {
  if (queued.length > 0 && queued.every(({ oneOff }) => oneOff)) return () => true;
  const groups = new Map<string, Set<string | undefined>>();
  for (const use of queued) groups.set(ownerOf(use), (groups.get(ownerOf(use)) ?? new Set()).add(use.cacheGroup));
  return (use) => use.oneOff || (!!use.cacheGroup && groups.get(ownerOf(use))?.has(use.cacheGroup) === false);
}
