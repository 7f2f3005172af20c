// Summary: Have read-only agents propose tickets, which wait for you to queue them
// Usage: make agent-audit [FOCUS=<angle, or your own words>] [DRY_RUN=1]
// The angles are bugs, tests, security and docs. DRY_RUN=1 runs the agents and prints their proposals, but files none.

import pLimit from "p-limit";
import * as z from "zod";
import { runErrand } from "../lib/agent/errand.ts";
import { listed, quoted } from "../lib/agent/prompt.ts";
import { command } from "../lib/command.ts";
import { Failure, messageOf } from "../lib/failure.ts";
import { isAlike, recallAudits, rememberAudits, unanswered } from "../lib/finding/proposals.ts";
import { baseCommit } from "../lib/git/repo.ts";
import { visible } from "../lib/github/text.ts";
import { concurrencyOf } from "../lib/launcher/presence.ts";
import { checkAgents } from "../lib/preflight.ts";
import { perRun, type Run } from "../lib/run.ts";
import { count, oneLine, print, say } from "../lib/terminal.ts";
import { PROPOSED } from "../lib/trackers/proposal.ts";
import { errandId, hasLabel, named, type Ticket } from "../lib/trackers/ticket.ts";

/** One agent for each. Add, change or remove them as you like. */
const ANGLES: Record<string, string> = {
  bugs: "Bugs: wrong results, lost data, swallowed errors, races, and input that is empty, large or malformed.",
  tests: "Tests: behaviour that matters and that no test would miss if it broke, and tests that cannot fail.",
  security:
    "Security: untrusted input that reaches a shell, a query, a path or a page; missing checks; leaked secrets.",
  docs: "Docs: commands, examples and statements that the code contradicts, and features that nothing describes.",
};
/** How many proposals one agent may file. */
const MAX_EACH = 3;
/** With this many unanswered, the daily audit waits. */
const MAX_UNANSWERED = 10;
/** How many titles of each kind an agent is told. All of them count as duplicates. */
const MAX_TOLD = 300;
const HOUR_MS = 3_600_000;

/** What a person does not see when they queue a ticket must not be in it. */
const text = (limit: number) =>
  z
    .string()
    .transform((typed) => visible(typed.slice(0, limit)))
    .pipe(z.string().min(1));
const proposal = z.object({
  title: text(1000)
    .transform((typed) => oneLine(typed, 120))
    .pipe(z.string().min(1)),
  problem: text(4000),
  evidence: text(4000),
  criteria: z.array(text(1000).transform((typed) => oneLine(typed, 1000))).min(1),
});

type Proposal = z.infer<typeof proposal>;

export interface Audit {
  /** In a dry run, none has a ticket. */
  proposals: (Proposal & { ticket?: Ticket })[];
  duplicates: number;
  /** Why an angle gave no answer. */
  failures: string[];
}

/** The launcher's own audit heeds make agent-pause and make agent-concurrency. */
export async function audit(run: Run, focus?: string, { byLauncher = false } = {}): Promise<Audit> {
  const { config, tracker } = run;
  if ([PROPOSED, "needs-triage"].some((name) => hasLabel({ labels: [config.AGENT_LABEL] }, name)))
    throw new Failure(
      `AGENT_LABEL is ${config.AGENT_LABEL}, so proposals would queue themselves; choose another label`,
    );
  using lock = run.locks.take("audit");
  if (!lock) throw new Failure("an audit is already under way; wait for it to end");
  await checkAgents(run);
  const base = await baseCommit(run.repo);
  const angles = await anglesFor(run, focus);

  const [open, earlier] = [await tracker.survey("open"), await tracker.survey("proposed")];
  if (tracker.files) earlier.push(...(await tracker.list()).tickets.filter(({ status }) => status === "dropped"));
  const remembered = recallAudits(run).titles;
  const known = [...open, ...earlier].map(({ title }) => title).concat(remembered);
  // A stranger's title could steer an agent whose words are then filed in the user's name.
  const titles = (tickets: typeof open): string[] => tickets.flatMap((it) => (it.isOutside ? [] : [it.title]));
  const told = (all: string[]): string => listed([...new Set(all)].slice(-MAX_TOLD).map((it) => oneLine(it, 120)));
  const result: Audit = { proposals: [], duplicates: 0, failures: [] };

  async function look(name: string, angle: string): Promise<Proposal[]> {
    if (byLauncher && run.journal.read().isPaused) throw new Failure("the queue was paused");
    const values = {
      angle: quoted(angle),
      most: String(MAX_EACH),
      open: told(titles(open)),
      earlier: told([...titles(earlier), ...remembered, ...result.proposals.map(({ title }) => title)]),
    };
    const { outcome, summary, output } = await runErrand(run, "audit", { part: name, values });
    if (outcome !== "done") throw new Failure(summary || `the agent reported ${outcome}`);
    if (!Array.isArray(output)) throw new Failure("its report has no list of proposals");
    const valid = output.slice(0, 50).flatMap((item) => proposal.safeParse(item).data ?? []);
    if (valid.length < output.length)
      say(`${name}: left out ${count(output.length - valid.length, "incomplete proposal")}`);
    return valid;
  }

  async function file(found: Proposal[]): Promise<void> {
    const most = result.proposals.length + MAX_EACH;
    for (const it of found) {
      if (result.proposals.length === most) return;
      const isKnown = known.some((title) => isAlike(title, it.title));
      const ticket = isKnown || run.dryRun ? undefined : await propose(run, it);
      known.push(it.title);
      // A tracker answers with the ticket that it already has, if one with that title was turned down.
      if (isKnown || (ticket && ticket.status !== "idle")) result.duplicates++;
      else result.proposals.push({ ...it, ticket });
    }
  }

  // Each angle is filed as it ends, so that a stop loses only those that are under way.
  const [inSlot, inTurn] = [pLimit(byLauncher ? concurrencyOf(run) : config.AGENT_CONCURRENCY), pLimit(1)];
  await Promise.all(
    angles.map(([name, angle]) =>
      inSlot(async () => inTurn(file, await look(name, angle))).catch((error) =>
        result.failures.push(`${name}: ${messageOf(error)}`),
      ),
    ),
  );
  run.signal.throwIfAborted();
  if (!focus && !run.dryRun && result.failures.length === 0) rememberAudits(run, { base });
  return result;
}

