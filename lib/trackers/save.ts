// Writes a ticket file whole or not at all. The draft is named after its owner, so one that a crash left is known.

import { chmodSync, chownSync, readdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isAlive, SELF } from "../lock.ts";

export function saveTicket(path: string, text: string): void {
  const before = statSync(path, { throwIfNoEntry: false });
  const real = before ? realpathSync(path) : path;
  const folder = dirname(real);
  for (const name of readdirSync(folder)) {
    const owner = /^\.nightcrew-(\d+-\w+)\.tmp$/.exec(name)?.[1];
    if (owner && !isAlive(owner)) rmSync(join(folder, name), { force: true });
  }
  const draft = join(folder, `.nightcrew-${SELF}.tmp`);
  try {
    writeFileSync(draft, text, { flush: true, mode: before?.mode });
    if (before) chmodSync(draft, before.mode);
    if (before && process.getuid?.() === 0) chownSync(draft, before.uid, before.gid);
    renameSync(draft, real);
  } finally {
    rmSync(draft, { force: true });
  }
}
