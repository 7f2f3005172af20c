// A story's report and its steps' outputs, as Markdown. It is a view of the journal, written again as that grows.

import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { listed, quoted } from "../agent/prompt.ts";
import { isWriter, type Step } from "../config/schema.ts";
import type { Pass, Stored, TicketEvent } from "../events.ts";
import { short } from "../git/repo.ts";
import { advance, FRESH } from "../progress.ts";
import { perRun, type Run } from "../run.ts";
import { dollars } from "../spend/ledger.ts";
import { oneLine, plain } from "../terminal.ts";
import type { Ticket } from "../trackers/ticket.ts";
import { reportPath } from "./reports.ts";

const OUTPUTS: Partial<Record<Step, string>> = {
  refine: "criteria",
  design: "design",
  plan: "plan",
  tests: "tests",
  implement: "implement",
  repair: "repairs",
  resolve: "resolves",
  accept: "verdicts",
  review: "reviews",
  summarize: "summaries",
};

interface Round extends Pick<Pass, "step" | "issues"> {
  status: string;
  text: string;
}

/** A gate run belongs to the writer whose work it judged. */
type GateRun = { step?: Step; commit: string; log: string; result: string };

/** From here on, every process that works the ticket keeps its report up to date. */
export function beginReport(run: Run, ticket: Ticket): void {
  const folder = dirname(reportPath(run.repo, ticket));
  mkdirSync(folder, { recursive: true });
  writeFileAtomic.sync(join(folder, "story.md"), `${quoted(plain(ticket.text))}\n`, { fsync: false });
  writeReport(run, ticket);
}

/** `error` is one that the journal does not have, such as a missing key. */
export function writeReport(run: Run, { id }: { id: string }, error?: string): void {
  const folder = dirname(reportPath(run.repo, { id }));
  const pages = storyPages(id, eventsFor(run, id), error);
  for (const name of ["report", ...Object.values(OUTPUTS)]) {
    const [path, text] = [join(folder, `${name}.md`), pages[name] && `${plain(pages[name])}\n`];
    if (!text) rmSync(path, { force: true });
    else if (!existsSync(path) || readFileSync(path, "utf8") !== text)
      writeFileAtomic.sync(path, text, { fsync: false });
  }
}

const known = perRun(() => new Map<string, { offset: number; events: Stored[] }>());

/** Only what is new is read. An id that is worked again after it landed, or by another ticket, starts afresh. */
function eventsFor(run: Run, id: string): Stored[] {
  let { offset, events } = known(run).get(id) ?? { offset: 0, events: [] };
  const keep = (event: Stored): void => {
    const isOurs = "ticket" in event && event.ticket === id;
    const hasLanded = isOurs && event.type === "started" && events.some(({ type }) => type === "landed");
    if (hasLanded || (isOurs && event.type === "replaced")) events = [];
    const isGating = event.type === "gating" && event.tickets.includes(id);
    if (isOurs || isGating || (event.type === "gates" && events.length > 0)) events.push(event);
  };
  known(run).set(id, { offset: run.journal.scan(offset, keep), events });
  return events;
}

