// Sandboxes are removed in the background, several with one call to the engine.

import type { Backend } from "./backend.ts";

const GATHER_MS = 1500;
const underWay = new Set<Promise<void>>();
const stopped = new Map<Backend, string[]>();

export function inBackground(removal: Promise<void>): void {
  underWay.add(removal);
  void removal.finally(() => underWay.delete(removal));
}

/** Nothing may still run in the sandbox. */
export function removeSoon(backend: Backend, name: string): void {
  if (stopped.size === 0) setTimeout(removeStopped, GATHER_MS).unref();
  stopped.set(backend, [...(stopped.get(backend) ?? []), name]);
}

function removeStopped(): void {
  for (const [backend, names] of stopped) inBackground(backend.remove(names));
  stopped.clear();
}

export async function sandboxesRemoved(): Promise<void> {
  for (removeStopped(); underWay.size > 0; removeStopped()) await Promise.all(underWay);
}

process.on("beforeExit", removeStopped);
