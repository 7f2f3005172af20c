// Credentials of the host's proxy and registries. Each is guarded from the moment that it is read.

import { unescape as decoded } from "node:querystring";
import { guard } from "../config/secrets.ts";
import { Fatal } from "../failure.ts";

export interface Login {
  /** Holds no user name or password. */
  url: URL;
  authorization?: string;
}

export function basic(user: string, password: string): string {
  const encoded = Buffer.from(`${user}:${password}`).toString("base64");
  // Some registries take a token as the user name.
  guard(password || user);
  guard(encoded);
  return `Basic ${encoded}`;
}

/** The error names the setting and not its value, which may hold a password. */
export function splitLogin(address: string, setting: string): Login {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address))
    throw new Fatal(`${setting} must be an http:// or https:// address, with any password percent-encoded`);
  const url = new URL(address);
  const { username, password } = url;
  guard(password);
  [url.username, url.password] = ["", ""];
  return { url, authorization: username || password ? basic(decoded(username), decoded(password)) : undefined };
}
