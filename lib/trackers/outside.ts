// Blockers that are kept in another tracker. Nothing is loaded or asked until a ticket names one.

import { normalize } from "node:path";
import type { Config } from "../config/config.ts";
import { messageOf } from "../failure.ts";
import type { Repo } from "../git/repo.ts";
import { oneLine } from "../terminal.ts";
import { fileTracker } from "./files.ts";
import type { Linear } from "./linear/client.ts";
import { gitHubName, linearName } from "./names.ts";
import { idKey, type Listing, type Standing, type Tracker } from "./ticket.ts";

interface Source {
  has(name: string): boolean;
  /** One answer for each name, in order. */
  lookUp(names: string[]): Promise<Standing[]>;
}

const unknown = (why: unknown): Standing => ({ status: "unknown", reason: oneLine(messageOf(why)) });

export function withOutside(tracker: Tracker, repo: Repo, config: Config): Tracker {
  const sources = [inLinear(), onGitHub(repo), ...(tracker.files ? [] : [inFiles(repo, config)])];
  let answers = new Map<string, Promise<Standing>>();
  let nextLook = 0;

  function ask(names: string[]): Map<string, Promise<Standing>> {
    return new Map(
      sources.flatMap(({ has, lookUp }) => {
        const own = names.filter(has);
        const found = own.length > 0 ? lookUp(own) : Promise.resolve([]);
        return own.map((name, i) => [name, found.then((all) => all[i] as Standing, unknown)] as const);
      }),
    );
  }

  /** The queue does not wait for this, so a tracker that hangs never holds up the tickets that do not need it. */
  async function refresh(names: string[]): Promise<void> {
    nextLook = Infinity;
    const asked = ask(names);
    await Promise.all(asked.values());
    answers = new Map([...answers, ...asked]);
    nextLook = Date.now() + config.AGENT_IDLE_SLEEP * 1000;
  }

  async function list(): Promise<Listing> {
    const listing = await tracker.list();
    const names = strangeNames(listing, Boolean(tracker.files)).filter((name) => sources.some(({ has }) => has(name)));
    const wanted = new Set(names);
    const old = names.filter((name) => answers.has(name));
    const added = names.filter((name) => !answers.has(name));
    for (const name of answers.keys()) if (!wanted.has(name)) answers.delete(name);
    answers = new Map([...answers, ...ask(added)]);
    if (names.length === 0) return listing;
    if (old.length === 0) nextLook = Date.now() + config.AGENT_IDLE_SLEEP * 1000;
    else if (Date.now() >= nextLook) void refresh(old);
    const found = await Promise.all([...answers].map(async ([name, answer]) => [name, await answer] as const));
    return { ...listing, outside: new Map([...(listing.outside ?? []), ...found]) };
  }

  return { ...tracker, list };
}

/** The blockers that the tracker itself knows nothing of. An unqueued issue may be a stranger's, and costs no call. */
function strangeNames({ tickets, problems, outside }: Listing, includesIdle: boolean): string[] {
  const names = new Set(
    tickets.flatMap(({ status, blockers }) =>
      status === "queued" || status === "held" || (status === "idle" && includesIdle) ? blockers : [],
    ),
  );
  for (const { id } of tickets) names.delete(id);
  if (names.size === 0) return [];
  // Beside TASK-1, TASK-9 is a ticket that is missing here, whatever teams Linear has.
  const seriesOf = (id: string): string => idKey(id).replace(/-\d+$/, "-");
  const own = new Set([...tickets, ...problems].map(({ id = "" }) => seriesOf(id)));
  return [...names].filter((name) => !own.has(seriesOf(name)) && !outside?.has(name));
}

function inLinear(): Source {
  let linear: Linear | undefined;
  return {
    has: (name) => Boolean(linearName(name)),
    async lookUp(names) {
      const [client, { standings }] = await Promise.all([import("./linear/client.ts"), import("./linear/lookup.ts")]);
      linear ??= new client.Linear();
      return standings(linear, names);
    },
  };
}

function onGitHub(repo: Repo): Source {
  async function standing(name: string): Promise<Standing> {
    const { addressOf } = await import("../github/address.ts");
    const { host: ours } = addressOf(repo);
    const { host = ours, owner = "", repo: theirs = "", number = 0 } = gitHubName(name) ?? {};
    if (host !== ours) return unknown(`the kit's GitHub host is ${ours}`);
    const { connect, ifMissing } = await import("../github/client.ts");
    const { octokit } = await connect(repo);
    const found = await octokit.rest.issues.get({ owner, repo: theirs, issue_number: number }).catch(ifMissing);
    if (!found) return unknown("GitHub has no such issue, or the token cannot see it");
    const { closedAs } = await import("./github/issue.ts");
    return { status: closedAs(found.data) ?? "idle" };
  }
  return {
    has: (name) => Boolean(gitHubName(name)),
    async lookUp(names) {
      const found: Standing[] = [];
      // GitHub asks for one request at a time.
      for (const name of names) found.push(await standing(name).catch(unknown));
      return found;
    },
  };
}

/** A path only picks from the ticket folder's listing, so an issue cannot have any other file read. */
function inFiles(repo: Repo, config: Config): Source {
  let files: Tracker | undefined;
  return {
    has: (name) => /\.(md|markdown)$/i.test(name) && !name.includes("://"),
    async lookUp(names) {
      files ??= fileTracker(repo.root, config);
      const { tickets, problems } = await files.list();
      return names.map((name) => {
        const isIt = ({ file }: { file: string }): boolean => file === normalize(name);
        const status = tickets.find(isIt)?.status;
        return status ? { status } : unknown(problems.find(isIt)?.message ?? "the ticket folder has no such file");
      });
    },
  };
}
