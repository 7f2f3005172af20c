// One pass's access to models. The agent holds a token that is good for this pass alone, and the keys stay here.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { ClientRequest, IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import pLimit from "p-limit";
import { redact } from "../config/secrets.ts";
import { messageOf } from "../failure.ts";
import type { Env } from "../shell.ts";
import { IDLE_MS, pick, refuse } from "./forward.ts";
import { Meter, type Metered } from "./meter.ts";
import type { Route } from "./providers.ts";
import { type Trouble, troubleInReply, troubleOf } from "./trouble.ts";
import { outgoing } from "./upstream.ts";
import { parseJson } from "./wires.ts";

/** All that one pass may reach. */
export interface Access {
  routes: Route[];
  /** A subscription's token goes to the vendor's own CLI, which may then reach the vendor's hosts. */
  subscription?: { account: string; token: string; hosts: string[] };
}

export interface Watcher {
  /** Why no more may be spent, once that is so. */
  refusal(): string | undefined;
  /** `isWhole`: the reply came to its end with no error, so the provider is well. */
  served(account: string, call: Metered, isWhole: boolean): void;
  failed(account: string, trouble: Trouble): void;
}

const USUAL_HEADERS = /^(accept|content-type|user-agent|x-app|x-stainless-.*)$/;
const ANSWER_HEADERS =
  /^(content-type|retry-after.*|x-should-retry|(x-)?request-id|.*ratelimit.*|x-codex-.*|openai-model)$/;
const MAX_REQUEST_BYTES = 64 * 1024 * 1024;
const MAX_ERROR_BYTES = 1024 * 1024;
/** A call's cost is known only when it ends, so this bounds how far a pass can run past a cap. */
const MAX_CALLS_AT_ONCE = 4;

export class ModelAccess {
  /** The hosts that the gateway's proxy also lets through during this pass. */
  readonly hosts: string[];
  readonly endpoints: URL[];
  private readonly token: string;
  private readonly slots = pLimit(MAX_CALLS_AT_ONCE);
  private readonly calls = new Set<Promise<void>>();
  private readonly closing = new AbortController();

  constructor(
    private readonly access: Access,
    private readonly watcher: Watcher,
  ) {
    this.hosts = access.subscription?.hosts ?? [];
    this.endpoints = access.routes.map(({ upstream }) => upstream);
    this.token = access.subscription?.token ?? `nightcrew-${randomBytes(24).toString("hex")}`;
  }

  env(gatewayUrl: string): Env {
    const { routes, subscription } = this.access;
    const routed = routes.map((route) => route.env(`${gatewayUrl}/${route.provider}`, this.token));
    return Object.assign({}, ...routed, subscription && { [subscription.account]: subscription.token });
  }

  call(req: IncomingMessage, res: ServerResponse): void {
    const offered = [
      req.headers["x-api-key"],
      req.headers["x-goog-api-key"],
      req.headers.authorization?.replace(/^Bearer /i, ""),
    ];
    if (!offered.includes(this.token)) return refuse(res, 401, "this is not the token of the current pass");
    const [, provider, path = "", query = ""] = /^\/(\w+)([^?]*)(\?[\w=&.-]*)?$/.exec(req.url ?? "") ?? [];
    const route = this.access.routes.find((candidate) => candidate.provider === provider);
    if (!route?.wire.paths.test(path) || req.method !== "POST")
      return refuse(res, 404, "the gateway forwards only model calls");

    const call = this.slots(() => this.forward(req, res, route, path, query))
      .catch(() => void res.destroy())
      .finally(() => this.calls.delete(call));
    this.calls.add(call);
  }

