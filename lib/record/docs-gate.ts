// The docs gate: a ticket that changes a module changes its page too. It reads git objects, and runs nothing.

import type { Red } from "../events.ts";
import { changes } from "../git/changes.ts";
import { fileAt, type Repo } from "../git/repo.ts";
import { matcher } from "../globs.ts";
import { requeue } from "../hold.ts";
import { kitFile } from "../kit.ts";
import { isTestFile } from "../landing/holds.ts";
import { Log, logPath } from "../log.ts";
import type { Entry } from "../queue.ts";
import type { Run } from "../run.ts";
import { oneLine, say, some } from "../terminal.ts";
import { lockName } from "../tickets.ts";
import { hasLabel, slugOf, type Ticket } from "../trackers/ticket.ts";
import { logFile } from "./entries.ts";
import { moduleFinder, PAGES, pagesOf } from "./modules.ts";

const GATE = "docs gate";
const LABEL = "docs-exempt";
const TEMPLATE = `${PAGES}/_template.md`;

export function needsPages({ config }: Run, ticket: Ticket): boolean {
  return config.AGENT_DOCS_GATE.length > 0 && !hasLabel(ticket, LABEL);
}

/** `to` is the commit or tree in which this one ticket is merged into `from`. */
export async function docsGate(run: Run, ticket: Ticket, from: string, to: string): Promise<Red | undefined> {
  const stale = needsPages(run, ticket) ? await stalePages(run, from, to) : [];
  if (stale.length === 0) return undefined;
  const template = (await fileAt(run.repo, from, TEMPLATE)) ?? kitFile(`templates/docs/${TEMPLATE}`);
  using log = new Log(logPath(run.repo.state, `${slugOf(ticket)}-docs`));
  log.write(`A new page follows ${TEMPLATE}:\n\n${template.trim()}\n\n`);
  for (const { module, todo } of stale) log.write(`${oneLine(`${module} changed: ${todo}`, 1000)}\n`);
  log.write(`If no page needs a change, a person can give the ticket the label ${LABEL}.\n`);
  log.saveExcerpt();
  return {
    gate: GATE,
    command: "the host's own check that each changed module's page has changed too",
    reason: `${some(stale.map(({ todo }) => todo))}, or label the ticket ${LABEL}`,
    log: log.path,
  };
}

async function stalePages(run: Run, from: string, to: string): Promise<{ module: string; todo: string }[]> {
  const { repo, config } = run;
  const isGenerated = matcher(config.AGENT_GENERATED);
  const isSource = (path: string): boolean =>
    !path.startsWith(`${PAGES}/`) && path !== logFile(run) && !isGenerated(path) && !isTestFile(path);
  const moduleOf = moduleFinder(config.AGENT_DOCS_GATE);
  const changed = (await changes(repo, from, to)).map(({ path }) => path).filter(isSource);
  const modules = new Set(changed.flatMap((path) => moduleOf(path) ?? []));
  if (modules.size === 0) return [];

  const [before, after] = await Promise.all([filesIn(repo, from), filesIn(repo, to)]);
  const [oldPages, pages] = [pagesOf(before, moduleOf), pagesOf(after, moduleOf)];
  const wordsIn = async (tree: string, page: string): Promise<string> =>
    (await fileAt(repo, tree, page))?.replace(/\s/g, "") ?? "";
  const stale = [];
  for (const module of modules) {
    const page = pages.get(module) ?? oldPages.get(module) ?? "";
    const [was, is] = await Promise.all([wordsIn(from, page), wordsIn(to, page)]);
    if (!pages.has(module)) {
      if (is && is === was) stale.push({ module, todo: `delete or update ${page}` });
    } else if (!is) stale.push({ module, todo: `write ${page}` });
    else if (is === was) stale.push({ module, todo: `update ${page}` });
  }
  return stale;
}

async function filesIn(repo: Repo, tree: string): Promise<Set<string>> {
  return new Set((await repo.sh`git ls-tree -r -z --name-only ${tree}`).split("\0").filter(Boolean));
}

/** Lets a ticket that the docs gate stopped go on with no repair, once the gate no longer applies. The caller has its lock. */
export async function liftDocsRed(run: Run, ticket: Ticket): Promise<boolean> {
  const { red, held } = run.journal.progress(ticket);
  if (red?.gate !== GATE || needsPages(run, ticket)) return false;
  // A hold that a person made is theirs to end.
  if (ticket.status !== "queued" && (ticket.status !== "held" || !held || run.dryRun)) return false;
  if (held) await requeue(run, ticket);
  run.journal.append({ type: "exempted", ticket: ticket.id });
  say("the docs gate no longer applies to it", ticket);
  return true;
}

/** The same for a whole queue. Resolves to whether it has changed. */
export async function liftDocsReds(run: Run, entries: Entry[]): Promise<boolean> {
  let hasLifted = false;
  for (const { ticket, progress } of entries) {
    if (progress.red?.gate !== GATE || needsPages(run, ticket)) continue;
    using lock = run.locks.take(lockName(ticket));
    if (lock && (await liftDocsRed(run, ticket))) hasLifted = true;
  }
  return hasLifted;
}