async function anglesFor(run: Run, focus?: string): Promise<[name: string, angle: string][]> {
  const all = Object.entries(ANGLES);
  if (!focus?.trim()) {
    if (run.dryRun || !(await run.tracker.isPublic?.())) return all;
    say(
      "security is left out, since its findings would be public; see them with make agent-audit FOCUS=security DRY_RUN=1",
    );
    return all.filter(([name]) => name !== "security");
  }
  const names: string[] = focus.toLowerCase().match(/[^\s,]+/g) ?? [];
  const chosen = all.filter(([name]) => names.includes(name));
  return chosen.length === new Set(names).size && chosen.length > 0 ? chosen : [["focus", focus]];
}

function bodyOf({ problem, evidence }: Proposal): string {
  return `${problem}\n\n**Evidence**\n\n${evidence}`;
}

async function propose(run: Run, it: Proposal): Promise<Ticket | undefined> {
  const id = await run.tracker.propose(it.title, bodyOf(it), { id: errandId("audit") }, it.criteria.slice(0, 20));
  rememberAudits(run, { titles: [...recallAudits(run).titles, it.title] });
  return run.tracker.read(id);
}

const nextTry = perRun(() => ({ at: 0 }));

/** For the launcher, when the queue is empty. It is cheap to call often, and an audit's trouble never ends a run. */
export async function auditIfDue(run: Run): Promise<void> {
  if (run.config.AGENT_AUDIT !== "daily" || run.dryRun || Date.now() < nextTry(run).at) return;
  const { errands, isPaused } = run.journal.read();
  if (isPaused || Date.now() - Date.parse(errands.get("audit") ?? "") < 24 * HOUR_MS) return;
  nextTry(run).at = Date.now() + HOUR_MS;
  try {
    if (recallAudits(run).base === (await baseCommit(run.repo))) return;
    const waiting = (await unanswered(run)).length;
    if (waiting >= MAX_UNANSWERED)
      return say(`no audit while ${waiting} proposals are unanswered; see make agent-report`);
    const { proposals, failures } = await audit(run, undefined, { byLauncher: true });
    for (const failure of failures) say(`the audit did not cover ${failure}`);
    say(
      `the audit proposed ${count(proposals.length, "ticket")}${proposals.length > 0 ? "; see make agent-report" : ""}`,
    );
  } catch (error) {
    if (!run.signal.aborted) say(`the audit failed: ${messageOf(error)}`);
  }
}

command(import.meta, async (run, { FOCUS }) => {
  const { proposals, duplicates, failures } = await audit(run, FOCUS);
  for (const { ticket, ...it } of proposals) {
    const lines = ticket
      ? [`${ticket.id}  ${it.title}`, ticket.file, `$ make agent-requeue ${named(ticket)}`]
      : [it.title, ...bodyOf(it).split(/\n+/), ...it.criteria.map((item) => `- [ ] ${item}`)];
    print(`${lines.join("\n    ")}\n`);
  }
  const filed = run.dryRun ? "Would file" : "Filed";
  print(
    `${filed} ${count(proposals.length, "proposal")}, and left out ${count(duplicates, "duplicate")}. None is queued.`,
  );
  if (failures.length > 0) throw new Failure(`the audit did not cover ${failures.join("; ")}`);
});
