// A sandbox's only way out. It listens on no port of the host: the relay hands it each connection.

import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { createServer, type IncomingMessage, type RequestListener, type Server, type ServerResponse } from "node:http";
import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import { TLSSocket } from "node:tls";
import type { Config } from "../config/config.ts";
import { messageOf } from "../failure.ts";
import { forward, IDLE_MS, pick, refuse } from "./forward.ts";
import { bare, describe, isAllowed, isPrivate, REGISTRIES, spelled, targetOf } from "./hosts.ts";
import type { ModelAccess } from "./models.ts";
import { hostProxies, proxyFor } from "./proxy.ts";
import { authorizationFor, hostRegistries } from "./registries.ts";
import { type ToolSettings, toolSettings } from "./tools.ts";
import { dial, outgoing } from "./upstream.ts";

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|expect|host)$/;
/** All that goes along with a credential. Other headers can change a request's method or its path. */
const READ_HEADERS = /^(accept(-encoding)?|user-agent|range|if-.*|cache-control|npm-.*|pacote-.*)$/;
const PROXIED_LOOKUP_MS = 2000;

class NotAllowed extends Error {}

export class Gateway {
  /** What was asked for and not allowed. Each entry starts with what AGENT_ALLOW_HOSTS would need. */
  readonly refused = new Set<string>();
  /** Set only while an agent's pass runs. Setup and gates have none. */
  models?: ModelAccess;
  /** Set only for a sandbox that has a stack, and leads to that stack alone. */
  inService?: RequestListener;
  private readonly registries = hostRegistries();
  private readonly server: Server = this.newServer();

  constructor(
    private readonly config: Pick<Config, "AGENT_ALLOW_HOSTS">,
    private readonly resolve: (name: string) => Promise<LookupAddress[]> = (name) => lookup(name, { all: true }),
  ) {
    // A bad address is reported, and a password guarded, before anything runs.
    hostProxies();
    this.server.on("connect", (req, socket, head) => void this.tunnel(req, socket, head));
  }

  serve(socket: Duplex): void {
    this.server.emit("connection", socket);
  }

  /** `folder` is where the sandbox will keep the files. */
  toolSettings(folder: string): Promise<ToolSettings> {
    return toolSettings(this.registries, folder);
  }

  /** With an origin, it serves the inside of a tunnel to that registry. */
  private newServer(origin?: string): Server {
    return createServer({ keepAliveTimeout: 0 }, (req, res) => {
      const isPath = req.url?.startsWith("/");
      if (req.url === "/in-service" && !origin && this.inService) return this.inService(req, res);
      if (isPath && !origin)
        return this.models ? this.models.call(req, res) : refuse(res, 401, "only an agent's pass may call a model");
      const address = `${origin ?? ""}${req.url}`;
      // TRACE would echo the proxy's password.
      if (!(origin ? isPath : address.startsWith("http://")) || !URL.canParse(address) || req.method === "TRACE")
        return refuse(res, 400, "not a proxy request");
      const url = new URL(address);
      this.pass(req, res, url).catch((error) =>
        error instanceof NotAllowed
          ? refuse(res, 403, error.message)
          : refuse(res, 502, `cannot reach ${url.host}: ${messageOf(error)}`),
      );
    });
  }

  private async pass(req: IncomingMessage, res: ServerResponse, url: URL): Promise<void> {
    const addresses = await this.admit(url);
    const authorization = authorizationFor(this.registries.logins, req.method, url);
    const headers = authorization
      ? { ...pick(req.headers, (name) => READ_HEADERS.test(name)), authorization }
      : pick(req.headers, (name) => !HOP_BY_HOP.test(name));
    const upstream = await outgoing(url, { method: req.method, headers }, addresses);
    forward(req, res, upstream, Boolean(authorization));
    if (req.socket.destroyed) upstream.destroy();
  }

  private async tunnel(req: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const gone = new AbortController();
    socket.on("error", () => {}).on("close", () => gone.abort());
    socket.unshift(head);
    const established = (): boolean => socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    try {
      const address = `${req.url?.endsWith(":80") ? "http" : "https"}://${req.url}`;
      if (!/^([\w-]+(\.[\w-]+)*|\[[\da-f:.]+\]):[1-9]\d*$/i.test(req.url ?? "") || !URL.canParse(address))
        throw new NotAllowed("a tunnel needs a host and a port");
      const url = new URL(address);
      const registry = this.registries.logins.find(
        (login) => login.authorization && isAllowed(only([login.url]), targetOf(url)),
      );
      if (registry) {
        const { protocol, hostname, origin } = registry.url;
        const secureContext = protocol === "https:" && (await (await import("./authority.ts")).contextFor(hostname));
        gone.signal.throwIfAborted();
        established();
        const inner = secureContext ? new TLSSocket(socket, { isServer: true, secureContext }) : socket;
        this.newServer(origin).emit("connection", inner);
        return;
      }
      const upstream = await dial(url, await this.admit(url), gone.signal);
      upstream.setTimeout(IDLE_MS, () => socket.destroy()).on("error", () => socket.destroy());
      established();
      socket.pipe(upstream).pipe(socket);
    } catch (error) {
      const status = error instanceof NotAllowed ? "403 Not in AGENT_ALLOW_HOSTS" : "502 Bad Gateway";
      socket.end(`HTTP/1.1 ${status}\r\nconnection: close\r\n\r\nNightcrew: ${messageOf(error)}\n`).resume();
    }
  }

  /** The addresses that may be connected to. None means that the user named the host, wherever it leads. */
  private async admit(url: URL): Promise<LookupAddress[]> {
    const { host, port } = targetOf(url);
    const listed = this.config.AGENT_ALLOW_HOSTS;
    const own = only(this.registries.logins.map((login) => login.url));
    if (!isAllowed([...REGISTRIES, ...listed, ...own, ...(this.models?.hosts ?? [])], { host, port }))
      throw this.refusal(describe({ host, port }));
    const named = [...own, ...only(this.models?.endpoints ?? [])];
    if (isIP(bare(host)) || host === "localhost" || isAllowed(named, { host, port })) return [];

    // A proxy looks the name up for itself, and may know names that this machine does not.
    const isProxied = Boolean(proxyFor(url));
    const found = await (isProxied
      ? Promise.race([this.resolve(host).catch(() => []), delay(PROXIED_LOOKUP_MS, [], { ref: false })])
      : this.resolve(host));
    const barred = found.filter(
      ({ address }) => isPrivate(address) && !isAllowed(listed, { host: spelled(address), port }),
    );
    const usable = found.filter((address) => !barred.includes(address));
    if (barred[0] && (isProxied || usable.length === 0))
      throw this.refusal(`${describe({ host: spelled(barred[0].address), port })} (the private address of ${host})`);
    return usable;
  }

  private refusal(what: string): NotAllowed {
    if (this.refused.size < 50) this.refused.add(what.slice(0, 200));
    return new NotAllowed(`${what} is not in AGENT_ALLOW_HOSTS`);
  }
}

/** Patterns for these hosts, each at its own port alone. */
function only(urls: URL[]): string[] {
  return urls.map(targetOf).map(({ host, port }) => `${host}:${port}`);
}
