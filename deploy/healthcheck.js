// Usage: node healthcheck.js [HOST:PORT]. Exits with 0 if that --metrics-port says "serving". The images have no curl.
const [address = "127.0.0.1:9090"] = process.argv.slice(2);
const problem = await fetch(`http://${address}/healthz`, { signal: AbortSignal.timeout(5000) }).then(
  ({ ok, status }) => (ok ? undefined : `status ${status}`),
  (error) => error.cause?.code ?? error.message,
);
if (problem) console.error(`${address} is not serving: ${problem}`);
process.exit(problem ? 1 : 0);
