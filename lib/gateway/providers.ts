// The model providers that the gateway can call for an agent.

import { secret } from "../config/secrets.ts";
import { Fatal } from "../failure.ts";
import type { Env } from "../shell.ts";

/** A provider with its credential: all that the gateway needs in order to forward a call. */
export interface Route {
  provider: string;
  upstream: URL;
  /** The only paths that are forwarded. The rest of an API can make keys, read files and start batches. */
  paths: RegExp;
  /** Request headers that pass, beside the usual ones. */
  headers: RegExp;
  auth: Env;
  /** The variable that holds the credential, for messages. */
  billed: string;
  /** What an agent needs in order to find the route. */
  env(url: string, token: string): Env;
}

export function routeFor(provider: string): Route | undefined {
  if (provider !== "anthropic") throw new Fatal(`unknown provider "${provider}"; the gateway knows anthropic`);
  const [bearer, key] = [secret("ANTHROPIC_AUTH_TOKEN"), secret("ANTHROPIC_API_KEY")];
  if (!bearer && !key) return undefined;
  const base = secret("ANTHROPIC_BASE_URL") ?? "https://api.anthropic.com";
  if (!/^https?:\/\//.test(base) || !URL.canParse(base))
    throw new Fatal("ANTHROPIC_BASE_URL must be an http or https address");
  return {
    provider,
    upstream: new URL(base),
    paths: /^\/v1\/messages(\/count_tokens)?$/,
    headers: /^anthropic-(version|beta)$/,
    auth: bearer ? { authorization: `Bearer ${bearer}` } : { "x-api-key": key ?? "" },
    billed: bearer ? "ANTHROPIC_AUTH_TOKEN" : "ANTHROPIC_API_KEY",
    env: (url, token) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: token }),
  };
}