  /** Ends the calls that are still under way, and returns once each has been counted. */
  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all(this.calls);
  }

  private async forward(
    req: IncomingMessage,
    res: ServerResponse,
    route: Route,
    path: string,
    query: string,
  ): Promise<void> {
    const hangUp = new AbortController();
    const stop = (): void => {
      hangUp.abort();
      if (!req.complete) req.destroy();
    };
    this.closing.signal.throwIfAborted();
    this.closing.signal.addEventListener("abort", stop, { signal: hangUp.signal });
    res.once("close", stop);

    let body = await readUpTo(req, MAX_REQUEST_BYTES);
    const asked = body && parseJson(body.toString());
    if (!body || !asked) return refuse(res, body ? 400 : 413, "a model call must be JSON of at most 64 MB");
    // 403, because clients retry a 429.
    const refusal = this.watcher.refusal() ?? (asked.background ? "a background call cannot be metered" : undefined);
    if (refusal) return refuse(res, 403, refusal);
    if (path === "/chat/completions" && asked.stream && !asked.stream_options?.include_usage) {
      body = Buffer.from(
        JSON.stringify({ ...asked, stream_options: { ...asked.stream_options, include_usage: true } }),
      );
    }

    const model = /\/models\/(.*):/.exec(path)?.[1] ?? String(asked.model).slice(0, 200);
    const url = new URL(route.address?.(path, model) ?? route.upstream.href.replace(/\/$/, "") + path + query);
    const passed = pick(req.headers, (name) => USUAL_HEADERS.test(name) || route.wire.headers.test(name));
    const headers = { ...passed, ...route.headers, "content-length": body.length, "accept-encoding": "identity" };

    let upstream: ClientRequest | undefined;
    let meter: Meter | undefined;
    let lost: string | undefined;
    let hasEnded = false;
    try {
      upstream = await outgoing(url, { method: "POST", headers, signal: hangUp.signal, timeout: IDLE_MS });
      upstream
        .on("error", () => {})
        .on("timeout", () => upstream?.destroy(new Error("no answer for 15 minutes")))
        .end(body);
      const [answer] = (await once(upstream, "response", { signal: hangUp.signal })) as [IncomingMessage];
      const status = answer.statusCode ?? 502;
      if (status === 407) throw new Error("the host's proxy answered 407");
      res.writeHead(
        status,
        pick(answer.headers, (name) => ANSWER_HEADERS.test(name)),
      );
      if (status >= 300) return await this.passError(answer, res, route, path);
      const counting = new Meter(
        route.wire,
        /event-stream/.test(answer.headers["content-type"] ?? ""),
        model,
        body.length,
      );
      meter = counting;
      res.flushHeaders();
      answer.once(
        "error",
        (error) => (lost ??= hangUp.signal.aborted ? undefined : `the reply was cut off: ${error.message}`),
      );
      await pipeline(
        answer.on("data", (chunk) => counting.write(chunk)),
        res,
      );
      hasEnded = true;
    } catch (error) {
      if (!hangUp.signal.aborted) lost ??= `cannot reach ${url.host}: ${messageOf(error)}`;
      // The provider bills a call that it has been sent, whether or not anyone waits for the reply.
      else if (upstream?.writableFinished && !res.headersSent) meter = new Meter(route.wire, true, model, body.length);
      upstream?.destroy();
      if (res.headersSent || !lost) res.destroy();
      else refuse(res, 502, lost);
    }
    const metered = meter?.end();
    if (isFree(path)) return;
    const admitted = meter?.error && troubleInReply(meter.error);
    // A call that the provider says it failed, and gives no count for, is not billed.
    if (metered && !(admitted && !meter?.hasInput))
      this.watcher.served(route.account, metered, !admitted && (hasEnded || !metered.estimated));
    const trouble = meter?.error ? admitted : lost && { kind: "outage", status: 502, message: lost };
    if (trouble) this.watcher.failed(route.account, trouble);
  }

  /** Some endpoints quote the key that they were sent. */
  private async passError(answer: IncomingMessage, res: ServerResponse, route: Route, path: string): Promise<void> {
    const text = redact(String((await readUpTo(answer, MAX_ERROR_BYTES)) ?? ""));
    res.end(text);
    const trouble = troubleOf(answer.statusCode ?? 502, answer.headers, parseJson(text));
    if (trouble && !isFree(path)) this.watcher.failed(route.account, trouble);
  }
}

/** Counting tokens costs nothing, and many endpoints lack it. */
function isFree(path: string): boolean {
  return /count_?tokens$/i.test(path);
}

async function readUpTo(stream: IncomingMessage, limit: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    if (bytes <= limit) chunks.push(chunk);
  }
  return bytes <= limit ? Buffer.concat(chunks) : undefined;
}
