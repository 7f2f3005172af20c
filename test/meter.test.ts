import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Meter, type Metered } from "../lib/gateway/meter.ts";
import { WIRES, type Wire } from "../lib/gateway/wires.ts";

const stream = (...events: unknown[]): string =>
  events.map((event) => `data: ${JSON.stringify(event)}\r\n\r\n`).join("");

function metered(wire: Wire, reply: string, chunk: number = Infinity): Metered & { error?: unknown } {
  const meter = new Meter(wire, reply.startsWith("data:"), "asked", 4000);
  const bytes = Buffer.from(reply);
  for (let at = 0; at < bytes.length; at += chunk) meter.write(bytes.subarray(at, at + chunk));
  return { ...meter.end(), ...(meter.error && { error: meter.error }) };
}

const START = {
  type: "message_start",
  message: { model: "sérved", usage: { input_tokens: 100, cache_read_input_tokens: 40, output_tokens: 1 } },
};
const CHAT = { prompt_tokens: 140, prompt_tokens_details: { cached_tokens: 40 }, completion_tokens: 20 };
const RESPONSE = {
  model: "sérved",
  error: null,
  usage: {
    input_tokens: 140,
    input_tokens_details: { cached_tokens: 40 },
    output_tokens: 20,
    output_tokens_details: { reasoning_tokens: 15 },
    total_tokens: 160,
  },
};
const GEMINI = [
  { usageMetadata: { promptTokenCount: 140, candidatesTokenCount: 2 } },
  {
    modelVersion: "sérved",
    candidates: [{ finishReason: "STOP" }],
    usageMetadata: {
      promptTokenCount: 140,
      cachedContentTokenCount: 40,
      candidatesTokenCount: 5,
      thoughtsTokenCount: 15,
    },
  },
];

const REPLIES: Record<string, [Wire, string]> = {
  "an Anthropic stream": [
    WIRES.anthropic,
    stream(START, { type: "message_delta", usage: { input_tokens: 0, output_tokens: 20 } }),
  ],
  "a Responses stream": [
    WIRES.openai,
    stream({ response: { usage: null } }, { type: "response.completed", response: RESPONSE }),
  ],
  "a whole response": [WIRES.openai, JSON.stringify(RESPONSE, null, 2)],
  "a chat stream": [WIRES.openai, `${stream({ usage: null }, { model: "sérved", usage: CHAT })}data: [DONE]`],
  "a chat reply with thinking in its total alone": [
    WIRES.openai,
    JSON.stringify({ model: "sérved", usage: { ...CHAT, completion_tokens: 5, total_tokens: 160 } }),
  ],
  "a Gemini stream": [WIRES.gemini, stream(...GEMINI)],
  "a Gemini array": [WIRES.gemini, JSON.stringify(GEMINI)],
};

for (const [name, [wire, reply]] of Object.entries(REPLIES)) {
  test(`${name} counts each token once, however it is split`, () => {
    const expected = { model: "sérved", tokens: { input: 100, cacheRead: 40, cacheWrite: 0, output: 20 } };
    const property = fc.property(fc.integer({ min: 1, max: 400 }), (chunk) =>
      assert.deepEqual(metered(wire, reply, chunk), expected),
    );
    fc.assert(property, { seed: 1, examples: [[1]] });
  });
}

test("cache writes are counted apart from input", () => {
  const usage = {
    input_tokens: 5,
    cache_creation_input_tokens: 30,
    cache_creation: { ephemeral_1h_input_tokens: 10 },
    output_tokens: 2,
  };
  assert.deepEqual(metered(WIRES.anthropic, JSON.stringify({ usage })).tokens, {
    input: 5,
    cacheRead: 0,
    cacheWrite: 30,
    cacheWriteHour: 10,
    output: 2,
  });
  const openai = { input_tokens: 35, input_tokens_details: { cache_write_tokens: 30 }, output_tokens: 2 };
  assert.deepEqual(metered(WIRES.openai, JSON.stringify({ usage: openai })).tokens, {
    input: 5,
    cacheRead: 0,
    cacheWrite: 30,
    output: 2,
  });
});

test("a reply that breaks off keeps the input that it reported, and its output is estimated", () => {
  const { tokens, estimated } = metered(WIRES.anthropic, stream(START, { delta: { text: "x".repeat(4000) } }));
  assert.deepEqual([estimated, tokens.input, tokens.output > 100], [true, 100, true]);
});

test("a reply with no usable count is never free", () => {
  for (const usage of [
    undefined,
    {},
    { prompt_tokens: 0, completion_tokens: 0 },
    { prompt_tokens: -5, completion_tokens: "many" },
  ]) {
    const { model, tokens, estimated } = metered(WIRES.openai, JSON.stringify({ usage }));
    assert.deepEqual([model, estimated, tokens.input, tokens.output > 0], ["asked", true, 1000, true]);
  }
});

test("an error inside a stream is noticed, and words about one are not", () => {
  const error = { message: "Overloaded" };
  assert.deepEqual(metered(WIRES.anthropic, stream(START, { type: "error", error })).error, error);
  assert.deepEqual(metered(WIRES.openai, stream({ type: "response.failed", response: { error } })).error, error);
  assert.equal(
    metered(WIRES.anthropic, stream({ delta: { text: JSON.stringify({ type: "error", error }) } })).error,
    undefined,
  );
});
