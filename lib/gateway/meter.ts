// Counts the tokens of one model call, from a copy of the reply as it streams past.

import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import type { Tokens } from "../events.ts";
import { addTokens } from "../spend/ledger.ts";
import { type Json, parseJson, type Wire } from "./wires.ts";

export interface Metered {
  model: string;
  tokens: Tokens;
  /** The reply gave no final count, so its size and the request's stand in. */
  estimated?: boolean;
}

const MAX_REPLY_BYTES = 64 * 1024 * 1024;
// Text runs to about 4 bytes a token. In a stream, each few tokens come wrapped in an event of their own.
const BYTES_PER_TOKEN = { text: 4, stream: 40 };

export class Meter {
  /** An error that came inside a reply whose status was 200. */
  error?: Json;
  private readonly tokens: Tokens = addTokens();
  private final = false;
  private bytes = 0;
  private body = "";
  private readonly decoder = new StringDecoder();
  private readonly events = createParser({ onEvent: ({ data }) => this.read(data) });

  constructor(
    private readonly wire: Wire,
    private readonly isStream: boolean,
    private model: string,
    private readonly requestBytes: number,
  ) {}

  /** No call has an empty prompt. Some endpoints send zeros where they have no count. */
  get hasInput(): boolean {
    return this.tokens.input + this.tokens.cacheRead + this.tokens.cacheWrite > 0;
  }

  write(chunk: Buffer): void {
    this.bytes += chunk.length;
    if (this.bytes > MAX_REPLY_BYTES) return;
    if (this.isStream) this.events.feed(this.decoder.write(chunk));
    else this.body += this.decoder.write(chunk);
  }

  end(): Metered {
    if (this.isStream) this.events.feed("\n\n");
    else this.read(this.body);
    const { model, tokens, hasInput } = this;
    if (this.final && hasInput) return { model, tokens };
    const input = hasInput ? tokens.input : Math.ceil(this.requestBytes / BYTES_PER_TOKEN.text);
    const output = Math.max(tokens.output, Math.ceil(this.bytes / BYTES_PER_TOKEN[this.isStream ? "stream" : "text"]));
    return { model, tokens: { ...tokens, input, output }, estimated: true };
  }

  private read(data: string): void {
    // Nearly every event is a piece of text, and is not worth parsing.
    if (!/"(usage|usageMetadata|error)":\s*\{|"type":\s*"error"/.test(data)) return;
    for (const event of [parseJson(data)].flat().filter(Boolean)) {
      this.error ??= event.error ?? event.response?.error ?? (event.type === "error" ? event : undefined);
      const { model, tokens, final } = this.wire.usage(event);
      if (typeof model === "string" && model) this.model = model.slice(0, 200);
      for (const [kind, count] of Object.entries(tokens ?? {})) {
        // Some endpoints repeat a count as 0 in a later event.
        if (Number.isFinite(count) && count > 0) this.tokens[kind as keyof Tokens] = count;
      }
      this.final ||= Boolean(final);
    }
  }
}
