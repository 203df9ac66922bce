/** A server's Prometheus samples, by name without the prefix. */
export async function readMetrics(port: number) {
  const page = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  return Object.fromEntries([...page.matchAll(/^faithsteer_(\S+) (\S+)$/gm)].map(([, name, value]) => [name, +value]));
}
