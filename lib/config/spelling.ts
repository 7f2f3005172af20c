import { closest, distance } from "fastest-levenshtein";

/** " (did you mean X?)" when one of `known` is near enough to `typed`, and nothing otherwise. */
export function didYouMean(typed: string, known: readonly string[]): string {
  if (known.length === 0) return "";
  const lower = known.map((word) => word.toLowerCase());
  const nearest = closest(typed.toLowerCase(), lower);
  const near = distance(typed.toLowerCase(), nearest) <= Math.max(2, nearest.length / 2);
  return near ? ` (did you mean ${known[lower.indexOf(nearest)]}?)` : "";
}
