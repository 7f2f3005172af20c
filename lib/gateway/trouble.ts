// What a provider's error means for the queue. Only statuses, headers and typed fields count, never an agent's words.

import type { IncomingHttpHeaders } from "node:http";
import type { Json } from "./wires.ts";

export interface Trouble {
  /** `key`: a person must fix the credential, its credit or the model's name. `limit` and `outage` pass with time. */
  kind: "key" | "limit" | "outage";
  status: number;
  message: string;
  /** When the limit ends, in milliseconds since the epoch. */
  resetAt?: number;
  /** It is the model's name that must be fixed. */
  noSuchModel?: true;
}

const UNPAID =
  /^(insufficient_quota|credit_balance_exhausted|\w+_(spend|usage)_limit_exceeded|enforced_spend_limit_reached)$/;

/** Nothing, for an error that the request itself is to blame for. */
export function troubleOf(
  status: number,
  headers: IncomingHttpHeaders = {},
  body: Json = {},
  now: number = Date.now(),
): Trouble | undefined {
  const error = [body].flat()[0]?.error ?? {};
  const message = String(typeof error === "string" ? error : (error.message ?? "")).slice(0, 300);
  const details: Json[] = Array.isArray(error.details) ? error.details : [];
  // When money runs out, Anthropic answers 400 or 429 and OpenAI 429. Google answers 400 for a bad key.
  const isUnpaid =
    [error.type, error.code, error.details?.error_code].some((code) => UNPAID.test(code)) ||
    (status === 400 && /credit balance|API usage limits/i.test(message));
  if (status === 404 || error.code === "model_not_found") return { kind: "key", status, message, noSuchModel: true };
  const isBadKey = [401, 402, 403].includes(status) || details.some((detail) => detail?.reason === "API_KEY_INVALID");
  if (isUnpaid || isBadKey) return { kind: "key", status, message };
  if (status === 429) return { kind: "limit", status, message, resetAt: resetOf(headers, error, details, now) };
  if (status >= 500 || status === 408)
    return { kind: "outage", status, message, resetAt: resetOf(headers, error, details, now) };
}

/** For an error inside a reply that began with status 200. OpenAI reports even an empty balance in that way. */
export function troubleInReply(error: Json): Trouble | undefined {
  const names = JSON.stringify([error.type, error.code]);
  const named = /rate_limit/.test(names) ? 429 : /invalid_(request|prompt)|context_length/.test(names) ? 400 : 502;
  return troubleOf(
    Number.isInteger(error.code) && error.code >= 400 && error.code < 600 ? error.code : named,
    {},
    { error },
  );
}

function resetOf(headers: IncomingHttpHeaders, error: Json, details: Json[], now: number): number | undefined {
  const after = (seconds: unknown): number => now + Number.parseFloat(String(seconds)) * 1000;
  const retryAfter = String(headers["retry-after"]);
  const isSpent = (what: string): boolean => headers[`x-ratelimit-remaining-${what}`] === "0";
  const times = [
    /^[\d.]+$/.test(retryAfter) ? after(retryAfter) : Date.parse(retryAfter),
    now + Number(headers["retry-after-ms"]),
    headers["anthropic-ratelimit-unified-status"] === "rejected"
      ? Number(headers["anthropic-ratelimit-unified-reset"]) * 1000
      : Number.NaN,
    ...["requests", "tokens"]
      .filter(isSpent)
      .map((what) => now + duration(String(headers[`x-ratelimit-reset-${what}`]))),
    Number(error.resets_at ?? Number.NaN) * 1000,
    after(error.resets_in_seconds),
    ...details.map((detail) => after(detail?.retryDelay)),
    // Google's daily quota names no time, and its retryDelay is far too short. It is tried again every hour.
    ...details.filter((detail) => /PerDay/.test(JSON.stringify(detail?.violations ?? ""))).map(() => after(3600)),
  ].filter(Number.isFinite);
  return times.length > 0 ? Math.max(...times) : undefined;
}

/** OpenAI's "6m0s" or "120ms", in milliseconds. */
function duration(text: string): number {
  const units: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
  return [...text.matchAll(/([\d.]+)(ms|h|m|s)/g)].reduce(
    (sum, [, count, unit = ""]) => sum + Number(count) * (units[unit] ?? 0),
    0,
  );
}
