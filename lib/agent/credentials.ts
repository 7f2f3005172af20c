// Who pays for a runtime's passes: a subscription, or an API key that stays in the gateway.

import { SECRETS_FILE, secret } from "../config/secrets.ts";
import { Fatal } from "../failure.ts";
import type { Access } from "../gateway/models.ts";
import { addressIn, PROVIDERS, type Route, routeFor } from "../gateway/providers.ts";
import type { Agent } from "./adapter.ts";
import { type Companion, companionOf } from "./companion.ts";

/** An adapter that names no provider gets a route for each that is set, and may need none. */
export async function accessFor({ adapter, model }: Agent): Promise<Access> {
  const companion = await companionOf(adapter);
  const provider =
    (typeof companion.provider === "function" ? companion.provider(model) : companion.provider) ?? adapter.provider;
  if (provider === "none") return { routes: [] };
  if (!provider) return { routes: Object.keys(PROVIDERS).flatMap((name) => routeFor(name) ?? []) };

  const route = routeFor(provider);
  const access = subscriptionAccess(companion, route) ?? (route && { routes: [route] });
  if (access) return access;
  const ways = [
    companion.subscription && `${companion.subscription.variable} (${companion.subscription.how})`,
    PROVIDERS[provider]?.needs,
  ];
  const refused = companion.refusedLogin ? `. ${companion.refusedLogin}` : "";
  throw new Fatal(
    `${adapter.name} needs ${ways.filter(Boolean).join(" or ")}; export it, or put it in ${SECRETS_FILE}${refused}`,
  );
}

/** A subscription wins over a key, which may only have been inherited. It is never sent to somebody else's endpoint. */
function subscriptionAccess({ subscription }: Companion, route: Route | undefined): Access | undefined {
  const token = subscription && secret(subscription.variable);
  if (!subscription || !token) return undefined;
  const { variable: account, hosts, relay } = subscription;
  const ownEndpoint = route && PROVIDERS[route.provider]?.endpoints.some(addressIn);
  const isRelayed = ownEndpoint && relay?.accepts(route);
  if (ownEndpoint && !isRelayed) return undefined;
  const problem = subscription.problem?.(token);
  if (problem) throw new Fatal(`${account} cannot be used: ${problem}`);
  // Through an endpoint that the user named, the CLI's own token passes unchanged.
  const routes =
    isRelayed && relay ? [{ ...route, account, headers: { authorization: `Bearer ${token}` }, env: relay.env }] : [];
  return { routes, subscription: { account, token, hosts } };
}

export function accountsOf({ routes, subscription }: Access): string[] {
  return subscription ? [subscription.account] : routes.map(({ account }) => account);
}

export function isMetered({ routes, subscription }: Access): boolean {
  return !subscription && routes.length > 0;
}

/** The rest of a sentence that starts with the runtime's name. */
export function describeBilling({ routes, subscription }: Access): string {
  if (subscription)
    return `is billed to your subscription (${subscription.account})${routes.map(({ upstream }) => ` through ${upstream.host}`).join("")}`;
  const each = routes.map(({ provider, account, upstream }) =>
    PROVIDERS[provider]?.endpoints.includes(account)
      ? `calls ${upstream.host} with no key`
      : `is billed to ${account} at ${upstream.host}`,
  );
  return each.join(" and ") || "gets no model key";
}
