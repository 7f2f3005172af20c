// One pass's access to models. The agent holds a token that is good for this pass alone, and the key stays here.

import { randomBytes } from "node:crypto";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import type { Env } from "../shell.ts";
import { forward, pick, refuse } from "./forward.ts";
import type { Route } from "./providers.ts";

const USUAL_HEADERS = /^(accept|content-type|content-length|content-encoding|user-agent|x-app|x-stainless-.*)$/;

export class ModelAccess {
  /** How the provider failed on the latest call, if it did. A pass that ends so is not the ticket's fault. */
  trouble?: { route: Route; status: number };
  private readonly token = `nightcrew-${randomBytes(24).toString("hex")}`;

  constructor(private readonly routes: Route[]) {}

  env(gatewayUrl: string): Env {
    return Object.assign({}, ...this.routes.map((route) => route.env(`${gatewayUrl}/${route.provider}`, this.token)));
  }

  call(req: IncomingMessage, res: ServerResponse): void {
    const offered = [req.headers["x-api-key"], req.headers.authorization?.replace(/^Bearer /i, "")];
    if (!offered.includes(this.token)) return refuse(res, 401, "this is not the token of the current pass");
    const [, provider, path = "", query = ""] = /^\/(\w+)([^?]*)(\?[\w=&.-]*)?$/.exec(req.url ?? "") ?? [];
    const route = this.routes.find((candidate) => candidate.provider === provider);
    if (!route?.paths.test(path) || req.method !== "POST")
      return refuse(res, 404, "the gateway forwards only model calls");

    const url = route.upstream.href.replace(/\/$/, "") + path + query;
    const headers = {
      ...pick(req.headers, (name) => USUAL_HEADERS.test(name) || route.headers.test(name)),
      ...route.auth,
    };
    const upstream = (url.startsWith("https:") ? https : http).request(url, { method: "POST", headers });
    const note = (status: number): void => {
      this.trouble = [401, 402, 403, 408, 429].includes(status) || status >= 500 ? { route, status } : undefined;
    };
    upstream.on("response", ({ statusCode = 502 }) => note(statusCode)).on("error", () => res.destroyed || note(502));
    forward(req, res, upstream);
  }
}
