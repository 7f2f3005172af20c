// The host's half of copilot.sh.

import type { Reading, Subscription } from "../lib/agent/companion.ts";
import { checked } from "../lib/agent/reading.ts";
import { got, ran } from "../lib/agent/transcript.ts";
import { secret } from "../lib/config/secrets.ts";
import { Failure } from "../lib/failure.ts";
import { type Trouble, troubleOf } from "../lib/gateway/trouble.ts";
import type { Json } from "../lib/gateway/wires.ts";

export function provider(model: string): string {
  if (secret("COPILOT_PROVIDER_BASE_URL") && !(model || secret("COPILOT_MODEL") || secret("COPILOT_PROVIDER_MODEL_ID")))
    throw new Failure("copilot has no default model at COPILOT_PROVIDER_BASE_URL; set AGENT_MODEL or COPILOT_MODEL");
  return "copilot";
}

const HOW = "a fine-grained token with the Copilot Requests permission and no other";

export const subscription: Subscription = {
  variable: "COPILOT_GITHUB_TOKEN",
  how: HOW,
  hosts: ["api.github.com", "*.githubcopilot.com"],
  problem(token) {
    const shared = ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN"].find((name) => secret(name) === token);
    if (shared) return `it is the same as ${shared}, which must never enter a sandbox; make ${HOW}`;
    if (!token.startsWith("github_pat_")) return `a token of its kind has rights to your repositories; make ${HOW}`;
  },
};

export const refusedLogin: string =
  "GH_TOKEN, GITHUB_TOKEN and the logins of gh and copilot are never used, since they have rights to your repositories";

export function reader(): (event: Json) => Reading | undefined {
  let trouble: Trouble | undefined;
  let isOffline = false;
  return checked(({ type, data }) => {
    switch (type) {
      case "assistant.message":
        trouble = undefined;
        return { text: data.content };
      case "tool.execution_start":
        return { text: ran(data.toolName, data.arguments) };
      case "tool.execution_complete":
        return { text: got(data.error?.message ?? data.result?.content) };
      case "model.call_final_result":
        isOffline = data.result === "transport_error";
        return undefined;
      case "session.error": {
        const usual: Record<string, number> = { authentication: 401, quota: 402, rate_limit: 429 };
        trouble = troubleOf(data.statusCode ?? (isOffline ? 502 : usual[data.errorType]), {}, { error: data });
        return { text: `(failed: ${data.message})`, trouble };
      }
      // The totals come last, and are no sign that the provider has recovered.
      case "usage":
        return { usage: totals(data.modelMetrics), trouble };
    }
  });
}

function totals(modelMetrics: Json): Reading["usage"] {
  const models = Object.entries<Json>(modelMetrics).map(([model, { usage }]) => {
    const { inputTokens, cacheReadTokens: cacheRead = 0, cacheWriteTokens: cacheWrite = 0, outputTokens } = usage;
    return [model, { input: inputTokens - cacheRead - cacheWrite, cacheRead, cacheWrite, output: outputTokens }];
  });
  return Object.fromEntries(models);
}
