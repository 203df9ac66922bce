const OPENAI = "https://api.openai.com";
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/**
 * The key that the environment holds for this address. `variable` is meant for this one endpoint, so it always applies.
 * OPENAI_API_KEY is often set for other programs, so it goes only to the host of OPENAI_BASE_URL or, if that is not
 * set, to OpenAI and to this machine.
 */
export function keyFromEnvironment(address: string, variable: string): string | undefined {
  const [own, general, base] = [variable, "OPENAI_API_KEY", "OPENAI_BASE_URL"].map((name) => process.env[name]?.trim());
  if (own) return own;
  if (!URL.canParse(address)) return undefined;
  const { origin, hostname } = new URL(address);
  const isMeant = base
    ? URL.canParse(base) && new URL(base).origin === origin
    : origin === OPENAI || LOOPBACK.test(hostname);
  return (isMeant && general) || undefined;
}
