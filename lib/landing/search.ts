// Finds where a stack of merges turns red.

export interface Found<Red> {
  /** How many merges can land. That prefix was gated and green, unless it is empty. */
  green: number;
  /** The verdict on the prefix that is one longer. There is none if the whole stack is green. */
  red?: Red;
}

/** Gates the tip of each batch. In the first that is red, it gates as many prefixes at once as there are free slots. */
export async function searchPrefixes<Red>(
  length: number,
  gate: (length: number) => Promise<Red | undefined>,
  freeSlots: () => number,
  batchSize: number = length,
): Promise<Found<Red>> {
  const tips = Array.from({ length: Math.ceil(length / batchSize) }, (_, i) => Math.min((i + 1) * batchSize, length));
  const ofTips = await Promise.all(tips.map(gate));
  const firstRed = ofTips.findIndex(Boolean);
  if (firstRed < 0) return { green: length };
  let [low, high, red] = [firstRed * batchSize, tips[firstRed] ?? length, ofTips[firstRed]];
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
