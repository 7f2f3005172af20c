// The host's half of claude.sh.

import type { Reading, Subscription } from "../lib/agent/companion.ts";
import { checked, shortName, withUsage } from "../lib/agent/reading.ts";
import { got, ran } from "../lib/agent/transcript.ts";
import type { Tokens } from "../lib/events.ts";
import { troubleOf } from "../lib/gateway/trouble.ts";
import { type Json, WIRES } from "../lib/gateway/wires.ts";

export const provider: string = "anthropic";

export const subscription: Subscription = {
  variable: "CLAUDE_CODE_OAUTH_TOKEN",
  how: "from claude setup-token",
  hosts: ["api.anthropic.com"],
  relay: {
    // Anthropic's own address, or a proxy on this machine. A gateway's token replaces the subscription.
    accepts: ({ upstream, account }) =>
      account !== "ANTHROPIC_AUTH_TOKEN" &&
      /^(api\.anthropic\.com|localhost|127\.0\.0\.1|\[::1\])$/.test(upstream.hostname),
    env: (url) => ({ ANTHROPIC_BASE_URL: url }),
  },
};

export const refusedLogin: string =
  "The login in ~/.claude is never copied, since a second user of its refresh token would log you out";

/** A message comes as several events, close together, and each repeats its count. */
const RECENT_MESSAGES = 1000;

export function reader(): (event: Json) => Reading | undefined {
  // Until the result gives totals, each message's count stands in. Its output is only that at the start of the reply.
  let soFar: Record<string, Tokens> = {};
  const counted = new Set<string>();

  function count({ id, model, usage }: Json): Reading["usage"] {
    if (!usage || counted.has(shortName(id)) || model === "<synthetic>") return undefined;
    counted.add(shortName(id));
    if (counted.size > RECENT_MESSAGES) counted.delete(counted.values().next().value as string);
    soFar = withUsage(soFar, model, WIRES.anthropic.usage({ usage }).tokens);
    return soFar;
  }

  return checked((event) => {
    switch (event.type) {
      case "assistant":
        return { text: describe(event.message.content), usage: count(event.message) };
      case "user":
        return { text: describe(event.message.content) };
      case "system":
        return event.subtype === "api_retry"
          ? { text: `(retrying after status ${event.error_status})`, trouble: troubleOf(event.error_status ?? 502) }
          : undefined;
      case "rate_limit_event": {
        const { status, resetsAt, rateLimitType = "plan", utilization } = event.rate_limit_info;
        const resetAt = resetsAt * 1000 || undefined;
        const isSpent = status === "rejected";
        const trouble = { kind: "limit" as const, status: 429, message: `the ${rateLimitType} limit`, resetAt };
        const isStopped = isSpent && !event.rate_limit_info.isUsingOverage;
        return {
          plan: { window: String(rateLimitType), used: isSpent ? 1 : utilization, resetAt },
          trouble: isStopped ? trouble : undefined,
        };
      }
      case "result": {
        // An API failure has the subtype "success" too.
        const failed = event.is_error && event.terminal_reason === "api_error";
        const trouble = failed
          ? troubleOf(event.api_error_status ?? 502, {}, { error: { message: event.result } })
          : undefined;
        return {
          text: event.is_error ? `(failed: ${event.result ?? event.subtype})` : undefined,
          usage: totals(event.modelUsage),
          trouble,
        };
      }
    }
  });
}

function describe(content: Json): string {
  const blocks: Json[] = Array.isArray(content) ? content : [];
  const result = (block: Json): string =>
    got(Array.isArray(block.content) ? block.content.map(({ text }: Json) => text).join("\n") : block.content);
  const text = (block: Json): string =>
    block.type === "tool_use"
      ? ran(block.name, block.input)
      : block.type === "tool_result"
        ? result(block)
        : block.text;
  return blocks.map(text).filter(Boolean).join("\n");
}

function totals(modelUsage: Json): Reading["usage"] {
  const models = Object.entries<Json>(modelUsage ?? {}).map(([model, used]) => [
    model,
    {
      input: used.inputTokens,
      cacheRead: used.cacheReadInputTokens,
      cacheWrite: used.cacheCreationInputTokens,
      output: used.outputTokens,
    },
  ]);
  return models.length > 0 ? Object.fromEntries(models) : undefined;
}
