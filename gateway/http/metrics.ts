import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from "prom-client";

export interface HttpMetrics {
  requests: Histogram<"route" | "status">;
  tokens: Counter<"kind">;
}

export function httpMetrics(registry: Registry, inProgress: () => number): HttpMetrics {
  const about = (name: string, help: string): { name: string; help: string; registers: Registry[] } => ({
    ...{ name: `faithsteer_http_${name}`, help, registers: [registry] },
  });
  const gauge: Gauge = new Gauge({
    ...about("requests_in_progress", "Requests that hold a place in the queue."),
    collect: () => gauge.set(inProgress()),
  });
  return {
    requests: new Histogram({
      ...about("request_seconds", "How long each request took, by route and status."),
      labelNames: ["route", "status"],
      buckets: exponentialBuckets(0.001, 4, 11),
    }),
    tokens: new Counter({ ...about("tokens_total", "Tokens of prompts and of completions."), labelNames: ["kind"] }),
  };
}
