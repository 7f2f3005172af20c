// Finds where a stack of merges turns red.

export interface Found<Red> {
  /** How many merges can land. That prefix was gated and green, unless it is empty. */
  green: number;
  /** The verdict on the prefix that is one longer. There is none if the whole stack is green. */
  red?: Red;
}

/** Gates the tip, and only if that is red, as many of the prefixes at once as there are free slots. */
export async function searchPrefixes<Red>(
  length: number,
  gate: (length: number) => Promise<Red | undefined>,
  freeSlots: () => number,
): Promise<Found<Red>> {
  let red = await gate(length);
  if (!red) return { green: length };
  let [low, high] = [0, length];
  while (high - low > 1) {
    const count = Math.min(Math.max(1, freeSlots()), high - low - 1);
    const probes = Array.from({ length: count }, (_, i) => low + Math.round(((i + 1) * (high - low)) / (count + 1)));
    const verdicts = await Promise.all(probes.map(gate));
    // A later merge can mend an earlier one, so the longest green prefix wins over a shorter red one.
    const longestGreen = verdicts.findLastIndex((verdict) => !verdict);
    low = probes[longestGreen] ?? low;
    high = probes[longestGreen + 1] ?? high;
    red = verdicts[longestGreen + 1] ?? red;
  }
  return { green: low, red };
}
