// The gateway's own connections to the outside: through the host's proxy where there is one, and otherwise direct.

import type { LookupAddress } from "node:dns";
import { EventEmitter, once } from "node:events";
import http, { type Agent, type ClientRequest, type RequestOptions } from "node:http";
import https from "node:https";
import { connect, type LookupFunction, type Socket } from "node:net";
import { bare, targetOf } from "./hosts.ts";
import type { Login } from "./login.ts";
import { proxyFor } from "./proxy.ts";
import { hostTrust } from "./trust.ts";

const PROXY_TIMEOUT_MS = 30_000;
const agents = new Map<string, Promise<Agent>>();

/** Makes a connection use the addresses that were checked, since a second lookup could give others. */
function pinned(addresses: LookupAddress[] = []): LookupFunction | undefined {
  const [first] = addresses;
  return first && ((_host, { all }, done) => setImmediate(done, null, all ? addresses : first.address, first.family));
}

function proxyOptions({ url, authorization }: Login): object {
  return {
    headers: authorization ? { "Proxy-Authorization": authorization } : {},
    secureContext: url.protocol === "https:" ? hostTrust() : undefined,
    timeout: PROXY_TIMEOUT_MS,
  };
}

async function newAgent(protocol: string, proxy: Login): Promise<Agent> {
  const options = { ...proxyOptions(proxy), keepAlive: true };
  if (protocol === "http:") return new (await import("http-proxy-agent")).HttpProxyAgent(proxy.url, options);
  return new (await import("https-proxy-agent")).HttpsProxyAgent(proxy.url, options);
}

/** The library would pass a proxy's refusal off as the answer of the server behind it. */
function onProxyRefusal(request: EventEmitter, refused: (error: Error) => void): void {
  request.once("proxyConnect", ({ statusCode = 200 }) => {
    if (statusCode !== 200) refused(new Error(`the host's proxy answered ${statusCode}`));
  });
}

export async function outgoing(url: URL, options: RequestOptions, addresses?: LookupAddress[]): Promise<ClientRequest> {
  const proxy = proxyFor(url);
  const key = JSON.stringify([url.protocol, proxy]);
  if (proxy && !agents.has(key)) agents.set(key, newAgent(url.protocol, proxy));
  const all = { ...options, agent: await agents.get(key), lookup: pinned(addresses) };
  const secure = url.protocol === "https:" && { ...all, secureContext: hostTrust() };
  const request = secure ? https.request(url, secure) : http.request(url, all);
  onProxyRefusal(request, (error) => request.destroy(error));
  return request;
}

/** A bare connection, for a tunnel. */
export async function dial(url: URL, addresses: LookupAddress[], signal: AbortSignal): Promise<Socket> {
  const target = { host: bare(url.hostname), port: targetOf(url).port };
  const options = { allowHalfOpen: true, noDelay: true, signal };
  const proxy = proxyFor(url);
  if (!proxy) {
    const socket = connect({ ...target, ...options, lookup: pinned(addresses) });
    await once(socket, "connect");
    return socket;
  }
  const { HttpsProxyAgent } = await import("https-proxy-agent");
  const agent = new HttpsProxyAgent(proxy.url, { ...proxyOptions(proxy), ...options });
  return new Promise((resolve, reject) => {
    const events = new EventEmitter();
    onProxyRefusal(events, reject);
    agent.connect(events as ClientRequest, { ...target, secureEndpoint: false }).then(resolve, reject);
  });
}
