import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname } from "node:path/posix";
import { onTestFinished } from "vitest";
import { type Files, folderWith, setEnv, useEmptyCache } from "./scratch.js";

export const REPO = "owner/tiny";
export const COMMIT = "a".repeat(40);
const PAGE = 3;
const PEEK = `bytes=0-${2 ** 18 - 1}`;

export const hash = (algorithm: string, content: string | Uint8Array) =>
  createHash(algorithm).update(content).digest("hex");
const isLarge = (name: string) => /\.(safetensors|gguf)$/.test(name);

interface Seen {
  path: string;
  headers: IncomingHttpHeaders;
}
/** Returns true when it has answered in the server's place. */
type Interceptor = (request: Seen, response: ServerResponse) => boolean | undefined;

/** A Hub with one repository, which redirects large files to a second origin. The environment points at it. */
export async function startMockHub(files: Files) {
  const mock = {
    files,
    commit: COMMIT,
    requests: [] as Seen[],
    /** For a large file's header, and for the file itself. */
    peeks: [] as Seen[],
    storageRequests: [] as Seen[],
    intercept: undefined as Interceptor | undefined,
    interceptStorage: undefined as Interceptor | undefined,
    home: folderWith(),
  };
  const storage = await listen((request, response) => {
    const seen = { path: decodeURIComponent(request.url ?? ""), headers: request.headers };
    const isPeek = seen.headers.range === PEEK;
    (isPeek ? mock.peeks : mock.storageRequests).push(seen);
    if (!isPeek && mock.interceptStorage?.(seen, response)) return;
    const content = Buffer.from(mock.files[seen.path.slice(1)]);
    const [range, from = 0, last] = /bytes=(\d+)-(\d+)?/.exec(seen.headers.range ?? "") ?? [];
    response.writeHead(range ? 206 : 200).end(content.subarray(Number(from), last ? Number(last) + 1 : undefined));
  });
  const hub = await listen((request, response) => {
    const { pathname: path, searchParams } = new URL(request.url ?? "", "http://mock");
    mock.requests.push({ path, headers: request.headers });
    if (mock.intercept?.({ path, headers: request.headers }, response)) return;
    const names = Object.keys(mock.files);
    const [, call, revision, folder = "."] =
      new RegExp(`^/api/models/${REPO}/(revision|tree)/([^/]+)(?:/([^/]+))?$`).exec(path) ?? [];
    if (call === "revision") {
      if (!["main", "refs%2Fpr%2F1", mock.commit].includes(revision)) return refuse(response, 404, "RevisionNotFound");
      return response.end(JSON.stringify({ sha: mock.commit, siblings: names.map((rfilename) => ({ rfilename })) }));
    }
    if (call === "tree") {
      const from = Number(searchParams.get("cursor"));
      const own = names.filter((name) => dirname(name) === decodeURIComponent(folder));
      if (from + PAGE < own.length) response.setHeader("link", `<${hub.url}${path}?cursor=${from + PAGE}>; rel="next"`);
      return response.end(JSON.stringify(own.slice(from, from + PAGE).map((name) => describe(name, mock.files[name]))));
    }
    const name = decodeURIComponent(path).split(`/${REPO}/resolve/${mock.commit}/`)[1];
    if (!name) return refuse(response, 401, "RepoNotFound");
    if (isLarge(name)) return response.writeHead(302, { location: `${storage.url}/${name}` }).end();
    response.end(mock.files[name]);
  });
  useEmptyCache();
  const unset = ["HF_TOKEN", "HF_TOKEN_PATH", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_HUB_DOWNLOAD_TIMEOUT"];
  setEnv({
    ...Object.fromEntries(unset.map((name) => [name, undefined])),
    HF_ENDPOINT: hub.url,
    HF_HOME: mock.home,
    no_proxy: "*",
  });
  return Object.assign(mock, hub);
}

export function refuse(response: ServerResponse, status: number, code = "") {
  response.writeHead(status, { "x-error-code": code }).end();
  return true;
}

function describe(path: string, content: string | Uint8Array) {
  const lfs = isLarge(path) ? { oid: hash("sha256", content) } : undefined;
  return { type: "file", path, oid: hash("sha1", content), size: Buffer.byteLength(content), lfs };
}

async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop };
}
