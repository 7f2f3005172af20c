// Which tickets can start, in what order, and what holds back the rest. A pure function over plain data.

import { FRESH, isInPull, type Progress } from "./progress.ts";
import { idKey, isSameTicket, type Listing, named, type Ticket } from "./trackers/ticket.ts";

export type State = "ready" | "working" | "blocked" | "held" | "idle" | "done";

export interface Entry {
  ticket: Ticket;
  progress: Progress;
  state: State;
  blockedBy: string[];
  reason: string;
}

/** What git, the journal and the locks know of a ticket. */
export interface Facts {
  progress: Progress;
  /** The commit on the base in which it landed. */
  landed?: string;
  /** The commit in which the journal saw it land, where the base no longer has that. */
  unlanded?: string;
  /** Whether a live process has it. */
  taken: boolean;
}

const ORDER: State[] = ["ready", "working", "blocked", "held", "idle", "done"];
const isNew = ({ progress }: Entry): boolean => progress.next === "implement" && progress.trail.passes === 0;
const byNumber = new Intl.Collator("en", { numeric: true }).compare;

export function planQueue({ tickets, problems, outside }: Listing, factsOf: (ticket: Ticket) => Facts): Entry[] {
  const entries = new Map(tickets.map((ticket) => [ticket.id, standing(ticket, factsOf(ticket))]));
  const unreadable = new Map(problems.map(({ id = "", file }) => [idKey(id), file]));
  for (const entry of entries.values()) {
    if (entry.state === "done") continue;
    entry.blockedBy = entry.ticket.blockers.filter(
      (id) => (entries.get(id)?.state ?? outside?.get(id)?.status) !== "done",
    );
    if (entry.blockedBy.length > 0 && entry.state === "ready") entry.state = "blocked";
  }
  const { chain, cycleOf } = chains([...entries.values()]);

  const why = (id: string, { ticket }: Entry): string => {
    const blocker = entries.get(id);
    const elsewhere = blocker ? undefined : outside?.get(id);
    if (elsewhere?.status === "unknown") return `${id}, which cannot be looked up: ${elsewhere.reason}`;
    if ((elsewhere ?? blocker?.ticket)?.status === "dropped")
      return `${id}, which was closed without being done (edit ${ticket.file})`;
    if (elsewhere) return id;
    if (!blocker)
      return unreadable.has(idKey(id))
        ? `${id}, whose file ${unreadable.get(idKey(id))} has a problem`
        : `"${id}", which is no known ticket (edit ${ticket.file})`;
    if (cycleOf.get(id) === cycleOf.get(ticket.id)) return `${id}, in a cycle of blockers (edit ${ticket.file})`;
    if (blocker.state === "held") return `${id}, which is held (${release(blocker)})`;
    if (blocker.state === "idle") return `${id}, which is not queued (make agent-requeue ${named({ id })})`;
    return id;
  };
  for (const entry of entries.values()) {
    if (entry.state === "blocked") entry.reason = `waits for ${entry.blockedBy.map((id) => why(id, entry)).join("; ")}`;
  }

  return [...entries.values()].sort(
    (a, b) =>
      ORDER.indexOf(a.state) - ORDER.indexOf(b.state) ||
      // Work that has been paid for is finished before more is begun.
      Number(isNew(a)) - Number(isNew(b)) ||
      a.ticket.priority - b.ticket.priority ||
      (chain.get(b.ticket.id) ?? 0) - (chain.get(a.ticket.id) ?? 0) ||
      byNumber(a.ticket.id, b.ticket.id),
  );
}

/** Whether the next move is the kit's. */
export function needsWork({ state, blockedBy, progress }: Entry): boolean {
  const isOurs = (state === "ready" || state === "working") && (!isInPull(progress) || Boolean(progress.held));
  return isOurs && blockedBy.length === 0;
}

