// Servers on loopback for the gateway's tests, and a client that speaks to a gateway as a sandbox's tools do.

import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import http, { type IncomingMessage, type RequestListener, type RequestOptions } from "node:http";
import net, { type AddressInfo, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { TLSSocket } from "node:tls";
import type { Gateway } from "../../lib/gateway/gateway.ts";

type Scope = Pick<TestContext, "after">;

/** A second copy of the module is a second authority, which stands for a company's own. */
const authority: typeof import("../../lib/gateway/authority.ts") = await import(
  `${new URL("../../lib/gateway/authority.ts", import.meta.url)}?company`
);
export const company = { ...authority, certificate: await authority.certificate };

/** For one test: an empty home, and only these variables and one that trusts the company. Returns the home. */
export function host(t: Scope, env: Record<string, string> = {}, files: Record<string, string> = {}): string {
  const [before, home] = [process.env, mkdtempSync(join(tmpdir(), "nightcrew-test-"))];
  for (const [name, content] of Object.entries({ "company.pem": company.certificate, ...files }))
    writeFileSync(join(home, name), content);
  const reset = (values: NodeJS.ProcessEnv): void => {
    for (const name of Object.keys(before)) delete before[name];
    Object.assign(before, values);
  };
  const saved = { ...before };
  reset({ HOME: home, TMPDIR: tmpdir(), SSL_CERT_FILE: join(home, "company.pem"), ...env });
  t.after(() => {
    reset(saved);
    rmSync(home, { recursive: true });
  });
  return home;
}

export interface Listener {
  port: number;
  sockets: Socket[];
  /** Resolves once every connection so far has closed. */
  drained(): Promise<unknown>;
}

export async function listen(t: Scope, serve: (socket: Socket) => void): Promise<Listener> {
  const sockets: Socket[] = [];
  const closings: Promise<unknown>[] = [];
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    sockets.push(socket.on("error", () => {}));
    closings.push(new Promise((resolve) => socket.on("close", resolve)));
    serve(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { port: (server.address() as AddressInfo).port, sockets, drained: () => Promise.all(closings) };
}

/** With a name, it speaks https under that name, signed by the company. */
export async function site(
  t: Scope,
  answer: RequestListener = (_req, res) => res.end("hello"),
  name?: string,
): Promise<Listener & { seen: IncomingMessage[] }> {
  const seen: IncomingMessage[] = [];
  const server = http.createServer(answer).prependListener("request", (req) => seen.push(req));
  const secureContext = name ? await company.contextFor(name) : undefined;
  const listener = await listen(t, (socket) =>
    server.emit("connection", secureContext ? new TLSSocket(socket, { isServer: true, secureContext }) : socket),
  );
  return { ...listener, seen };
}

/** A proxy that wants a login, answers plain requests itself, and leads every tunnel to one port on loopback. */
export async function proxy(t: Scope, login: string, port: number): Promise<Listener & { seen: string[] }> {
  const seen: string[] = [];
  const admits = (req: IncomingMessage): boolean => {
    seen.push(`${req.method} ${req.url}`);
    return req.headers["proxy-authorization"] === `Basic ${btoa(login)}`;
  };
  const server = http.createServer((req, res) =>
    admits(req) ? res.end("proxied") : res.writeHead(407).end(JSON.stringify(req.headers)),
  );
  server.on("connect", (req, socket) => {
    if (!admits(req)) return void socket.end(`HTTP/1.1 403 No\r\n\r\n${JSON.stringify(req.headers)}`);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    const upstream = net.connect(port, "127.0.0.1").on("error", () => socket.destroy());
    socket.on("close", () => upstream.destroy());
    socket.pipe(upstream).pipe(socket);
  });
  return { ...(await listen(t, (socket) => server.emit("connection", socket))), seen };
}

export interface Answer {
  status?: number;
  headers: IncomingMessage["headers"];
  body: string;
}

export async function ask(options: RequestOptions, body?: string): Promise<Answer> {
  const [answer] = await once(http.request(options).end(body), "response");
  return { status: answer.statusCode, headers: answer.headers, body: await text(answer) };
}

export interface Client extends Listener {
  at: RequestOptions;
  ask(path: string, options?: RequestOptions, body?: string): Promise<Answer>;
  tunnel(target: string): Promise<{ status?: number; socket: Duplex }>;
  /** Sends bytes, closes its half of the connection, and returns all that comes back. */
  raw(bytes: string): Promise<string>;
}

/** Each connection is a pair of sockets, and the gateway is handed the far one. */
export async function clientOf(t: Scope, gateway: Gateway): Promise<Client> {
  const listener = await listen(t, (socket) => gateway.serve(socket));
  const at = { host: "127.0.0.1", port: listener.port, agent: false };
  return {
    ...listener,
    at,
    ask: (path, options, body) => ask({ ...at, path, ...options }, body),
    async tunnel(path) {
      const [answer, socket] = await once(http.request({ ...at, method: "CONNECT", path }).end(), "connect");
      return { status: answer.statusCode, socket: socket.on("error", () => {}) };
    },
    raw: (bytes) => text(net.connect(listener.port, "127.0.0.1").end(bytes)),
  };
}

/** Stands in for DNS, so that every name leads to the test's own listeners. */
export const toLoopback = async (): Promise<{ address: string; family: number }[]> => [
  { address: "127.0.0.1", family: 4 },
];
