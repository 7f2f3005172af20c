// The page's address, and who may use it. The token is part of the path, because a browser would send a cookie to
// every port of this host, and a ticket's dev server is on one of them. A reload shows the path to whatever has the
// port, so a token ends with its server. An open page has the key in its memory, and works out the next one from that.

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
  /** Kept from one start to the next, and never part of a request. */
  key: string;
  /** New at each start, and no secret. With the key, it gives the token. */
  salt: string;
}

/** Below the ports that the system hands out, so that no dev server is given the page's while it is down. */
const USUAL_PORTS = Array.from({ length: 20 }, (_, i) => 7420 + i);

const fileIn = (state: string): string => join(state, "web-address");

export function urlOf({ port, token }: Pick<Address, "port" | "token">): string {
  return `http://127.0.0.1:${port}/${token}/`;
}

export function lastAddress(state: string): { port: number; token: string; key?: string } | undefined {
  const saved = existsSync(fileIn(state)) ? readFileSync(fileIn(state), "utf8") : "";
  const [, port, token, key] = /:(\d+)\/([\w-]+)\/\s*(\w{64})?/.exec(saved) ?? [];
  return token ? { port: Number(port), token, key } : undefined;
}

/** The last port and key are used again, so that an open page reconnects. On another port, a stranger could relay to us. */
export async function listen(server: Server, state: string, asked?: number): Promise<Address> {
  const last = lastAddress(state);
  const ports = asked === undefined ? [...(last ? [last.port] : []), ...USUAL_PORTS] : [asked];
  let problem = "";
  for (const wanted of ports) {
    problem = await once(server.listen(wanted, "127.0.0.1"), "listening").then(() => "", messageOf);
    if (problem) continue;
    const { port } = server.address() as AddressInfo;
    const key = (port === last?.port && last.key) || randomBytes(32).toString("hex");
    const salt = randomBytes(16).toString("hex");
    const address = { port, key, salt, token: derive(key, "token", salt) };
    writeFileAtomic.sync(fileIn(state), `${urlOf(address)}\n${key}\n`, { mode: 0o600 });
    return address;
  }
  throw new Failure(`the page cannot have its port (${problem}); choose another with PORT=`);
}

/** Only one who knows the key can make it, and it does not give the key away. page/link.js makes the same. */
function derive(key: string, purpose: "token" | "page" | "server", text: string): string {
  return createHash("sha256").update(`${purpose} ${text} ${key}`).digest("hex").slice(0, 40);
}

/** The answer to a page that reconnects. A stranger may ask the same question again, so it holds no token. */
export function proofFor(nonce: string, { key, salt }: Address): string {
  return `${salt} ${derive(key, "server", `${nonce} ${salt}`)}`;
}

/** What follows the token, or nothing for a request that is refused. A socket must say where it is from. */
export function admit({ url = "", headers }: IncomingMessage, address: Address, isSocket: boolean) {
  const { port, token } = address;
  const [, given = "", path, query = ""] = /^\/([^/?]*)\/([^?]*)\??(.*)$/.exec(url) ?? [];
  const hash = (text: string): Buffer => createHash("sha256").update(text).digest();
  // A page that reconnects cannot know who has the port, so it asks for a proof, with its own in place of the token.
  const secret = path === "proof" ? derive(address.key, "page", query) : token;
  const hasToken = timingSafeEqual(hash(given), hash(secret));
  const isOurHost = [`127.0.0.1:${port}`, `localhost:${port}`].includes(headers.host ?? "");
  const isOurOrigin = headers.origin === undefined ? !isSocket : headers.origin === `http://${headers.host}`;
  return hasToken && isOurHost && isOurOrigin ? { path, query } : undefined;
}
