// The model providers, from the same variables on the host that their own CLIs read.

import { guard, secret } from "../config/secrets.ts";
import { Fatal } from "../failure.ts";
import type { Env } from "../shell.ts";
import { WIRES, type Wire } from "./wires.ts";

/** A provider with its credential: all that the gateway needs in order to forward a call. */
export interface Route {
  provider: string;
  wire: Wire;
  /** The variable that holds the credential, or the address where there is none. Limits are kept by this name. */
  account: string;
  upstream: URL;
  /** The address of a call, where it is not `upstream` followed by the path. */
  address?(path: string, model: string): string;
  headers: Env;
  /** What an agent needs in order to find the route. */
  env(url: string, token: string): Env;
}

type Found = (Omit<Route, "provider" | "env"> & Partial<Route>) | undefined;

interface Provider {
  /** What to set, for when none of it is. */
  needs: string;
  /** The variables that name an endpoint of the user's own. */
  endpoints: string[];
  route(): Found;
}

type Auth = Record<string, (key: string) => Env>;

const bearer = (key: string): Env => ({ authorization: `Bearer ${key}` });
const header =
  (name: string) =>
  (key: string): Env => ({ [name]: key });

export function addressIn(variable: string): URL | undefined {
  const typed = secret(variable);
  if (typed && !(/^https?:\/\//i.test(typed) && URL.canParse(typed)))
    throw new Fatal(`${variable} must be an address that starts with http:// or https://`);
  return typed ? new URL(typed) : undefined;
}

/** The first credential that is set. An endpoint of the user's own, such as Ollama, may need none. */
function endpoint(wire: Wire, variable: string, usual: string | undefined, auth: Auth): Found {
  const own = addressIn(variable);
  const [account = variable, toHeaders] = Object.entries(auth).find(([name]) => secret(name)) ?? [];
  const upstream = own ?? (toHeaders && usual ? new URL(usual) : undefined);
  return upstream && { wire, account, upstream, headers: toHeaders?.(secret(account) ?? "") ?? {} };
}

/** Azure's versionless API is OpenAI's under /openai/v1. With a version, chat calls go to a deployment's own path. */
function azure(route: Found, version: string | undefined): Found {
  const root = route?.upstream.href.replace(/(\/openai(\/v1)?)?\/?(\?.*)?$/, "/openai");
  const address = (path: string, model: string): string => {
    if (!version || version === "v1") return `${root}/v1${path}`;
    const deployment =
      path === "/chat/completions" ? `/deployments/${encodeURIComponent(model).replace(/^\.+$/, "_")}` : "";
    return `${root}${deployment}${path}?api-version=${encodeURIComponent(version)}`;
  };
  return route && { ...route, address };
}

/** "Name: value" lines, as in ANTHROPIC_CUSTOM_HEADERS. They often hold a key, so they too are added here. */
function withHeaders(route: Found, variable: string): Found {
  const pairs = [...(secret(variable) ?? "").replaceAll("\\n", "\n").matchAll(/^\s*([\w-]+):\s*(.*\S)/gm)];
  for (const [, name = "", value = ""] of pairs)
    if (/key|token|auth|secret/i.test(name)) guard(value.replace(/^Bearer /i, ""));
  return (
    route && {
      ...route,
      headers: {
        ...route.headers,
        ...Object.fromEntries(pairs.map(([, name = "", value = ""]) => [name.toLowerCase(), value])),
      },
    }
  );
}

const COPILOT_SETTINGS = ["WIRE_API", "MODEL_ID", "WIRE_MODEL", "MAX_PROMPT_TOKENS", "MAX_OUTPUT_TOKENS"].map(
  (name) => `COPILOT_PROVIDER_${name}`,
);

export const PROVIDERS: Record<string, Provider> = {
  anthropic: {
    needs: "ANTHROPIC_API_KEY",
    endpoints: ["ANTHROPIC_BASE_URL"],
    route() {
      const auth = { ANTHROPIC_AUTH_TOKEN: bearer, ANTHROPIC_API_KEY: header("x-api-key") };
      return withHeaders(
        endpoint(WIRES.anthropic, "ANTHROPIC_BASE_URL", "https://api.anthropic.com", auth),
        "ANTHROPIC_CUSTOM_HEADERS",
      );
    },
  },

  openai: {
    needs: "OPENAI_API_KEY",
    endpoints: ["AZURE_OPENAI_ENDPOINT", "OPENAI_BASE_URL"],
    route: () =>
      azure(
        endpoint(WIRES.openai, "AZURE_OPENAI_ENDPOINT", undefined, { AZURE_OPENAI_API_KEY: header("api-key") }),
        secret("AZURE_OPENAI_API_VERSION"),
      ) ??
      endpoint(WIRES.openai, "OPENAI_BASE_URL", "https://api.openai.com/v1", {
        OPENAI_API_KEY: bearer,
        CODEX_API_KEY: bearer,
      }),
  },

  gemini: {
    needs: "GEMINI_API_KEY",
    endpoints: ["GOOGLE_GEMINI_BASE_URL"],
    route: () =>
      endpoint(WIRES.gemini, "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com", {
        GEMINI_API_KEY: header("x-goog-api-key"),
      }),
  },

  copilot: {
    needs: "COPILOT_PROVIDER_BASE_URL",
    endpoints: ["COPILOT_PROVIDER_BASE_URL"],
    route() {
      const type = secret("COPILOT_PROVIDER_TYPE")?.toLowerCase() ?? "openai";
      const keyHeader = { openai: bearer, azure: header("api-key"), anthropic: header("x-api-key") }[type];
      if (!keyHeader) throw new Fatal(`COPILOT_PROVIDER_TYPE must be openai, azure or anthropic, not "${type}"`);
      const wire = type === "anthropic" ? type : "openai";
      const auth = { COPILOT_PROVIDER_BEARER_TOKEN: bearer, COPILOT_PROVIDER_API_KEY: keyHeader };
      const plain = withHeaders(
        endpoint(WIRES[wire], "COPILOT_PROVIDER_BASE_URL", undefined, auth),
        "COPILOT_PROVIDER_HEADERS",
      );
      const route = type === "azure" ? azure(plain, secret("COPILOT_PROVIDER_AZURE_API_VERSION")) : plain;
      const settings = Object.fromEntries(
        [...COPILOT_SETTINGS, "COPILOT_MODEL"].flatMap((name) => (secret(name) ? [[name, secret(name)]] : [])),
      );
      const env: Route["env"] = (url, token) => ({
        ...settings,
        COPILOT_PROVIDER_TYPE: wire,
        COPILOT_PROVIDER_BASE_URL: url,
        COPILOT_PROVIDER_API_KEY: token,
      });
      return route && { ...route, env };
    },
  },
};

/** Nothing, if the host has neither a key nor an endpoint for this provider. */
export function routeFor(provider: string): Route | undefined {
  if (!Object.hasOwn(PROVIDERS, provider))
    throw new Fatal(`there is no provider "${provider}"; the gateway knows ${Object.keys(PROVIDERS).join(", ")}`);
  const route = PROVIDERS[provider]?.route();
  return route && { provider, env: route.wire.env, ...route };
}
