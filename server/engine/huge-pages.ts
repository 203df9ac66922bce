/**
 * An environment in which glibc 2.35 or later asks Linux for huge pages. In 4 KB pages, the KV cache takes a second to
 * set up, and runs are slower. Other systems ignore the variable, and a user's own setting comes last, so it wins.
 */
export function withHugePages(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { ...env, GLIBC_TUNABLES: ["glibc.malloc.hugetlb=1", env.GLIBC_TUNABLES].filter(Boolean).join(":") };
}
