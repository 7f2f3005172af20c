// What the page shows of one ticket, and which actions it offers.

import { listDesks } from "../../lib/desk/records.ts";
import { messageOf } from "../../lib/failure.ts";
import { tipOf } from "../../lib/git/repo.ts";
import { type Entry, isReady } from "../../lib/queue.ts";
import type { Run } from "../../lib/run.ts";
import { liveStacks } from "../../lib/sandboxes/services.ts";
import { pick } from "../../lib/tickets.ts";
import { branchOf } from "../../lib/trackers/ticket.ts";
import { diffOf, spelledOut } from "../../lib/views/diff.ts";
import { gatesUnderWay, passesUnderWay } from "../../lib/views/status.ts";
import type { Detail } from "./protocol.ts";
import type { Timeline } from "./timeline.ts";

const MAX_PATCH_BYTES = 1024 * 1024;

export async function detailOf(run: Run, entry: Entry, timeline: Timeline): Promise<Detail> {
  const { ticket, state, progress } = entry;
  const branch = branchOf(ticket);
  const tip = await tipOf(run.repo, branch);
  const passes = passesUnderWay(run).filter(({ id }) => id === ticket.id);
  const desk = listDesks(run).find((it) => it.ticket.id === ticket.id);
  const ports = liveStacks(run.repo).flatMap((stack) => (stack.branch === branch ? stack.ports : []));
  const links = [
    { name: "App", url: desk?.url },
    ...ports.map(({ service, port, url }) => ({ name: `${service}:${port}`, url })),
    { name: "Pull request", url: progress.pull?.url },
    { name: "Issue", url: ticket.task?.issue ?? /^https?:.*/.exec(ticket.file)?.[0] },
  ];

  const isOpen = state !== "done";
  // During the first pass, the branch is still where it began.
  const hasWork = tip && !(progress.open?.step === "implement" && tip === progress.open.base);
  const isAtRest = isOpen && passes.length === 0 && hasWork;
  const hasApp = Boolean(run.config.AGENT_DEV) || run.config.AGENT_COMPOSE.length > 0;
  const offers: [string, string, unknown][] = [
    ["land", "Land", isAtRest],
    ["publish", "Publish", isAtRest],
    ["requeue", state === "idle" ? "Queue" : "Requeue", (state === "held" && !isReady(entry)) || state === "idle"],
    ["restart", "Restart agent", passes.length > 0],
    ["up", "Start app", isOpen && hasApp && !desk],
    ["down", "Stop sandbox", desk],
    ["rebuild", "Rebuild sandbox", isOpen && (isAtRest || desk)],
    ["edit", "Open in editor", hasWork],
  ];
  return {
    branch,
    tip,
    revision: ticket.revision,
    timeline: timeline.read([...passes, ...gatesUnderWay(run)].map(({ log }) => log)),
    tokens: timeline.tokens,
    links: links.flatMap(({ name, url }) => (url ? { name, url } : [])),
    actions: offers.flatMap(([action, label, isOffered]) => (isOffered ? { action, label } : [])),
    takesFollowUp: isOpen || Boolean(ticket.task),
  };
}

export async function patchOf(run: Run, id: string): Promise<{ patch: string; isCut: boolean }> {
  const { patch } = await diffOf(run, await pick(run, id)).catch((error) => {
    if (!messageOf(error).includes("has no work on it yet")) throw error;
    return { patch: Buffer.alloc(0) };
  });
  const isCut = patch.length > MAX_PATCH_BYTES;
  // At the end of a line, so that half of a secret is not left unredacted.
  return { patch: spelledOut(isCut ? patch.subarray(0, patch.lastIndexOf(10, MAX_PATCH_BYTES) + 1) : patch), isCut };
}