/** The command that a person types to let a held ticket go on. */
export function release({ ticket, progress }: Pick<Entry, "ticket" | "progress">): string {
  return progress.held?.landable ? `make land ${named(ticket)}` : `make agent-requeue ${named(ticket)}`;
}

/** A task that is reviewed and green, and waits for `make land` or `make agent-publish`. */
export function isReady({ ticket, progress, state }: Entry): boolean {
  return state === "held" && Boolean(ticket.task && progress.held?.landable);
}

function standing(ticket: Ticket, facts: Facts): Entry {
  const isOurs = isSameTicket(facts.progress.fingerprint ?? ticket.fingerprint, ticket.fingerprint);
  const progress = isOurs ? facts.progress : FRESH;
  const is = (state: State, reason: string = ""): Entry => ({ ticket, progress, state, blockedBy: [], reason });

  if (facts.landed) return is("done", `landed in ${facts.landed.slice(0, 8)}`);
  if (ticket.status === "done") return is("done");
  if (ticket.status === "dropped") return is("idle", "closed without being done");
  // The same revision means that the hold's note never reached the ticket, or was stashed. Nobody has answered it.
  if (ticket.status === "held" || progress.held?.revision === ticket.revision) {
    const { held, pull, approved } = progress;
    const where = ticket.task && pull ? `; ${pull.url} ${pull.head === approved ? "has it" : "is behind"}` : "";
    return is("held", (held?.reason ?? ticket.reason ?? "marked ready-for-human") + where);
  }
  if (ticket.status === "idle") return is("idle", ticket.reason ?? "not queued");
  if (progress.pull?.state === "taken") return is("idle", `a person has taken over ${progress.pull.url}`);
  if (facts.unlanded)
    return is(
      "held",
      `it landed in ${facts.unlanded.slice(0, 8)}, but the base was reset or rebased since; mark it done if its work is still there`,
    );
  if (progress.next === "land" && !progress.held) return is("working", progress.waiting ?? "waiting to land");
  if (facts.taken) return is("working", progress.next);
  return is("ready", progress.waiting ?? (progress.next === "implement" ? "" : `next: ${progress.next}`));
}

/**
 * The longest chain of dependants behind each ticket, and a name that the tickets of one cycle share.
 * This is Kosaraju's algorithm, with no recursion, since a chain can be thousands long.
 */
function chains(entries: Entry[]): { chain: Map<string, number>; cycleOf: Map<string, string> } {
  const blockersOf = new Map(
    entries.map(({ ticket, blockedBy }) => [ticket.id, ticket.status === "dropped" ? [] : blockedBy]),
  );
  const dependantsOf = new Map(entries.map(({ ticket }): [string, string[]] => [ticket.id, []]));
  for (const [id, blockers] of blockersOf) for (const blocker of blockers) dependantsOf.get(blocker)?.push(id);

  const dependantsFirst = new Set<string>();
  const entered = new Set<string>();
  const stack = [...blockersOf.keys()];
  for (let id = stack.pop(); id !== undefined; id = stack.pop()) {
    if (entered.has(id)) dependantsFirst.add(id);
    else {
      entered.add(id);
      stack.push(id);
      for (const next of dependantsOf.get(id) ?? []) if (!entered.has(next)) stack.push(next);
    }
  }

  const cycleOf = new Map<string, string>();
  for (const first of [...dependantsFirst].reverse()) {
    const reached = [first];
    for (const id of reached) {
      if (cycleOf.has(id)) continue;
      cycleOf.set(id, first);
      for (const blocker of blockersOf.get(id) ?? []) reached.push(blocker);
    }
  }

  const chain = new Map<string, number>();
  for (const id of dependantsFirst) {
    const onward = (dependantsOf.get(id) ?? []).filter((next) => cycleOf.get(next) !== cycleOf.get(id));
    const longest = onward.reduce((most, next) => Math.max(most, 1 + (chain.get(next) ?? 0)), 0);
    chain.set(id, longest);
  }
  return { chain, cycleOf };
}
