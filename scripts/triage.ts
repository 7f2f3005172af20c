// Summary: Say which open tickets an agent could finish, and what the others lack
// Usage: make agent-triage [N="<tickets>"] [OUTSIDE=1] [JSON=1]
// It changes no ticket. An agent reads an issue by an untrusted author only if N= names it, or with OUTSIDE=1.

import pLimit from "p-limit";
import { runErrand } from "../lib/agent/errand.ts";
import { quoted } from "../lib/agent/prompt.ts";
import { command } from "../lib/command.ts";
import { Failure, messageOf } from "../lib/failure.ts";
import { howToQueue } from "../lib/finding/proposals.ts";
import { batches, unjudged, type Verdict, verdictOn } from "../lib/finding/triage.ts";
import { visible } from "../lib/github/text.ts";
import { checkAgents } from "../lib/preflight.ts";
import type { Entry } from "../lib/queue.ts";
import type { Run } from "../lib/run.ts";
import { oneLine, print, printJson } from "../lib/terminal.ts";
import { pick, readQueue } from "../lib/tickets.ts";
import { finder } from "../lib/trackers/blockers.ts";
import { named, type Surveyed } from "../lib/trackers/ticket.ts";

/** For one command, and for one agent. */
const MAX_TICKETS = 100;
const BATCH = { tickets: 20, characters: 60_000 };
const TOO_LONG = "it is too long to judge; split it";

export interface Row extends Verdict {
  id: string;
  title: string;
  file: string;
  queued: boolean;
  /** Its author is not trusted, and its text may have swayed the verdict. */
  outside: boolean;
  blockedBy: string[];
  /** The commands to type next. */
  next: string[];
}

export interface Triage {
  tickets: Row[];
  problems: { file: string; message: string }[];
  /** Some ticket that was meant for an agent has no verdict. */
  failed: boolean;
}

const byNumber = new Intl.Collator("en", { numeric: true }).compare;

export async function triage(run: Run, { N, outside }: { N?: string; outside?: boolean } = {}): Promise<Triage> {
  using lock = run.locks.take("triage");
  if (!lock) throw new Failure("a triage is already under way; wait for it to end");
  const queue = await readQueue(run);
  const entries = new Map(queue.entries.map((entry) => [entry.ticket.id, entry]));
  const open = (await run.tracker.survey("open")).filter(({ id }) => entries.get(id)?.state !== "done");
  const isQueued = ({ status }: Surveyed): number => Number(status === "queued");
  const chosen = N ? await only(run, open, N) : open.sort((a, b) => isQueued(a) - isQueued(b) || byNumber(a.id, b.id));

  const verdicts = new Map<string, Verdict>();
  const wanted: Surveyed[] = [];
  for (const listed of chosen) {
    const excuse =
      excuseFor(listed, entries.get(listed.id), Boolean(N || outside)) ??
      (wanted.length >= MAX_TICKETS && `one triage judges ${MAX_TICKETS} tickets`);
    const ticket = excuse ? listed : await whole(run, listed);
    if (excuse) verdicts.set(ticket.id, unjudged(excuse));
    else if (ticket.text.length > BATCH.characters) verdicts.set(ticket.id, unjudged(TOO_LONG));
    else wanted.push(ticket);
  }

  if (wanted.length > 0) await checkAgents(run);
  // A stranger's text never shares a pass with a trusted ticket, whose verdict it could sway.
  const groups = [false, true].map((isOutside) => wanted.filter((it) => Boolean(it.isOutside) === isOutside));
  const inSlot = pLimit(run.config.AGENT_CONCURRENCY);
  const passes = groups.flatMap((group) => batches(group, BATCH)).map((batch, i) => inSlot(judge, run, batch, i + 1));
  const judged = new Map((await Promise.all(passes)).flat());
  run.signal.throwIfAborted();

  const openIds = new Set(open.map(({ id }) => id));
  const tickets = chosen.map((ticket): Row => {
    const { id, title, file, blockers, isOutside = false } = ticket;
    const verdict = (judged.get(id) ?? verdicts.get(id)) as Verdict;
    const blockedBy = entries.get(id)?.blockedBy ?? blockers.filter((blocker) => openIds.has(blocker));
    const queued = (entries.get(id)?.ticket ?? ticket).status === "queued";
    const canRetry =
      verdict.verdict === "unjudged" && verdict.reason !== TOO_LONG && !excuseFor(ticket, entries.get(id), true);
    const retry = canRetry ? [`make agent-triage ${named(ticket)}`] : [];
    const next = verdict.verdict === "ready" && !queued ? howToQueue(ticket) : retry;
    return { id, title, file, ...verdict, queued, outside: isOutside, blockedBy, next };
  });
  const problems = N ? [] : queue.problems.map(({ file, message }) => ({ file, message }));
  return { tickets, problems, failed: [...judged.values()].some(({ verdict }) => verdict === "unjudged") };
}

