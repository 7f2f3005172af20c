// Summary: Copy the kit into a project, as .nightcrew/, and set it up there
// Usage: make agent-install DEST=<path>
// It overwrites nothing, and commits nothing.

import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { plainCommand, repoFolder } from "../../lib/command.ts";
import { Failure } from "../../lib/failure.ts";
import { findRoot } from "../../lib/git/repo.ts";
import { COPY, createCopy, isCopy, shippedTree } from "../../lib/install/copy.ts";
import { sourcesOf } from "../../lib/install/source.ts";
import { Store } from "../../lib/install/store.ts";
import { wireIn } from "../../lib/install/wiring.ts";
import { KIT } from "../../lib/kit.ts";
import { offerTickets } from "../../lib/setup/first-ticket.ts";
import { initProject } from "../../lib/setup/project.ts";
import { shell } from "../../lib/shell.ts";
import { print } from "../../lib/terminal.ts";

async function projectAt(folder: string): Promise<string> {
  if (!existsSync(folder)) throw new Failure(`${folder} does not exist; DEST= takes the path of a git repository`);
  const { root } = await findRoot(folder).catch((error: Error) => {
    throw new Failure(error.message.replace(/; run make there.*/, "; run git init there first"));
  });
  if (root === KIT)
    throw new Failure("DEST= names the kit itself; in a repository made from it as a template, run make agent-init");
  return root;
}

/** False if there is one already. */
async function copyKit(root: string): Promise<boolean> {
  const copy = join(root, COPY);
  if (isCopy(copy)) return false;
  if (lstatSync(copy, { throwIfNoEntry: false }))
    throw new Failure(`${copy} is in the way, and is not a copy of the kit; move it, and install again`);
  using store = await Store.open();
  const tree = await shippedTree(store, KIT, root);
  await createCopy(store, root, { files: tree, pristine: tree }, await sourcesOf(KIT));
  return true;
}

plainCommand(import.meta, async ({ DEST }) => {
  const root = await projectAt(repoFolder({ REPO: DEST }));
  const isNew = await copyKit(root);
  const copy = join(root, COPY);
  print(isNew ? `Copied the kit to ${copy}.` : `${copy} is left as it was; make sync-template updates it.`);
  for (const sentence of wireIn(root)) print(sentence);
  if (await shell({ cwd: root }).ok`git check-ignore -q ${COPY}/`)
    print(`Git ignores ${COPY}/ here. For other clones to have the kit, add the line !/${COPY}/ to .gitignore.`);
  await initProject(root);
  if (isNew) await offerTickets(root);
  print(
    `\nNext, in ${root}: make agent-run\nmake agent-help lists the other commands. Commit the new files when you like.`,
  );
});
