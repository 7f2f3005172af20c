// Finds what the kit made and no longer needs. Nothing here removes anything until its `remove` is called.

import { existsSync, readdirSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { agentBranches } from "./git/branches.ts";
import { checkNotInUse, moveBranch } from "./git/checkout.ts";
import { isAncestor } from "./git/repo.ts";
import { leftSandboxes, leftScratch } from "./recover.ts";
import type { Run } from "./run.ts";
import { projectId, type Store } from "./sandboxes/backend.ts";
import { containerBackend, type Engine, engineShell } from "./sandboxes/container.ts";
import { engineId } from "./sandboxes/engine.ts";
import { folders } from "./sandboxes/folders.ts";
import { lockName, readQueue, WORKER } from "./tickets.ts";
import { branchOf, slugOf } from "./trackers/ticket.ts";

/** It has either a reason to be kept, or a way to remove it, which resolves to false if it turns out to be in use. */
export interface Leftover {
  kind: "sandbox" | "stack" | "layer" | "image" | "cache" | "scratch" | "log" | "branch";
  name: string;
  kept?: string;
  remove?(): Promise<unknown>;
}

const PINS = "refs/nightcrew/layers";

/** Each warm layer's [backend, name], newest first. */
async function pins({ repo }: Run): Promise<string[][]> {
  const listed = await repo.sh`git for-each-ref --sort=-committerdate ${"--format=%(refname:lstrip=3)"} ${PINS}`;
  return listed.split("\n").flatMap((line) => (line ? [line.split("/")] : []));
}

/** Those that this repository has used, so that cleaning never starts an engine or builds an image. */
export async function backendsUsed(run: Run): Promise<string[]> {
  const used = [run.config.AGENT_SANDBOX, ...(await pins(run)).map(([backend = ""]) => backend)];
  return [...new Set(used)].filter((name) => name !== "auto");
}

async function storeOf(run: Run, name: string, engine?: Engine): Promise<Store> {
  if (name === "kubernetes") return (await import("./kubernetes/backend.ts")).kubernetesStore(run);
  const { gitDir } = run.repo;
  return engine ? containerBackend(engine, "", engineId(gitDir), "") : folders(name, projectId(gitDir));
}

/** The newest layer and image are what the next run starts from, so they stay unless `all` is set. */
export async function leftInBackend(run: Run, name: string, all: boolean): Promise<Leftover[]> {
  const engine = name === "docker" || name === "podman" ? name : undefined;
  const store = await storeOf(run, name, engine);
  const [dead, existing, stored] = [await leftSandboxes(run, store), await store.sandboxes(), await store.layers()];
  const sandboxes = dead.map(
    (id): Leftover => ({ kind: "sandbox", name: `${name} ${id}`, remove: () => store.remove([id]) }),
  );

  const pinned = (await pins(run)).flatMap(([backend, layer = ""]) => (backend === name ? layer : []));
  const newest = pinned.find((layer) => stored.includes(layer) && !layer.endsWith("-failed"));
  const layers = [...new Set([...stored, ...pinned])]
    .filter((layer) => all || layer !== newest)
    .map((layer): Leftover => {
      const remove = async (): Promise<boolean> => {
        await store.removeLayer(layer);
        return (
          !(await store.layers()).includes(layer) && run.repo.sh.ok`git update-ref -d ${`${PINS}/${name}/${layer}`}`
        );
      };
      return { kind: "layer", name: `${name} ${layer}`, remove };
    });
  const stacks = name === "docker" && run.config.AGENT_COMPOSE.length > 0 && (await import("./stacks/leftovers.ts"));
  const caches = [
    ...layers,
    ...(engine ? await leftImages(run, engine, all) : []),
    ...(stacks && all ? await stacks.stackCaches(run) : []),
  ];
  const isInUse =
    run.locks.held().some(([name]) => name === "launcher" || name.startsWith(WORKER)) ||
    existing.some((id) => !dead.includes(id));
  const kept = "a launcher or a sandbox may be using it";
  return [
    ...sandboxes,
    ...(stacks ? await stacks.deadStacks(run) : []),
    ...caches.map((it) => (isInUse ? { kind: it.kind, name: it.name, kept } : it)),
  ];
}

async function leftImages({ repo, config }: Run, engine: Engine, all: boolean): Promise<Leftover[]> {
  const sh = engineShell();
  const repository = `localhost/nightcrew-${engineId(repo.gitDir)}`;
  const listed = await sh`${engine} images --filter ${`reference=${repository}`} --format {{.Repository}}:{{.Tag}}`;
  // Both engines list the newest first.
  return listed
    .split("\n")
    .filter((name) => name.startsWith(`${repository}:`))
    .filter((name, i) => (all || i > 0) && name !== config.AGENT_IMAGE)
    .map((name) => ({ kind: "image", name, remove: () => sh.ok`${engine} rmi ${name}` }));
}

/** A repair, and a person who looks at a held ticket, still need that ticket's logs. */
export function leftFiles(run: Run, days: number): Leftover[] {
  const { tickets, base } = run.journal.read();
  const folder = join(run.repo.state, "logs");
  const reds = [base?.red, ...[...tickets.values()].map(({ red }) => red)].flatMap((red) => red?.log ?? []);
  const unlanded = new Set([...tickets.keys()].map((id) => slugOf({ id })));
  const live = new Set(run.locks.held().map(([, owner]) => owner.split("-")[0]));
  const logs = (existsSync(folder) ? readdirSync(folder) : []).filter((name) => {
    const [isOurs, pid, slug = ""] = /^\d{8}T\d{6}-(\d+)-\d+-(?:(.*)-)?[^-]*$/.exec(name) ?? [];
    const age = Date.now() - (statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? Infinity);
    const isNeeded = unlanded.has(slug) || reds.some((log) => join(folder, name).startsWith(log));
    return isOurs && !isNeeded && age > Math.max(days, live.has(pid) ? 1 : 0) * 86_400_000;
  });
  const file = (kind: Leftover["kind"], path: string): Leftover => {
    return { kind, name: path, remove: () => rm(path, { recursive: true, force: true }) };
  };
  return [
    ...leftScratch(run).map((path) => file("scratch", path)),
    ...logs.map((name) => file("log", join(folder, name))),
  ];
}

/** Of tickets that have landed, are closed or are gone. A branch that no known ticket had is the user's own. */
export async function leftBranches(run: Run): Promise<Leftover[]> {
  const { repo, journal, locks } = run;
  const { base, entries, problems } = await readQueue(run);
  const [tips, merged] = await Promise.all([agentBranches(repo), agentBranches(repo, base)]);
  const { tickets, landings, lastLanding } = journal.read();
  const known = [...tickets.keys(), ...landings.map(({ ticket }) => ticket), ...entries.map(({ ticket }) => ticket.id)];
  const open = new Set(problems.map(({ id }) => id));
  for (const { ticket, state } of entries) if (state !== "done" && ticket.status !== "dropped") open.add(ticket.id);

  const found: Leftover[] = [];
  for (const id of new Set(known)) {
    const [name, landing] = [branchOf({ id }), lastLanding.get(id)];
    const tip = tips.get(name);
    if (!tip || open.has(id) || tickets.get(id)?.open) continue;
    // A squash leaves the branch's own commits out of the base.
    const hasLanded = merged.has(name) || (landing?.tip === tip && (await isAncestor(repo, landing.commit, base)));
    const kept = hasLanded
      ? await checkNotInUse(repo, name).catch(() => "you have it checked out")
      : `it has work that never landed; git branch -D ${name} drops that`;
    const remove = async (): Promise<boolean> => {
      using lock = locks.take(lockName({ id }));
      return Boolean(lock) && (await moveBranch(repo, name, tip));
    };
    found.push({ kind: "branch", name, ...(kept ? { kept } : { remove }) });
  }
  return found;
}