async function only(run: Run, open: Surveyed[], N: string): Promise<Surveyed[]> {
  const find = finder(open);
  const found = new Set<Surveyed>();
  for (const typed of find(N) ? [N] : N.split(/[\s,]+/).filter(Boolean)) {
    const ticket = find(typed) ?? find((await pick(run, typed)).id);
    if (!ticket) throw new Failure(`ticket ${typed} is not open; make agent-triage judges those that are`);
    found.add(ticket);
  }
  return [...found];
}

/** Why no agent is asked about it. */
function excuseFor(ticket: Surveyed, entry: Entry | undefined, mayBeOutside: boolean): string | undefined {
  if (ticket.obstacle) return ticket.obstacle;
  if (entry?.state === "working") return "it is being worked";
  if (entry?.state === "held" && entry.progress.held) return `it is held: ${entry.reason}`;
  if (ticket.isOutside && !mayBeOutside) return "its author is not trusted, so no agent has read it";
}

/** With the comments that an implementer would get, and nothing that is hidden from a person. */
async function whole(run: Run, ticket: Surveyed): Promise<Surveyed> {
  const { text } = (ticket.isOutside ? undefined : await run.tracker.read(ticket.id)) ?? ticket;
  return { ...ticket, text: text.length > BATCH.characters ? text : visible(text) };
}

async function judge(run: Run, batch: Surveyed[], part: number): Promise<[string, Verdict][]> {
  const values = {
    tickets: batch.map(({ id, text }) => `### Ticket ${JSON.stringify(id)}\n\n${quoted(text)}`).join("\n\n"),
    outsiders: batch[0]?.isOutside ? "people outside the project" : "",
  };
  try {
    const { outcome, summary, output } = await runErrand(run, "triage", { part: String(part), values });
    if (outcome !== "done") throw new Failure(summary || `the agent reported ${outcome}`);
    return batch.map(({ id }) => [id, verdictOn(id, output)]);
  } catch (error) {
    return batch.map(({ id }) => [id, unjudged(oneLine(messageOf(error)))]);
  }
}

const HEADINGS: Record<Verdict["verdict"], string> = {
  ready: "An agent could finish",
  lacking: "Lacking something",
  person: "For a person",
  unjudged: "Not judged",
};

function describe({ id, title, file, verdict, reason, lacks, queued, outside, blockedBy, next }: Row): string {
  const lines = [
    `${id}  ${oneLine(title)}${queued ? "  (queued)" : ""}`,
    oneLine(reason),
    ...lacks.map((item) => `- ${item}`),
    blockedBy.length > 0 && oneLine(`waits for ${blockedBy.join(", ")}`),
    outside && `by an outside author: read ${file}${verdict === "ready" && !queued ? ", then label it there" : ""}`,
    ...next.map((line) => `$ ${line}`),
  ];
  return lines.filter(Boolean).join("\n      ");
}

command(import.meta, async (run, args) => {
  const { tickets, problems, failed } = await triage(run, { N: args.N, outside: Boolean(args.OUTSIDE) });
  const sections = [
    ...Object.entries(HEADINGS).map(([kind, heading]) => [
      heading,
      ...tickets.filter(({ verdict }) => verdict === kind).map(describe),
    ]),
    ["Problems", ...problems.map(({ file, message }) => oneLine(`${file}: ${message}`))],
  ];
  const shown = sections.filter((lines) => lines.length > 1).map((lines) => lines.join("\n  "));
  if (args.JSON) printJson({ tickets, problems });
  else print(shown.join("\n\n") || "There are no open tickets.");
  return Number(failed);
});
