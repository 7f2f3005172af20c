// Sandboxes started ahead of need, while slow work is under way. Nothing runs in one before it is taken, so it is as
// fresh as any other.

import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { Gateway } from "../gateway/gateway.ts";
import { perRun, type Run } from "../run.ts";
import type { Backend } from "./backend.ts";
import { inBackground } from "./removal.ts";
import { Sandbox } from "./sandbox.ts";

const MAX_SPARES = 2;
/** Where sandboxes last no longer than this, a spare would only take the processor from them. */
const SLOW_MS = 900;
const MAX_AGE_MS = 10 * 60_000;
/** Many that start together on this machine all start late. In turn, the first are at work while the last start. */
const inTurn = pLimit(Math.max(4, availableParallelism()));

interface Spare {
  backend: Backend;
  layer: string;
  since: number;
  sandbox: Promise<Sandbox | undefined>;
}

class Spares {
  private isWanted = false;
  private kept: Spare[] = [];

  constructor(private readonly run: Run) {}

  /** Only a busy launcher wants any. */
  want(isWanted: boolean): void {
    this.isWanted = isWanted;
    this.dropUnless(({ since }) => isWanted && Date.now() - since < MAX_AGE_MS);
  }

  async take(backend: Backend, layer: string): Promise<Sandbox> {
    this.dropUnless((spare) => spare.backend === backend && spare.layer === layer);
    const spare = await this.kept.shift()?.sandbox;
    if (spare?.isOpen) return spare;
    await spare?.[Symbol.asyncDispose]();
    return this.start(backend, layer);
  }

  /** Starts the successor of a sandbox, unless that one is disposed of first. */
  follow(backend: Backend, layer: string): Disposable {
    const add = (): void => {
      if (!this.isWanted || backend.isShared || this.kept.length >= MAX_SPARES) return;
      this.kept.push({ backend, layer, since: Date.now(), sandbox: this.start(backend, layer).catch(() => undefined) });
    };
    return setTimeout(add, SLOW_MS).unref();
  }

  private start(backend: Backend, layer: string): Promise<Sandbox> {
    const start = (): Promise<Sandbox> => Sandbox.start(backend, new Gateway(this.run.config), layer);
    return backend.home ? inTurn(start) : start();
  }

  private dropUnless(isKept: (spare: Spare) => boolean): void {
    const dropped = this.kept.filter((spare) => !isKept(spare));
    this.kept = this.kept.filter((spare) => !dropped.includes(spare));
    for (const { sandbox } of dropped) inBackground(sandbox.then((it) => it?.[Symbol.asyncDispose]()));
  }
}

export const sparesOf: (run: Run) => Spares = perRun((run) => new Spares(run));
