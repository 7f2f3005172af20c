// The host's half of codex.sh.

import type { Reading, Subscription } from "../lib/agent/companion.ts";
import { checked, withUsage } from "../lib/agent/reading.ts";
import { got, ran } from "../lib/agent/transcript.ts";
import type { Tokens } from "../lib/events.ts";
import { type Trouble, troubleOf } from "../lib/gateway/trouble.ts";
import type { Json } from "../lib/gateway/wires.ts";

export const provider: string = "openai";

export const subscription: Subscription = {
  variable: "CODEX_ACCESS_TOKEN",
  how: "from a ChatGPT Business or Enterprise workspace",
  hosts: ["chatgpt.com", "auth.openai.com"],
};

export const refusedLogin: string =
  "The ChatGPT login in ~/.codex/auth.json is never copied, since a second user of its refresh token would log you out";

export function reader(): (event: Json) => Reading | undefined {
  let usage: Record<string, Tokens> = {};
  let model = "unknown";
  let trouble: Trouble | undefined;

  /** One for each thread, after the CLI has ended. */
  function totals({ info, rate_limits: limits }: Json): Reading {
    if (info) {
      const { input_tokens, output_tokens: output, ...cache } = info.total_token_usage;
      const { cached_input_tokens: cacheRead = 0, cache_write_input_tokens: cacheWrite = 0 } = cache;
      const input = input_tokens - cacheRead - cacheWrite;
      usage = withUsage(usage, model, { input, cacheRead, cacheWrite, output });
    }
    const [fullest] = [limits?.secondary, limits?.primary]
      .filter(Boolean)
      .sort((a, b) => b.used_percent - a.used_percent);
    const plan = fullest && {
      window: `${Math.round(fullest.window_minutes / 60)} hours`,
      used: fullest.used_percent / 100,
      resetAt: fullest.resets_at * 1000 || undefined,
    };
    const resetAt = plan?.used >= 1 ? plan.resetAt : undefined;
    return { usage, plan, trouble: trouble && { ...trouble, resetAt } };
  }

  return checked(({ type, item, payload, error, message }) => {
    switch (type) {
      case "item.started":
        if (item.type === "mcp_tool_call") return { text: ran(`${item.server}.${item.tool}`, item.arguments) };
        return item.type === "command_execution" ? { text: ran("shell", item) } : undefined;
      case "item.completed":
        return { text: describe(item) };
      case "error":
        return { text: `(${message})` };
      case "turn.failed":
        trouble = troubleIn(error.message);
        return { text: `(failed: ${error.message})`, trouble };
      case "turn_context":
        model = String(payload.model);
        return undefined;
      case "event_msg":
        return totals(payload);
    }
  });
}

function describe(item: Json): string | undefined {
  switch (item.type) {
    case "agent_message":
      return item.text;
    case "command_execution":
      return got(item.aggregated_output);
    case "mcp_tool_call":
      return got(item.error?.message ?? item.result?.content);
    case "file_change":
      return ran("edit", item.changes);
    case "error":
      return `(${item.message})`;
  }
}

/** A failed turn has no status field, but its message is the CLI's own and never the model's. */
function troubleIn(message: string): Trouble | undefined {
  const statuses: [RegExp, number][] = [
    [/^You.ve hit your usage limit/, 429],
    [/^Quota exceeded/, 402],
    [/high demand|^Connection failed|^stream disconnected/, 503],
  ];
  const status = /status:? (\d{3})/.exec(message)?.[1] ?? statuses.find(([words]) => words.test(message))?.[1];
  return troubleOf(Number(status), {}, { error: { message } });
}
