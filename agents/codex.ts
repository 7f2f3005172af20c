// The host's half of codex.sh.

import type { Reading, Subscription } from "../lib/agent/companion.ts";
import { got, ran } from "../lib/agent/transcript.ts";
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

export function reader(model: string): (event: Json) => Reading | undefined {
  return ({ type, item, usage, error, message }) => {
    switch (type) {
      case "item.started":
        if (item.type === "mcp_tool_call") return { text: ran(`${item.server}.${item.tool}`, item.arguments) };
        return item.type === "command_execution" ? { text: ran("shell", item) } : undefined;
      case "item.completed":
        return { text: describe(item) };
      case "error":
        return { text: `(${message})` };
      case "turn.failed":
        return { text: `(failed: ${error.message})`, trouble: troubleIn(error.message) };
      case "turn.completed": {
        const { cached_input_tokens: cacheRead = 0, cache_write_input_tokens: cacheWrite = 0 } = usage;
        const input = usage.input_tokens - cacheRead - cacheWrite;
        return { usage: { [model || "codex default"]: { input, cacheRead, cacheWrite, output: usage.output_tokens } } };
      }
    }
  };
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
