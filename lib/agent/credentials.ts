// Which of the gateway's routes a runtime gets.

import { SECRETS_FILE } from "../config/secrets.ts";
import { Fatal } from "../failure.ts";
import { type Route, routeFor } from "../gateway/providers.ts";
import { type Adapter, companionOf } from "./adapter.ts";

/** An adapter that names no provider gets a route for each key that is set, and may need none. */
export async function routesFor(adapter: Adapter): Promise<Route[]> {
  const { provider = adapter.provider } = await companionOf(adapter);
  if (provider === "none") return [];
  const route = routeFor(provider ?? "anthropic");
  if (provider && !route)
    throw new Fatal(`${adapter.name} needs ANTHROPIC_API_KEY; export it, or put it in ${SECRETS_FILE}`);
  return route ? [route] : [];
}
