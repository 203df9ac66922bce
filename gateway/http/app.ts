import { setMaxListeners } from "node:events";
import express, { type Express, type NextFunction, type Request, type Response } from "express";
import type { Logger } from "pino";
import { FaithSteerError } from "../../client/entry/base.js";
import type { AccessOptions } from "../../server/access/credentials.js";
import type { Permits } from "../../server/access/permits.js";
import { ApiError, shown } from "../api-error.js";
import { chat } from "../openai/chat.js";
import { completions } from "../openai/completions.js";
import { listModels, retrieveModel } from "../openai/models.js";
import type { Route, Served } from "../openai/route.js";
import { detokenize, tokenize, tokenizerInfo } from "../openai/tokenizer.js";
import type { Playground } from "../playground/routes.js";
import { keep, projections } from "../playground/routes.js";
import { tooMany, type Upstream } from "../upstream.js";
import { admitter, type Caller } from "./admit.js";
import type { HttpMetrics } from "./metrics.js";
import { readBody } from "./read-body.js";
import { emit, finish, refuse, sendPage } from "./respond.js";

interface Parts {
  served: Served;
  upstream: Upstream;
  access: AccessOptions;
  permits: Permits;
  metrics: HttpMetrics;
  log: Logger;
  playground?: Playground;
  isDraining(): boolean;
}

/** What is known of a request while it lasts. */
interface Visit {
  /** Aborts when the reply is sent or the caller has gone. */
  signal: AbortSignal;
  caller?: Caller;
  error?: ApiError;
}

type Reply = Response<unknown, { visit: Visit }>;

/** The status that nginx logs for a caller that has disconnected. */
const CALLER_LEFT = 499;

export function createApp(parts: Parts): Express {
  const { served, access, log, playground, isDraining } = parts;
  const admit = admitter(access, playground !== undefined);
  const app = express().disable("x-powered-by").disable("etag");
  app.use((request: Request, response: Reply, next: NextFunction) => {
    const visit = watch(request, response, parts);
    response.locals.visit = visit;
    visit.caller = admit(request);
    if (!isDraining()) return next();
    response.set("connection", "close");
    throw new ApiError(503, "The server is shutting down.", { code: "shutting_down", retrySeconds: 1 });
  });
  app.get("/v1/models", (_, response) => finish(response, listModels(served)));
  app.get("/v1/models/:name", ({ params }, response) => finish(response, retrieveModel(params.name, served)));
  app.get("/tokenizer_info", (_, response) => finish(response, tokenizerInfo(served.info)));
  app.post("/v1/chat/completions", queued(chat(served), parts));
  app.post("/v1/completions", queued(completions(served), parts));
  app.post("/tokenize", queued(tokenize(served), parts));
  app.post("/detokenize", queued(detokenize(served), parts));
  if (playground) {
    const { report } = playground;
    const page = playground.page(served.info.model);
    let reportPage: string | undefined;
    app.get("/", (_, response) => sendPage(response, page));
    if (report) {
      app.get("/report", (_, response) => {
        reportPage ??= report();
        sendPage(response, reportPage);
      });
    }
    app.post("/play/tokens", queued(projections(served), parts));
    app.post("/play/keep", queued(keep(playground), parts));
  }
  app.use(({ method, path }: Request) => {
    const known = "GET /v1/models, POST /v1/chat/completions and POST /v1/completions";
    throw new ApiError(404, `There is no ${method} ${shown(path)}. The routes include ${known}.`, {
      code: "unknown_url",
    });
  });
  // Express knows an error handler by its four parameters.
  app.use((error: Error, _: Request, response: Reply, __: NextFunction) => {
    const { visit } = response.locals;
    if (visit.signal.aborted) return;
    visit.error = toApiError(error, log);
    // A browser asks its user for a password only under this scheme.
    refuse(response, visit.error, playground ? 'Basic realm="FaithSteer: give your token as the password"' : "Bearer");
  });
  return app;
}

/** Reports a request when it ends. The report holds nothing that the caller wrote. */
function watch(request: Request, response: Response, { metrics, log }: Parts): Visit {
  const began = performance.now();
  const { socket } = request;
  const peer = socket.remoteAddress;
  const ended = new AbortController();
  const visit: Visit = { signal: ended.signal };
  const onClose = (): void => {
    socket.off("close", onClose);
    if (ended.signal.aborted) return;
    ended.abort();
    const route: string = request.route?.path ?? "none";
    const status = visit.error?.status ?? (response.writableFinished ? response.statusCode : CALLER_LEFT);
    const seconds = (performance.now() - began) / 1000;
    metrics.requests.observe({ route, status }, seconds);
    const report = { route, status, code: visit.error?.details.code, seconds, peer, user: visit.caller?.user };
    log[status === 200 ? "debug" : "info"](report, "request");
  };
  setMaxListeners(0, ended.signal, socket);
  response.once("close", onClose);
  // A request that is pipelined behind another gets no close of its own.
  socket.once("close", onClose);
  return visit;
}

/** A request takes its place before its body is read, and keeps it until its work and its reply have both ended. */
function queued(route: Route, { upstream, permits, metrics }: Parts): (request: Request, response: Reply) => unknown {
  return async (request, response) => {
    const { signal, caller } = response.locals.visit as Required<Visit>;
    const release = permits.take(caller.id);
    if (typeof release === "string") throw tooMany(release);
    try {
      const body = await route({
        body: await readBody(request, response),
        ask: upstream.askFor(caller.id, signal),
        askLater: upstream.askFor(caller.id),
        emit: (event) => emit(response, event),
        countTokens: (kind, tokens) => metrics.tokens.inc({ kind }, tokens),
      });
      finish(response, body);
    } finally {
      if (signal.aborted) release();
      else signal.addEventListener("abort", release);
    }
  };
}

function toApiError(error: Error, log: Logger): ApiError {
  if (error instanceof ApiError) return error;
  if (error instanceof FaithSteerError) return new ApiError(503, error.message, { code: "upstream_unavailable" });
  if (error instanceof URIError) return new ApiError(400, "The path must be validly percent-encoded.");
  const { name, message, stack } = error;
  // The message may quote a prompt, so only the caller sees it.
  log.error({ error: name, stack: stack?.slice(stack.indexOf(message) + message.length) }, "request failed");
  return new ApiError(500, message);
}
