// What a model call costs. A price that is not known is assumed, and is never taken for zero.

import { calcPrice } from "@pydantic/genai-prices";
import picomatch from "picomatch";
import type { Price } from "../config/schema.ts";
import type { Spend, Tokens } from "../events.ts";

/** Dollars for a million tokens: as dear as the dearest models in common use, so that a cap errs early. */
const ASSUMED: Omit<Price, "models"> = { input: 10, output: 50, cacheRead: 1, cacheWrite: 12.5 };

export function priceOf(model: string, tokens: Tokens, own: Price[]): Pick<Spend, "usd" | "basis"> {
  const yours = own.find(({ models }) => picomatch.isMatch(model, models, { bash: true, nocase: true }));
  if (yours) return { usd: at(yours, tokens), basis: "yours" };
  const name = model.replace(/^.*\//, "");
  const listed = listedPrice(name, tokens);
  if (listed) return { usd: listed, basis: "listed" };
  // A model that is newer than the price list is most likely priced like its major version.
  const relative = listedPrice(name.replace(/(-\d+)[.-]\d{1,2}(?!\d)/, "$1"), tokens);
  return { usd: /^claude-/.test(name) && relative ? relative : at(ASSUMED, tokens), basis: "assumed" };
}

function at(price: Omit<Price, "models">, tokens: Tokens): number {
  const kinds = ["input", "output", "cacheRead", "cacheWrite"] as const;
  return kinds.reduce((usd, kind) => usd + (tokens[kind] * price[kind]) / 1e6, 0);
}

function listedPrice(
  model: string,
  { input, output, cacheRead, cacheWrite, cacheWriteHour }: Tokens,
): number | undefined {
  const usage = {
    input_tokens: input + cacheRead + cacheWrite,
    cache_read_tokens: cacheRead,
    cache_write_tokens: cacheWrite,
    ...(cacheWriteHour && { cache_write_1h_tokens: Math.min(cacheWriteHour, cacheWrite) }),
    output_tokens: output,
  };
  return calcPrice(usage, model)?.total_price;
}
