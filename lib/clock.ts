// Times in the user's own zone.

/** As 2027-01-31. */
export function dayOf(time: Date): string {
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

export function nextMidnight(now: Date): number {
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() + 1).getTime();
}

/** As 23:05:00, after its day if that is not today. */
export function clock(ms: number): string {
  const time = new Date(ms);
  return `${dayOf(time) === dayOf(new Date()) ? "" : `${dayOf(time)} `}${time.toTimeString().slice(0, 8)}`;
}
