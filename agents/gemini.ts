// The host's half of gemini.sh.

import type { Reading } from "../lib/agent/companion.ts";
import { got, ran } from "../lib/agent/transcript.ts";
import type { Json } from "../lib/gateway/wires.ts";

export const provider: string = "gemini";

export const refusedLogin: string =
  "A Google login is never used: Google's terms forbid it through other software, and ~/.gemini holds a refresh token";

export function reader(): (event: Json) => Reading | undefined {
  // What it says comes in pieces. They are joined, or a secret could be split and escape redaction.
  let said = "";
  return (event) => {
    if (event.type === "message" && event.role === "assistant" && said.length < 100_000) {
      said += event.content;
      return undefined;
    }
    const text = [said, describe(event)].filter(Boolean).join("\n");
    said = "";
    return { text };
  };
}

function describe(event: Json): string | undefined {
  switch (event.type) {
    case "message":
      return event.role === "assistant" ? event.content : undefined;
    case "tool_use":
      return ran(event.tool_name, event.parameters);
    case "tool_result":
      return got(event.error?.message ?? event.output);
    case "error":
      return `(${event.message})`;
    case "result":
      return event.error && `(failed: ${event.error.message})`;
  }
}
