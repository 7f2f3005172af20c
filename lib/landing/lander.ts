// Lands whatever is waiting, in batches: stack the merges, gate the tip once, and move the base to the green prefix.

import type { Red } from "../events.ts";
import type { Moved } from "../git/checkout.ts";
import { searchPrefixes } from "./search.ts";

export type Outcome =
  | { kind: "landed"; commit: string }
  | { kind: "red"; red: Red; commit: string }
  | { kind: "conflict"; files: string[] }
  | { kind: "held"; reasons: string[]; commit: string }
  | { kind: "waiting"; reason: string };

/** A merge commit, and why it needs a person's yes, if it does. */
export type Merged = { kind: "merged"; commit: string; holds: string[] };

/** All of the lander's I/O. */
export interface Ports<Job> {
  batchSize: number;
  /** Whether idle gate slots may take further batches, each stacked on the one before. */
  gatesAhead: boolean;
  freeSlots(): number;
  /** Looks at the base, once for each batch. */
  begin(): Promise<{ base: string; merge(job: Job, onto: string): Promise<Merged | Outcome> }>;
  gates(commit: string, fresh?: boolean, signal?: AbortSignal): Promise<Red | undefined>;
  /** Whether a red merge of this job says nothing about it, since the base is red too. */
  isExcused(job: Job, base: string): Promise<boolean>;
  /** With no jobs it only checks that the base is still there, since a red on an older base blames nobody. */
  move(base: string, tip: string, jobs: Job[]): Promise<Moved>;
}

interface Waiter<Job> {
  job: Job;
  restacks: number;
  flakes: number;
  /** Git refused a batch that it was in, so it goes by itself to find out whose fault that was. */
  alone: boolean;
  settle(outcome: Outcome): void;
  fail(error: unknown): void;
}

type Stacked<Job> = { waiter: Waiter<Job>; commit: string };

const MAX_RESTACKS = 20;
const MAX_FLAKES = 3;

export class Lander<Job> {
  private readonly line: Waiter<Job>[] = [];
  private busy = false;
  private wasGreen = true;

  constructor(private readonly ports: Ports<Job>) {}

  land(job: Job): Promise<Outcome> {
    return new Promise((settle, fail) => {
      this.line.push({ job, restacks: 0, flakes: 0, alone: false, settle, fail });
      void this.drain();
    });
  }

  /** There is no timer. Whatever arrives while one batch is gated makes up the next. */
  private async drain(): Promise<void> {
    if (this.busy) return;
    this.busy = true;
    while (this.line.length > 0) {
      // If the base cannot be looked at, that goes for the whole line.
      let affected = this.line;
      try {
        const { base, merge } = await this.ports.begin();
        const batch = this.line.splice(0, this.room);
        const { stack, later } = await this.stack(batch, base, merge);
        affected = [...stack.map(({ waiter }) => waiter), ...later];
        this.line.unshift(...(await this.landBatches(stack, base)), ...later);
      } catch (error) {
        for (const waiter of affected.splice(0)) waiter.fail(error);
      }
    }
    this.busy = false;
  }

  /** How many to stack. A batch that is gated ahead is wasted on a red below it, so that is tried only after a green. */
  private get room(): number {
    const { batchSize, gatesAhead, freeSlots } = this.ports;
    if (this.line[0]?.alone) return 1;
    return batchSize * (gatesAhead && this.wasGreen ? Math.max(1, freeSlots()) : 1);
  }

  private async stack(
    batch: Waiter<Job>[],
    base: string,
    merge: (job: Job, onto: string) => Promise<Merged | Outcome>,
  ) {
    const stack: Stacked<Job>[] = [];
    const later: Waiter<Job>[] = [];
    const isClean = (merged: Merged | Outcome): boolean => merged.kind === "merged" && merged.holds.length === 0;
    for (const waiter of batch) {
      try {
        const onto = stack.at(-1)?.commit ?? base;
        let merged = await merge(waiter.job, onto);
        if (merged.kind === "merged" && isClean(merged)) {
          stack.push({ waiter, commit: merged.commit });
          continue;
        }
        // The trouble may lie with a merge below it, which has not landed and may never.
        if (onto !== base && merged.kind !== "waiting") merged = await merge(waiter.job, base);
        if (isClean(merged)) later.push(waiter);
        else if (merged.kind !== "merged") waiter.settle(merged);
        else this.gateAside({ waiter, commit: merged.commit }, base, merged.holds).catch(waiter.fail);
      } catch (error) {
        waiter.fail(error);
      }
    }
    return { stack, later };
  }

