// The journal's spend, added up.

import { dayOf } from "../clock.ts";
import type { Spend, Tokens } from "../events.ts";

export interface Totals {
  calls: number;
  tokens: Tokens;
  usd: number;
  /** Part of it rests on an assumed price, or on an estimated count. */
  approximate: boolean;
}

/** One pass's calls to one model on one day. */
export type Line = Pick<Spend, "ticket" | "step" | "pass" | "runtime" | "model" | "basis"> & Totals & { day: string };

export const NOTHING: Totals = { calls: 0, tokens: addTokens(), usd: 0, approximate: false };

export function dollars(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

/** Whatever is not a count is taken as 0, since some of these come from inside a sandbox. */
export function addTokens(a: Partial<Tokens> = {}, b: Partial<Tokens> = {}): Tokens {
  const count = (value: unknown): number => (Number.isFinite(value) ? Math.max(0, Number(value)) : 0);
  const both = (kind: keyof Tokens): number => count(a[kind]) + count(b[kind]);
  return { input: both("input"), cacheRead: both("cacheRead"), cacheWrite: both("cacheWrite"), output: both("output") };
}

export function sum(a: Totals, b: Totals): Totals {
  return {
    calls: a.calls + b.calls,
    tokens: addTokens(a.tokens, b.tokens),
    usd: a.usd + b.usd,
    approximate: a.approximate || b.approximate,
  };
}

export class Ledger {
  readonly lines = new Map<string, Line>();
  private readonly days = new Map<string, number>();

  add({ at, ticket, step, pass, runtime, model, basis, tokens, usd, estimated }: Spend & { at: string }): void {
    const day = dayOf(new Date(at));
    const key = `${day} ${pass} ${model}`;
    const totals = sum(this.lines.get(key) ?? NOTHING, {
      calls: 1,
      tokens,
      usd,
      approximate: basis === "assumed" || Boolean(estimated),
    });
    this.lines.set(key, { day, ticket, step, pass, runtime, model, basis, ...totals });
    this.days.set(day, (this.days.get(day) ?? 0) + usd);
  }

  spentOn(time: Date): number {
    return this.days.get(dayOf(time)) ?? 0;
  }
}
