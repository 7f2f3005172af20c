// The kit's own calls to a tracker. Node's fetch knows nothing of the host's proxy.

import type { Dispatcher } from "undici";
import { proxyFor } from "./proxy.ts";

const dispatchers = new Map<string, Dispatcher>();

export async function hostFetch(url: string | URL, init: RequestInit): Promise<Response> {
  const proxy = proxyFor(new URL(url));
  if (!proxy) return fetch(url, init);
  const undici = await import("undici");
  const uri = proxy.url.href;
  const dispatcher = dispatchers.get(uri) ?? new undici.ProxyAgent({ uri, token: proxy.authorization });
  dispatchers.set(uri, dispatcher);
  return (undici.fetch as typeof fetch)(url, { ...init, dispatcher } as RequestInit);
}