/** By file name. Whatever an agent or a ticket said is inside a fence. */
export function storyPages(id: string, events: Stored[], error?: string): Record<string, string> {
  const { rounds, gateRuns } = roundsOf(events);
  const spends = events.filter((event) => event.type === "spend");
  const cost = (some: typeof spends): string =>
    (some.some(({ basis, estimated }) => basis === "assumed" || estimated) ? "about " : "") +
    dollars(some.reduce((total, { usd }) => total + usd, 0));

  const pages: Record<string, string> = {};
  const rows = Object.entries(OUTPUTS).map(([step, name]) => {
    const own = rounds.filter((it) => it.step === step);
    const parts = own.map((it, i) => [`## Round ${i + 1}: ${it.status}`, quoted(it.text), listed(it.issues)]);
    if (own.length > 0) pages[name] = [`# ${step}`, ...parts.flat()].filter(Boolean).join("\n\n");
    const gated = gateRuns.filter((it) => it.step === step).length;
    const spent = cost(spends.filter((it) => it.step === step));
    return [
      step,
      own.at(-1)?.status ?? "not run",
      own.length,
      gated,
      spent,
      pages[name] ? `[${name}](${name}.md)` : "",
    ];
  });
  const table = [
    ["Step", "Status", "Rounds", "Gate runs", "Cost", "Output"],
    Array(6).fill("---"),
    ...rows,
    ["Total", "", rounds.length, gateRuns.length, cost(spends), ""],
  ];

  const { status, detail, unmet } = standing(events.filter((event) => "ticket" in event));
  const runs = gateRuns.map(
    ({ commit, step, result, log }) => `${short(commit)} after ${step}: ${result}; log: ${log}`,
  );
  pages.report = [
    `# Story \`${oneLine(id).replaceAll("`", "'")}\``,
    `**Status:** ${error ? "stopped" : status}. What was asked for is in [story.md](story.md).`,
    quoted(error ?? detail ?? ""),
    table.map((cells) => `| ${cells.join(" | ")} |`).join("\n"),
    ...(unmet.length > 0 ? ["## Still unmet", listed(unmet)] : []),
    ...(runs.length > 0 ? ["## Gate runs", listed(runs)] : []),
  ]
    .filter(Boolean)
    .join("\n\n");
  return pages;
}

function roundsOf(events: Stored[]): { rounds: Round[]; gateRuns: GateRun[] } {
  const [rounds, gateRuns]: [Round[], GateRun[]] = [[], []];
  let writer: Step | undefined;
  for (const event of events) {
    const round = "step" in event ? rounds.findLast(({ step }) => step === event.step) : undefined;
    if (event.type === "started") rounds.push({ step: event.step, status: "begun", text: "", issues: [] });
    if (event.type === "started" && isWriter(event.step)) writer = event.step;
    if (event.type === "pass" && round)
      Object.assign(round, { status: event.outcome, text: event.summary, issues: event.issues });
    if (event.type === "checked" && round) {
      const { subject = "", body = "" } = event.texts ?? {};
      const summary = event.step === "review" || !event.notes ? round.text : "";
      const text = [summary, event.notes, subject && `### The commit\n\n${subject}\n\n${body}`].filter(Boolean);
      // A judge's notes list its issues.
      const issues = event.notes ? [] : (event.issues ?? []);
      Object.assign(round, { status: event.outcome, text: text.join("\n\n"), issues });
    }
    if (event.type === "gating" && !gateRuns.some(({ log }) => log === event.log))
      gateRuns.push({ step: writer, commit: event.commit, log: event.log, result: "no verdict" });
    if (event.type === "gates") {
      const gateRun = gateRuns.findLast(({ commit }) => commit === event.commit);
      if (gateRun) gateRun.result = event.red ? `${event.red.gate} is red (${event.red.reason})` : "green";
    }
  }
  return { rounds, gateRuns };
}

function standing(events: Stored<TicketEvent>[]): { status: string; detail?: string; unmet: string[] } {
  const landing = events.find((event) => event.type === "landed");
  const before = landing ? events.slice(0, events.indexOf(landing)) : events;
  const { held, pull, waiting, errors, red, issues, next, trail } = before.reduce(advance, FRESH);
  const { accept, tests } = trail.latest;
  const sentBack = [accept, tests].flatMap((result) => (result?.outcome === "changes" ? result.issues : []));
  const unmet = [...new Set([...(red ? [`${red.gate} is red (${red.reason})`] : []), ...issues, ...sentBack])];
  if (landing) return { status: `landed as ${short(landing.commit)}`, detail: landing.pull, unmet };
  if (held) return { status: "held", detail: held.reason, unmet };
  if (errors.length > 0) return { status: `an error, at ${next}`, detail: errors.at(-1), unmet };
  if (pull && next === "land") return { status: "in a pull request", detail: waiting ?? pull.url, unmet };
  return { status: "not finished", detail: waiting, unmet };
}
