// Locks between the kit's processes. A lock is an empty file named after its owner, so a crash leaves nothing stuck.

import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "./digest.ts";

/** A process id and its start time, as "4242-9f3a1c". A stranger that reuses the id has another start time. */
function identify(pid: number): string | undefined {
  try {
    const [state, started] = process.platform === "linux" ? fromProc(pid) : fromPs(pid);
    return state?.startsWith("Z") ? undefined : `${pid}-${digest(started, 6)}`;
  } catch {
    return undefined;
  }
}

function fromProc(pid: number): string[] {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /s, "")
    .split(" ");
  return [fields[0] ?? "", `${readFileSync("/proc/sys/kernel/random/boot_id", "utf8")} ${fields[19]}`];
}

function fromPs(pid: number): string[] {
  const env = { LC_ALL: "C", TZ: "UTC" };
  const line = execFileSync("/bin/ps", ["-o", "stat=", "-o", "lstart=", "-p", String(pid)], { env, encoding: "utf8" });
  const [state = "", ...started] = line.trim().split(/\s+/);
  return [state, started.join(" ")];
}

export const SELF: string = identify(process.pid) ?? `${process.pid}-0`;

export function pidOf(owner: string): number {
  return Number.parseInt(owner, 10);
}

export function isAlive(owner: string): boolean {
  return owner === SELF || identify(pidOf(owner)) === owner;
}

export class Locks {
  constructor(private readonly folder: string) {}

  /** Each lock that a live process holds, as [name, owner]. */
  held(): [string, string][] {
    mkdirSync(this.folder, { recursive: true });
    // On macOS each check starts ps, and one owner may hold many locks.
    const alive = new Map<string, boolean>();
    return readdirSync(this.folder).flatMap((file): [string, string][] => {
      const [name = "", owner = ""] = file.split("@");
      if (!alive.has(owner)) alive.set(owner, isAlive(owner));
      if (alive.get(owner)) return [[name, owner]];
      rmSync(join(this.folder, file), { force: true });
      return [];
    });
  }

  owner(name: string): string | undefined {
    return this.held().find(([held]) => held === name)?.[1];
  }

  remove(name: string, owner: string): void {
    rmSync(join(this.folder, `${name}@${owner}`), { force: true });
  }

  /** Each contender makes its file before it looks for others. Two may both give way, but never both go on. */
  take(name: string): Disposable | undefined {
    if (this.owner(name)) return undefined;
    const release = (): void => this.remove(name, SELF);
    writeFileSync(join(this.folder, `${name}@${SELF}`), "");
    if (!this.held().some(([held, owner]) => held === name && owner !== SELF)) return { [Symbol.dispose]: release };
    release();
    return undefined;
  }
}
