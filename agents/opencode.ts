// The host's half of opencode.sh.

import type { Reading } from "../lib/agent/companion.ts";
import { checked } from "../lib/agent/reading.ts";
import { got, ran } from "../lib/agent/transcript.ts";
import { Failure } from "../lib/failure.ts";
import type { Json } from "../lib/gateway/wires.ts";

/** opencode's names for the gateway's providers. `openai` speaks the Responses API, and `openai-compatible` chat. */
const PROVIDERS = new Map([
  ["anthropic", "anthropic"],
  ["openai", "openai"],
  ["openai-compatible", "openai"],
  ["google", "gemini"],
]);

export function provider(model: string): string {
  const found = PROVIDERS.get(/^([^/]+)\/./.exec(model)?.[1] ?? "");
  if (found) return found;
  throw new Failure(
    `opencode needs a model written as <provider>/<model>${model && `, not "${model}"`}; set AGENT_MODEL, with one of ${[...PROVIDERS.keys()].join(", ")} as the provider`,
  );
}

export const refusedLogin: string =
  "The logins of opencode auth are never copied, since they hold refresh tokens and other vendors' subscriptions";

export function reader(): (event: Json) => Reading | undefined {
  return checked(({ type, part, error }) => {
    switch (type) {
      case "text":
        return { text: part.text };
      case "tool_use":
        return { text: `${ran(part.tool, part.state.input)}\n${got(part.state.error ?? part.state.output)}` };
      case "error":
        return { text: `(failed: ${error.data?.message ?? error.name})` };
    }
  });
}
