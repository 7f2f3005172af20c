// The three model protocols: what may be called, how an agent finds it, and where a reply reports its tokens.

import type { Tokens } from "../events.ts";
import type { Env } from "../shell.ts";

/** JSON from outside. Every field of it is checked where it is used. */
// biome-ignore lint/suspicious/noExplicitAny: a schema for each vendor's events would break on their next release
export type Json = any;

export interface Wire {
  /** The only paths that are forwarded. The rest of an API can read files, start batches and make keys. */
  paths: RegExp;
  /** Request headers that pass, beside the usual ones. */
  headers: RegExp;
  env(url: string, token: string): Env;
  /** What one event of a reply, or a whole reply, says. Counts are totals so far, and `final` marks the last. */
  usage(event: Json): { model?: unknown; tokens?: Partial<Tokens>; final?: boolean };
}

export const WIRES = {
  anthropic: {
    paths: /^\/v1\/messages(\/count_tokens)?$/,
    headers: /^anthropic-(version|beta)$/,
    env: (url, token) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: token }),
    usage(event) {
      const { model, usage } = event.message ?? event;
      const tokens = usage && {
        input: usage.input_tokens,
        cacheRead: usage.cache_read_input_tokens,
        cacheWrite: usage.cache_creation_input_tokens,
        cacheWriteHour: usage.cache_creation?.ephemeral_1h_input_tokens,
        output: usage.output_tokens,
      };
      return { model, tokens, final: Boolean(usage) && event.type !== "message_start" };
    },
  },

  openai: {
    paths: /^\/(responses(\/compact)?|chat\/completions)$/,
    headers: /^(openai-beta|originator|session[_-]id|x-codex-.*|x-openai-.*)$/,
    env: (url, token) => ({ OPENAI_BASE_URL: url, OPENAI_API_KEY: token }),
    usage(event) {
      const { model, usage } = event.response ?? event;
      if (!usage) return { model };
      const { cached_tokens, cache_write_tokens } = usage.input_tokens_details ?? usage.prompt_tokens_details ?? {};
      const [cacheRead, cacheWrite] = [cached_tokens ?? 0, cache_write_tokens ?? 0];
      const prompt = usage.input_tokens ?? usage.prompt_tokens;
      // Some compatible endpoints, such as Google's, count thinking in the total alone.
      const output = Math.max(usage.output_tokens ?? usage.completion_tokens, usage.total_tokens - prompt || 0);
      return {
        model,
        tokens: { input: prompt - cacheRead - cacheWrite, cacheRead, cacheWrite, output },
        final: true,
      };
    },
  },

  gemini: {
    paths: /^\/v1(beta|alpha)?\/models\/\w[\w.-]*:(streamGenerateContent|generateContent|countTokens)$/,
    headers: /^x-goog-api-client$/,
    env: (url, token) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: token }),
    usage({ modelVersion: model, usageMetadata: usage, candidates }) {
      if (!usage) return { model };
      const cacheRead = usage.cachedContentTokenCount ?? 0;
      const input = usage.promptTokenCount + (usage.toolUsePromptTokenCount ?? 0) - cacheRead;
      const output = (usage.candidatesTokenCount ?? 0) + (usage.thoughtsTokenCount ?? 0);
      return { model, tokens: { input, cacheRead, output }, final: Boolean(candidates?.[0]?.finishReason) };
    },
  },
} satisfies Record<string, Wire>;

export function parseJson(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
