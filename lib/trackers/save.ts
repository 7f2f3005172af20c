// Writes a ticket file whole or not at all. The draft is named after its owner, so one that a crash left is known.

import { chmodSync, chownSync, readdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Waiting } from "../failure.ts";
import { isAlive, SELF } from "../lock.ts";
import { readTextFile } from "../text-file.ts";

/** `old` is what the file held when it was read. If the user has saved it since, their text stays. */
export function saveTicket(path: string, text: string, old?: string): void {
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
    if (before) {
      ifAllowed(() => chownSync(draft, before.uid, before.gid));
      ifAllowed(() => chmodSync(draft, before.mode));
    }
    if (old !== undefined && readTextFile(real) !== old)
      throw new Waiting(`you are editing ${path}; it is tried again`);
    renameSync(draft, real);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Some file systems have no modes or owners, and only root can give a file away. */
function ifAllowed(change: () => void): void {
  try {
    change();
  } catch (error) {
    if (!/^E(PERM|INVAL|NOSYS|NOTSUP)$/.test((error as NodeJS.ErrnoException).code ?? "")) throw error;
  }
}