  /** Gates every batch's tip at once, and lands them in turn. Returns those that have to be stacked again. */
  private async landBatches(stack: Stacked<Job>[], base: string): Promise<Waiter<Job>[]> {
    const { batchSize, gates } = this.ports;
    const useless = new AbortController();
    const batches = Array.from({ length: Math.ceil(stack.length / batchSize) }, (_, i) =>
      stack.slice(i * batchSize, (i + 1) * batchSize),
    );
    const tips = batches.map((batch) => batch.at(-1)?.commit ?? base);
    const verdicts = tips.map((tip) => gates(tip, false, useless.signal));
    const allEnded = Promise.allSettled(verdicts);
    const dropTheRest = async (): Promise<void> => {
      useless.abort();
      await allEnded;
    };
    try {
      for (const [i, batch] of batches.entries()) {
        const red = await verdicts[i];
        this.wasGreen = !red;
        if (red) await dropTheRest();
        const again = await this.searchAndMove(batch, tips[i - 1] ?? base, red);
        if (again) return [...again, ...stack.slice((i + 1) * batchSize).map(({ waiter }) => waiter)];
      }
      return [];
    } finally {
      await dropTheRest();
    }
  }

  /** `red` is the verdict on the tip. Unless the whole batch lands, it returns those that have to be stacked again. */
  private async searchAndMove(stack: Stacked<Job>[], base: string, red?: Red): Promise<Waiter<Job>[] | undefined> {
    const tipOf = (length: number): string => stack[length - 1]?.commit ?? base;
    const gate = async (length: number): Promise<Red | undefined> =>
      length === stack.length ? red : this.ports.gates(tipOf(length));
    const { green } = await searchPrefixes(stack.length, gate, this.ports.freeSlots);
    const waiters = stack.map(({ waiter }) => waiter);
    const jobs = waiters.slice(0, green).map(({ job }) => job);
    const moved = await this.ports.move(base, tipOf(green), jobs);

    if (moved === "stale") {
      for (const waiter of waiters)
        if (++waiter.restacks > MAX_RESTACKS) waiter.settle({ kind: "waiting", reason: "the base keeps moving" });
      return waiters.filter(({ restacks }) => restacks <= MAX_RESTACKS);
    }
    if (moved !== "moved") {
      for (const waiter of waiters.slice(0, green)) waiter.alone = true;
      if (green <= 1) waiters.shift()?.settle({ kind: "waiting", reason: moved.refused });
      return waiters;
    }
    for (const { waiter, commit } of stack.slice(0, green)) waiter.settle({ kind: "landed", commit });
    const culprit = stack[green];
    if (!culprit) return undefined;
    this.confirmRed(culprit, tipOf(green)).catch(culprit.waiter.fail);
    return waiters.slice(green + 1);
  }

  /** A person is asked only about work that is green. Nothing is stacked on it. */
  private async gateAside(stacked: Stacked<Job>, base: string, reasons: string[]): Promise<void> {
    if (await this.ports.gates(stacked.commit)) await this.confirmRed(stacked, base);
    else stacked.waiter.settle({ kind: "held", reasons, commit: stacked.commit });
  }

  /** Runs the culprit's prefix once more, to rule out a flake, while the next batch goes ahead. */
  private async confirmRed({ waiter, commit }: Stacked<Job>, below: string): Promise<void> {
    const red = await this.ports.gates(commit, true);
    if (red && (await this.ports.isExcused(waiter.job, below)))
      waiter.settle({ kind: "waiting", reason: "the base is red" });
    else if (red) waiter.settle({ kind: "red", red, commit });
    else if (++waiter.flakes > MAX_FLAKES)
      waiter.settle({
        kind: "held",
        commit,
        reasons: [`the gates went red and then green on it ${waiter.flakes} times`],
      });
    else {
      this.line.unshift(waiter);
      await this.drain();
    }
  }
}
