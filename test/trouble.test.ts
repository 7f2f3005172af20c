import assert from "node:assert/strict";
import type { IncomingHttpHeaders } from "node:http";
import { test } from "node:test";
import fc from "fast-check";
import { troubleOf } from "../lib/gateway/trouble.ts";

const NOW = Date.parse("2030-05-01T12:00:00Z");

const KINDS: [string, number, unknown, string | undefined][] = [
  ["a bad key", 401, {}, "key"],
  ["an unknown model", 404, "model not found", "key"],
  ["OpenAI's unknown model", 400, { code: "model_not_found" }, "key"],
  ["Google's bad key", 400, { details: [{ reason: "API_KEY_INVALID" }] }, "key"],
  ["Anthropic's empty balance", 400, { message: "Your credit balance is too low" }, "key"],
  [
    "Anthropic's own spend limit",
    400,
    { message: "You have reached your specified workspace API usage limits" },
    "key",
  ],
  [
    "Anthropic's monthly cap",
    429,
    { type: "rate_limit_error", details: { error_code: "enforced_spend_limit_reached" } },
    "key",
  ],
  ["OpenAI's quota", 429, { type: "insufficient_quota" }, "key"],
  ["OpenAI's empty balance", 429, { code: "credit_balance_exhausted" }, "key"],
  ["OpenAI's spend limit", 429, { code: "project_spend_limit_exceeded" }, "key"],
  ["a rate limit", 429, { code: "rate_limit_exceeded" }, "limit"],
  ["a plan's limit", 429, { type: "usage_limit_reached" }, "limit"],
  ["an overload", 529, {}, "outage"],
  ["a timeout", 408, {}, "outage"],
  ["a prompt that is too long", 400, { message: "prompt is too long" }, undefined],
];

for (const [name, status, error, kind] of KINDS) {
  test(`${name} counts as ${kind ?? "the request's own fault"}`, () =>
    assert.equal(troubleOf(status, {}, { error })?.kind, kind));
}

const RESETS: [string, IncomingHttpHeaders, unknown, number | undefined][] = [
  ["retry-after in seconds", { "retry-after": "30" }, {}, 30],
  ["retry-after as a date", { "retry-after": "Wed, 01 May 2030 12:10:00 GMT" }, {}, 600],
  ["retry-after-ms", { "retry-after-ms": "1500" }, {}, 1.5],
  [
    "a Claude plan's window",
    { "anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-reset": `${NOW / 1000 + 7200}` },
    {},
    7200,
  ],
  [
    "a window that is not spent",
    { "anthropic-ratelimit-unified-status": "allowed", "anthropic-ratelimit-unified-reset": `${NOW / 1000 + 7200}` },
    {},
    undefined,
  ],
  [
    "the one of OpenAI's limits that is spent",
    {
      "x-ratelimit-remaining-tokens": "0",
      "x-ratelimit-reset-tokens": "6m0.5s",
      "x-ratelimit-remaining-requests": "9",
      "x-ratelimit-reset-requests": "1h",
    },
    {},
    360.5,
  ],
  ["a ChatGPT plan's window", {}, { resets_at: NOW / 1000 + 90 }, 90],
  ["Google's retryDelay", {}, { details: [{ retryDelay: "34s" }] }, 34],
  [
    "Google's daily quota",
    {},
    { details: [{ retryDelay: "34s" }, { violations: [{ quotaId: "RequestsPerDay" }] }] },
    3600,
  ],
  ["nonsense", { "retry-after": "soon" }, { resets_at: null }, undefined],
];

for (const [name, headers, error, seconds] of RESETS) {
  test(`a reset time from ${name}`, () =>
    assert.equal(troubleOf(429, headers, { error }, NOW)?.resetAt, seconds && NOW + seconds * 1000));
}

test("no body makes it throw", () => {
  const error = fc.record({ message: fc.jsonValue(), details: fc.jsonValue(), code: fc.jsonValue() });
  const body = fc.oneof(fc.jsonValue(), fc.record({ error }));
  fc.assert(
    fc.property(body, (json) => troubleOf(500, {}, JSON.parse(JSON.stringify(json)))?.kind === "outage"),
    { seed: 1 },
  );
});
