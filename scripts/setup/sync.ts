// Summary: Update the project's copy of the kit, and keep your edits to it
// Usage: make sync-template [FROM=<path or URL>] [DRY_RUN=1]

import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { plainCommand, repoFolder } from "../../lib/command.ts";
import { Failure } from "../../lib/failure.ts";
import { findRoot } from "../../lib/git/repo.ts";
import { COPY, isCopy } from "../../lib/install/copy.ts";
import { isUrl, rememberedSources } from "../../lib/install/remembered.ts";
import { withoutCredential } from "../../lib/install/source.ts";
import { type Update, updateCopy } from "../../lib/install/update.ts";
import { Locks } from "../../lib/lock.ts";
import { count, print } from "../../lib/terminal.ts";

async function chooseSource(copy: string, from: string | undefined): Promise<string> {
  const sources = from ? [isUrl(from) ? from : repoFolder({ REPO: from })] : await rememberedSources(copy);
  const source = sources.find((it) => isUrl(it) || existsSync(it));
  const problem = sources[0] ? `${sources[0]} does not exist` : "this copy does not know where it came from";
  if (!source) throw new Failure(`${problem}; run make sync-template FROM=<the kit's folder, tarball or git URL>`);
  if (!isUrl(source) && realpathSync(source) === realpathSync(copy))
    throw new Failure("FROM= names the copy itself; give it the new kit's folder, tarball or git URL");
  return source;
}

function describe({ changed, marked, unmarked, steps }: Update, source: string, dryRun: boolean): string {
  const list = (title: string, paths: string[]): string =>
    paths.length > 0 ? [title, ...paths.map((path) => `  ${COPY}/${path}`)].join("\n") : "";
  const what = `${count(changed.length, "file")} from ${source}`;
  const done = dryRun ? `Would update ${what}.` : `Updated ${what}. Review and commit them: git add ${COPY}`;
  return [
    changed.length > 0 ? done : `No file to update from ${source}.`,
    list(dryRun ? "These would get conflict markers:" : "These have conflict markers. Settle them first:", marked),
    list("Both sides changed these, but each is binary, or was moved or deleted. Check them:", unmarked),
    steps,
  ]
    .filter(Boolean)
    .join("\n");
}

// It reads no settings, since the update may be what brings a new one.
plainCommand(import.meta, async (args) => {
  const { root, state } = await findRoot(repoFolder(args));
  const copy = join(root, COPY);
  if (!isCopy(copy)) throw new Failure(`${root} has no copy of the kit in ${COPY}/; update a shared kit with git pull`);

  const [source, dryRun] = [await chooseSource(copy, args.FROM), Boolean(args.DRY_RUN)];
  // It reads prompts and some scripts as it goes, so it would mix two versions and could hand markers to an agent.
  if (!dryRun && new Locks(join(state, "locks")).owner("launcher"))
    throw new Failure("a launcher is running on these files; run make agent-stop, then update and start it again");
  const update = await updateCopy(copy, source, { dryRun, isNewSource: Boolean(args.FROM) });
  print(describe(update, withoutCredential(source), dryRun));
  return !dryRun && update.marked.length + update.unmarked.length > 0 ? 1 : 0;
});
