// What has landed, read from the trailers on the base. Git is the truth about this, not the journal.

import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { isSameTicket, type Ticket } from "../trackers/ticket.ts";
import { isAncestor, type Repo } from "./repo.ts";

interface Landing {
  commit: string;
  id: string;
  fingerprint: string;
}

interface Index {
  base: string;
  landings: Landing[];
}

/** The commit in which a ticket landed, if it has. */
export type Landed = (ticket: Pick<Ticket, "id" | "fingerprint">) => string | undefined;

/** With no fingerprint, any ticket of that id will do. */
type Lookup = (ticket: { id: string; fingerprint?: string }) => string | undefined;

const latest = new WeakMap<Repo, { index: Index; landed: Lookup }>();

export function trailers(ticket: Ticket): string {
  return `Agent-Ticket: ${ticket.id}\nTicket-Fingerprint: ${ticket.fingerprint}\n`;
}

/** Only commits newer than the last look are read, so that a long history costs once. */
export async function landedOn(repo: Repo, base: string): Promise<Lookup> {
  const known = latest.get(repo);
  if (known?.index.base === base) return known.landed;
  const file = join(repo.state, "landed.json");
  let index = known?.index ?? readIndex(file);
  if (index?.base !== base) {
    const earlier = index && (await isAncestor(repo, index.base, base)) ? index : undefined;
    index = { base, landings: [...(await readTrailers(repo, base, earlier?.base)), ...(earlier?.landings ?? [])] };
    if (!known) {
      mkdirSync(repo.state, { recursive: true });
      writeFileAtomic.sync(file, JSON.stringify(index), { fsync: false });
    }
  }
  const byId = new Map<string, Landing[]>();
  for (const landing of index.landings) byId.set(landing.id, [...(byId.get(landing.id) ?? []), landing]);
  const landed: Lookup = ({ id, fingerprint }) =>
    byId
      .get(id)
      ?.find((it) => fingerprint === undefined || !it.fingerprint || isSameTicket(it.fingerprint, fingerprint))?.commit;
  latest.set(repo, { index, landed });
  return landed;
}

function readIndex(file: string): Index | undefined {
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch {
    return undefined;
  }
}

// A `git pull` can leave landings behind a merge's second parent, so those are followed too. Behind a landing's own
// second parent are an agent's commits, whose messages prove nothing.
async function readTrailers(repo: Repo, base: string, since?: string): Promise<Landing[]> {
  const value = (key: string): string => `%(trailers:key=${key},valueonly,unfold,separator=%x02)`;
  const format = `--format=%x00%H%x01%P%x01${value("Agent-Ticket")}%x01${value("Ticket-Fingerprint")}`;
  const listed =
    await repo.sh`git rev-list --topo-order --no-commit-header ${format} ${base} ${since ? [`^${since}`] : []} --`;
  const trusted = new Set([base]);
  return listed.split("\0").flatMap((record) => {
    const [commit = "", parents = "", id, fingerprint = ""] = record.trimEnd().split("\x01");
    if (!trusted.has(commit)) return [];
    for (const parent of parents.split(" ", id ? 1 : undefined)) trusted.add(parent);
    return id ? [{ commit, id, fingerprint }] : [];
  });
}
