// Summary: Show which unlanded branches would conflict with the base or with each other
// Usage: make agent-preview [JSON=1]
// It changes nothing, and runs no gates: two branches that merge cleanly can still be red together.

import pLimit from "p-limit";
import { command } from "../../lib/command.ts";
import { agentBranches } from "../../lib/git/branches.ts";
import { conflictsOf } from "../../lib/git/conflicts.ts";
import { workOn } from "../../lib/git/merge.ts";
import { short } from "../../lib/git/repo.ts";
import type { Run } from "../../lib/run.ts";
import { count, oneLine, print, printJson, say, some, table } from "../../lib/terminal.ts";
import { readQueue } from "../../lib/tickets.ts";
import { branchOf } from "../../lib/trackers/ticket.ts";

export interface Preview {
  base: string;
  /** `conflicts` are the files in which it conflicts with the base. */
  branches: { id: string; title: string; branch: string; state: string; conflicts: string[] }[];
  pairs: { ids: string[]; files: string[] }[];
}

export async function preview(run: Run): Promise<Preview> {
  const [{ base, entries }, tips] = await Promise.all([readQueue(run), agentBranches(run.repo)]);
  const found = await pLimit(4).map(entries, async ({ ticket, state, progress }) => {
    const tip = state !== "done" && tips.get(branchOf(ticket));
    if (!tip) return [];
    const work = await workOn(run.repo, tip, base, progress.fork).catch((error) => say(error.message, ticket));
    return work && work.tip !== work.fork ? [{ ticket, state, work }] : [];
  });
  const waiting = found.flat().sort((a, b) => a.ticket.id.localeCompare(b.ticket.id, "en", { numeric: true }));
  const works = waiting.map(({ work }) => work);
  const { withBase, pairs } = await conflictsOf(run.repo, base, works);
  return {
    base,
    branches: waiting.map(({ ticket, state }, i) => {
      return { id: ticket.id, title: ticket.title, branch: branchOf(ticket), state, conflicts: withBase[i] ?? [] };
    }),
    pairs: pairs.map(({ a, b, files }) => ({ ids: [a, b].map((i) => waiting[i]?.ticket.id ?? ""), files })),
  };
}

/** One line for each set of files, since many branches often meet in the same one. */
function describe({ id, conflicts }: Preview["branches"][number], pairs: Preview["pairs"], base: string): string[] {
  const rivals = new Map<string, string[]>(conflicts.length > 0 ? [[some(conflicts), [base]]] : []);
  for (const { ids, files } of pairs.filter(({ ids }) => ids.includes(id)))
    rivals.set(some(files), [...(rivals.get(some(files)) ?? []), ...ids.filter((other) => other !== id)]);
  return [...rivals].map(([files, others]) => oneLine(`conflicts with ${some(others)} in ${files}`));
}

command(import.meta, async (run, args) => {
  const view = await preview(run);
  if (args.JSON) return printJson(view);
  if (view.branches.length === 0) return print("No branch has work that is still to land.");
  const rows = view.branches.flatMap((branch) => {
    const [first = "merges cleanly", ...more] = describe(branch, view.pairs, run.repo.base);
    return [[branch.id, oneLine(branch.title, 30), first], ...more.map((line) => ["", "", line])];
  });
  const withBase = view.branches.filter(({ conflicts }) => conflicts.length > 0).length;
  print(
    `${table(rows)}\n\nConflicts: ${withBase} with ${run.repo.base} at ${short(view.base)}, ${count(view.pairs.length, "pair")} of branches`,
  );
});
