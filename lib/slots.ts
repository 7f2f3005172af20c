// Agent and gate slots that one user's projects share. There is no daemon: each claim is an empty file named after its
// owner, as a lock is, and every process reaches the same decision from the same files.

import { mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { Config } from "./config/config.ts";
import { messageOf } from "./failure.ts";
import { Locks, SELF } from "./lock.ts";
import { projectId } from "./sandboxes/backend.ts";
import { say } from "./terminal.ts";

export type Kind = "agent" | "gate";

export interface Claim {
  project: string;
  state: "holds" | "waits";
  /** The project's own limit, and its setting for the machine. */
  asks: number;
  total: number;
  since: number;
}

const RENEW_MS = 5000;
/** A process that is alive but suspended, as by Ctrl-Z, must not hold up the others for ever. */
const STALE_MS = 60_000;
const RETRY_MS = 250;

const heldBy = (claims: Claim[], project: string): number =>
  claims.filter((claim) => claim.state === "holds" && claim.project === project).length;

/** A free slot goes to the waiting project that holds the fewest, and then to the one that has waited longest. */
export function mayTake(mine: Claim, claims: Claim[]): boolean {
  const all = [mine, ...claims];
  const totals = all.map(({ total }) => total).filter(Boolean);
  const others = claims.filter(({ project }) => project !== mine.project);
  if (totals.length === 0 && others.length === 0) return true;

  const total = totals.length > 0 ? Math.min(...totals) : Math.max(...all.map(({ asks }) => asks));
  const order = (a: Claim, b: Claim): number =>
    heldBy(claims, a.project) - heldBy(claims, b.project) || a.since - b.since || a.project.localeCompare(b.project);
  const ahead = others.filter((other) => other.state === "waits" && order(other, mine) < 0);
  return claims.filter(({ state }) => state === "holds").length + ahead.length < total;
}

/** Whether a waiting project would still hold no more than this one, if this one gave it a slot. */
function owesSlot(project: string, claims: Claim[]): boolean {
  return claims.some((it) => it.state === "waits" && heldBy(claims, it.project) + 1 < heldBy(claims, project));
}

let serial = 0;

export class Slots {
  private readonly folder: string;
  private readonly project: string;
  private readonly total: number;
  private waiting?: { since: number; file: Disposable };
  private isShared = true;

  constructor(kind: Kind, gitDir: string, config: Config) {
    this.folder = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "nightcrew", "slots", kind);
    this.project = projectId(gitDir);
    this.total = kind === "agent" ? config.AGENT_MACHINE_CONCURRENCY : config.AGENT_MACHINE_GATE_SLOTS;
  }

  /** Whether any process of this project is in line. */
  get isAwaited(): boolean {
    return this.claims().some(({ project, state }) => project === this.project && state === "waits");
  }

  get isOwed(): boolean {
    return owesSlot(this.project, this.claims());
  }

  /** Where it gets none, the project is in line until it gets one or calls `leaveLine`. */
  take(asks: number): Disposable | undefined {
    const { project, total } = this;
    const mine: Claim = { project, state: "holds", asks, total, since: this.waiting?.since ?? Date.now() };
    if (mayTake(mine, this.claims())) {
      // As with a lock, two contenders may both give way, but never both go on.
      const slot = this.write(mine);
      if (mayTake(mine, this.claims(slot.name))) {
        this.leaveLine();
        return slot;
      }
      slot[Symbol.dispose]();
    }
    this.waiting ??= { since: mine.since, file: this.write({ ...mine, state: "waits" }) };
  }

  /** Reading the claims removes those of dead processes. */
  sweep(): void {
    this.claims();
  }

  leaveLine(): void {
    this.waiting?.file[Symbol.dispose]();
    this.waiting = undefined;
  }

  private claims(except?: string): Claim[] {
    if (!this.isShared || !this.attempt(() => statSync(this.folder, { throwIfNoEntry: false }))) return [];
    return (this.attempt(() => new Locks(this.folder).held()) ?? []).flatMap(([name, owner]) => {
      const file = `${name}@${owner}`;
      const renewed = statSync(join(this.folder, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (file === except || Date.now() - renewed > STALE_MS) return [];
      const [project, state, asks, total, since] = name.split(".");
      return { project, state, asks: Number(asks), total: Number(total), since: Number(since) } as Claim;
    });
  }

  private write({ project, state, asks, total, since }: Claim): Disposable & { name: string } {
    const name = `${[project, state, asks, total, since, serial++].join(".")}@${SELF}`;
    const renew = (): void =>
      this.attempt(() => {
        mkdirSync(this.folder, { recursive: true, mode: 0o700 });
        writeFileSync(join(this.folder, name), "");
      });
    renew();
    const timer = setInterval(renew, RENEW_MS).unref();
    const release = (): void => {
      clearInterval(timer);
      this.attempt(() => rmSync(join(this.folder, name), { force: true }));
    };
    return { name, [Symbol.dispose]: release };
  }

  /** A home folder that cannot be written, as in some containers, must not stop a run. */
  private attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (this.isShared) say(`slots are not shared with other projects: ${messageOf(error)}`);
      this.isShared = false;
    }
  }
}

/** The part of p-limit that the gates and the lander use. */
export interface GateSlots {
  <T>(work: () => Promise<T>): Promise<T>;
  readonly concurrency: number;
  readonly activeCount: number;
  readonly pendingCount: number;
}

/** Whoever holds a gate slot never waits for an agent slot, so the two cannot deadlock. */
export function gateSlots(gitDir: string, config: Config, signal: AbortSignal): GateSlots {
  const limit = pLimit(config.AGENT_GATE_SLOTS);
  const slots = new Slots("gate", gitDir, config);
  const oneAtATime = pLimit(1);

  async function take(): Promise<Disposable> {
    for (let tries = 0; !signal.aborted; tries++) {
      const slot = slots.take(config.AGENT_GATE_SLOTS);
      if (slot) return slot;
      if (tries === 4) say(allInUse("gate"));
      await sleep(RETRY_MS * (0.5 + Math.random()));
    }
    slots.leaveLine();
    throw signal.reason;
  }

  const inSlot = <T>(work: () => Promise<T>): Promise<T> =>
    limit(async () => {
      using _slot = await oneAtATime(take);
      return await work();
    });
  return Object.defineProperties(inSlot, {
    concurrency: { get: () => limit.concurrency },
    activeCount: { get: () => limit.activeCount },
    pendingCount: { get: () => limit.pendingCount },
  }) as GateSlots;
}

export function allInUse(kind: Kind): string {
  const setting = kind === "agent" ? "AGENT_MACHINE_CONCURRENCY" : "AGENT_MACHINE_GATE_SLOTS";
  return `this machine's ${kind} slots are all in use; ${setting} sets how many there are`;
}
