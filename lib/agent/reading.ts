// For readers of a CLI's events. Any program in the sandbox can print one, so each field may hold anything, at any size.

import type { PlanWindow, Tokens } from "../events.ts";
import type { Json } from "../gateway/wires.ts";
import { addTokens } from "../spend/ledger.ts";
import type { Reading } from "./companion.ts";

type Reader = (event: Json) => Reading | undefined;

const MAX_MODELS = 50;
const MAX_NAME = 200;
/** Each one may become a line of the journal. */
const MAX_PLANS = 1000;
const LAST_DATE = 8.64e15;

/** The same reader, with only small values of the right types in what it gives. */
export function checked(read: Reader): Reader {
  let plans = 0;
  return (event) => {
    const reading = read(event);
    if (!reading) return undefined;
    const { text, usage, plan, trouble } = reading;
    return {
      text: typeof text === "string" ? text : undefined,
      usage: usage && Object.entries(usage).reduce((all, [model, tokens]) => withUsage(all, model, tokens), {}),
      plan: plan && ++plans <= MAX_PLANS ? checkedPlan(plan) : undefined,
      trouble: trouble && {
        ...trouble,
        status: Number(trouble.status),
        message: trouble.message.slice(0, 300),
        resetAt: upTo(LAST_DATE, trouble.resetAt),
      },
    };
  };
}

export function withUsage(usage: Record<string, Tokens>, model: unknown, tokens: Tokens): Record<string, Tokens> {
  const name = shortName(model);
  const hasRoom = Object.hasOwn(usage, name) || Object.keys(usage).length < MAX_MODELS;
  return hasRoom ? { ...usage, [name]: addTokens(usage[name], tokens) } : usage;
}

/** A copy, since a slice would keep the whole of a long string in memory. */
export function shortName(name: unknown): string {
  return [...String(name).slice(0, MAX_NAME)].join("");
}

function checkedPlan({ window, used, resetAt }: PlanWindow): PlanWindow {
  return { window: shortName(window), used: upTo(Number.MAX_VALUE, used), resetAt: upTo(LAST_DATE, resetAt) };
}

function upTo(most: number, value: unknown): number | undefined {
  return typeof value === "number" && value >= 0 && value <= most ? value : undefined;
}
