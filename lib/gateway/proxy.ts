// The host's own proxy, from the usual variables. Its address and its password stay on the host.

import { secret } from "../config/secrets.ts";
import { bare, isInRanges, isLoopback, targetOf } from "./hosts.ts";
import { type Login, splitLogin } from "./login.ts";

function variable(name: string): string | undefined {
  return secret(name.toLowerCase()) ?? secret(name);
}

/** Throws if a variable holds no usable address. */
export function hostProxies(): Record<string, Login | undefined> {
  const read = (name: string): Login | undefined => {
    const typed = variable(name);
    return typed ? splitLogin(typed.includes("://") ? typed : `http://${typed}`, name) : undefined;
  };
  return { "http:": read("HTTP_PROXY"), "https:": read("HTTPS_PROXY") };
}

export function proxyFor(url: URL): Login | undefined {
  const proxy = hostProxies()[url.protocol];
  return proxy && !isLoopback(url.hostname) && !isExempt(url) ? proxy : undefined;
}

/** NO_PROXY as curl and Go read it: a name covers the names under it, and a range covers its addresses. */
function isExempt(url: URL): boolean {
  const { host, port } = targetOf(url);
  const entries =
    variable("NO_PROXY")
      ?.toLowerCase()
      .split(/[\s,]+/) ?? [];
  const covers = (entry: string): boolean =>
    [bare(host), host, `${host}:${port}`].some((name) => `.${name}`.endsWith(entry.replace(/^(\*?\.)?/, ".")));
  return entries.includes("*") || entries.filter(Boolean).some(covers) || isInRanges(entries, host);
}
