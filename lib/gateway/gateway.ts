// A sandbox's only way out. It listens on no port of the host: the relay hands it each connection.

import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from "node:http";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import type { Config } from "../config/config.ts";
import { forward, pick, refuse } from "./forward.ts";
import { describe, isAllowed, REGISTRIES, type Target } from "./hosts.ts";
import type { ModelAccess } from "./models.ts";

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|host)$/;
const IDLE_MS = 15 * 60_000;

export class Gateway {
  /** The hosts that were asked for and not allowed. */
  readonly refused = new Set<string>();
  /** Set only while an agent's pass runs. Setup and gates have none. */
  models?: ModelAccess;
  private readonly allowed: string[];
  private readonly server: Server;

  constructor(config: Pick<Config, "AGENT_ALLOW_HOSTS">) {
    this.allowed = [...REGISTRIES, ...config.AGENT_ALLOW_HOSTS];
    this.server = createServer((req, res) => this.handle(req, res));
    this.server.keepAliveTimeout = 0;
    this.server.on("connect", (req, socket, head) => this.tunnel(req, socket, head));
  }

  serve(socket: Duplex): void {
    this.server.emit("connection", socket);
  }

  private handle(req: IncomingMessage, res: ServerResponse): void {
    if (req.url?.startsWith("/"))
      return this.models ? this.models.call(req, res) : refuse(res, 401, "only an agent's pass may call a model");
    const url = req.url?.startsWith("http://") && URL.canParse(req.url) ? new URL(req.url) : undefined;
    if (!url) return refuse(res, 400, "not a proxy request");
    const target = { host: url.hostname, port: Number(url.port || 80) };
    if (!this.admits(target)) return refuse(res, 403, `${describe(target)} is not in AGENT_ALLOW_HOSTS`);
    forward(
      req,
      res,
      request(url, { method: req.method, headers: pick(req.headers, (name) => !HOP_BY_HOP.test(name)) }),
    );
  }

  private tunnel(req: IncomingMessage, socket: Duplex, head: Buffer): void {
    const answer = (status: string): void =>
      void socket.end(`HTTP/1.1 ${status}\r\ncontent-length: 0\r\n\r\n`).resume();
    const [, host, port] = /^([\w.-]+|\[[\da-f:]+\]):(\d{1,5})$/.exec(req.url?.toLowerCase() ?? "") ?? [];
    if (!host || !this.admits({ host, port: Number(port) })) return answer("403 Not in AGENT_ALLOW_HOSTS");

    const upstream = connect({
      host: host.replace(/^\[|\]$/g, ""),
      port: Number(port),
      allowHalfOpen: true,
      noDelay: true,
      timeout: IDLE_MS,
    });
    let connected = false;
    upstream.on("timeout", () => upstream.destroy(new Error("idle")));
    upstream.on("error", () => (connected ? socket.destroy() : answer("502 Bad Gateway")));
    socket.on("close", () => upstream.destroy());
    upstream.on("connect", () => {
      connected = true;
      socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      upstream.write(head);
      socket.pipe(upstream).pipe(socket);
    });
  }

  private admits(target: Target): boolean {
    if (isAllowed([...this.allowed, ...(this.models?.hosts ?? [])], target)) return true;
    if (this.refused.size < 50) this.refused.add(describe(target).slice(0, 100));
    return false;
  }
}
