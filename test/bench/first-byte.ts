// The median time that the relay and the gateway add to a model call's first byte, over a direct call.

import type { Figure } from "../../scripts/bench.ts";
import { call, conversation, provider, relayed } from "./night/calls.ts";
import { median } from "./night/sides.ts";

const CALLS = 301;

export async function* measure(): AsyncIterable<Figure> {
  await using direct = await provider(1);
  await using relay = await relayed(direct);
  for (const kilobytes of [2, 200]) {
    const body = conversation(kilobytes);
    const [without, through]: [number[], number[]] = [[], []];
    for (let i = 0; i < CALLS; i++) {
      without.push(await call(direct, body));
      through.push(await call(relay, body));
    }
    yield { what: `added to a ${kilobytes} KB call`, value: median(through) - median(without), unit: "ms", under: 5 };
  }
}
