// The page's address, and who may use it. The token is part of the path, because a browser would send a cookie to
// every port of this host, and a ticket's dev server is on one of them.

import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import type { IncomingMessage, Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { Failure, messageOf } from "../../lib/failure.ts";

export interface Address {
  port: number;
  token: string;
}

/** Below the ports that the system hands out, so that no dev server is given the page's while it is down. */
const USUAL_PORTS = Array.from({ length: 20 }, (_, i) => 7420 + i);

const fileIn = (state: string): string => join(state, "web-address");

export function urlOf({ port, token }: Address): string {
  return `http://127.0.0.1:${port}/${token}/`;
}

export function lastAddress(state: string): Address | undefined {
  const saved = existsSync(fileIn(state)) ? readFileSync(fileIn(state), "utf8") : "";
  const [, port, token] = /:(\d+)\/([\w-]{43})\//.exec(saved) ?? [];
  return token ? { port: Number(port), token } : undefined;
}

/** The last address is used again, so that an open page reconnects. Whatever else has its port may have seen its token. */
export async function listen(server: Server, state: string, asked?: number): Promise<Address> {
  const last = lastAddress(state);
  const ports = asked === undefined ? [...(last ? [last.port] : []), ...USUAL_PORTS] : [asked];
  let problem = "";
  for (const wanted of ports) {
    problem = await once(server.listen(wanted, "127.0.0.1"), "listening").then(() => "", messageOf);
    if (problem) continue;
    const { port } = server.address() as AddressInfo;
    const address = port === last?.port ? last : { port, token: randomBytes(32).toString("base64url") };
    writeFileAtomic.sync(fileIn(state), `${urlOf(address)}\n`, { mode: 0o600 });
    return address;
  }
  throw new Failure(`the page cannot have its port (${problem}); choose another with PORT=`);
}

/** Shows that one side knows the token, and does not give it away. page/link.js makes the same. */
export function proofOf(side: "page" | "server", nonce: string, { token }: Address): string {
  return createHash("sha256").update(`${side} ${nonce} ${token}`).digest("hex");
}

/** What follows the token, or nothing for a request that is refused. A socket must say where it is from. */
export function admit({ url = "", headers }: IncomingMessage, address: Address, isSocket: boolean) {
  const { port, token } = address;
  const [, given = "", path, query = ""] = /^\/([^/?]*)\/([^?]*)\??(.*)$/.exec(url) ?? [];
  const hash = (text: string): Buffer => createHash("sha256").update(text).digest();
  // A page that reconnects cannot know who has the port, so it asks for a proof, with its own in place of the token.
  const secret = path === "proof" ? proofOf("page", query, address) : token;
  const hasToken = timingSafeEqual(hash(given), hash(secret));
  const isOurHost = [`127.0.0.1:${port}`, `localhost:${port}`].includes(headers.host ?? "");
  const isOurOrigin = headers.origin === undefined ? !isSocket : headers.origin === `http://${headers.host}`;
  return hasToken && isOurHost && isOurOrigin ? { path, query } : undefined;
}
