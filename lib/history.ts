// Past events, for what the folded state has forgotten. The journal is read a piece at a time, however long it is.

import type { Stored, TicketEvent } from "./events.ts";
import type { Journal } from "./journal.ts";

const PIECE_BYTES = 1024 * 1024;

/** Oldest first. `from` is an offset: the journal's `size` at some earlier time. */
export function* eventsOf(journal: Journal, from: number = 0): Generator<Stored> {
  const { size } = journal;
  for (let [offset, to] = [from, from]; to < size; ) {
    // A line that the piece cuts short is read again with the next.
    to = Math.min(to + PIECE_BYTES, size);
    const piece: Stored[] = [];
    offset = journal.scan(offset, (event) => piece.push(event), to);
    yield* piece;
  }
}

/** Those at or after an ISO time. */
export function* eventsSince(journal: Journal, since: string): Generator<Stored> {
  for (const event of eventsOf(journal)) if (event.at >= since) yield event;
}

/** Of the ticket's latest life: an id that is worked again after it landed starts afresh. */
export function ticketEvents(journal: Journal, id: string): Stored<TicketEvent>[] {
  let [events, hasLanded]: [Stored<TicketEvent>[], boolean] = [[], false];
  for (const event of eventsOf(journal)) {
    if (!("ticket" in event) || event.ticket !== id) continue;
    if (hasLanded && event.type === "started") [events, hasLanded] = [[], false];
    hasLanded ||= event.type === "landed";
    events.push(event);
  }
  return events;
}
