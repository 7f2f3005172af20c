// Why a merge needs a person's yes. It looks at the merged tree, which is what would land, and not at the branch.

import { basename, dirname } from "node:path";
import { type Change, largeObjects, pathsIn, renames } from "../git/changes.ts";
import { fileAt, type Repo } from "../git/repo.ts";
import { folded, matcher } from "../globs.ts";
import type { Controls } from "./controls.ts";
import { changedKeys, isManifest, pytestHooks, SCRIPT_KEYS } from "./manifests.ts";

const MAX_FILE_BYTES = 50 * 1024 * 1024;
const [SYMLINK, SUBMODULE] = ["120000", "160000"];

export const TEST_NAMES: string[] = ["*[._-]{test,spec}.*", "test[_.-]*", "tests.*", "*.bats"];
export const TEST_FOLDERS: string[] = ["test/", "tests/", "__tests__/", "spec/", "e2e/", "*.Tests/"];
const CODE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|scala|cs|fs|php|swift|exs?|dart|c|cc|cpp|sh|bats|lua|t)$/i;
const hasTestName = matcher(TEST_NAMES);
const inTestFolder = matcher(TEST_FOLDERS);
const isNamedTest = (path: string): boolean => hasTestName(basename(path)) || /[a-z]Tests?\.\w+$/.test(path);
const isTest = (path: string): boolean => CODE.test(path) && (isNamedTest(path) || inTestFolder(path));

/** A test, or a fixture or snapshot of one. */
export function isTestFile(path: string): boolean {
  return isTest(path) || inTestFolder(path) || /(^|\/)(__snapshots__|testdata)\//.test(path);
}

/** `to` is the commit that would land on `from`, and `changed` is what the ticket changes in it. */
export async function holdsOn(
  repo: Repo,
  controls: Controls,
  from: string,
  to: string,
  changed: Change[],
): Promise<string[]> {
  const subject = changed.filter(({ path }) => !controls.isReleased(path));
  const huge = await largeObjects(repo, from, to, MAX_FILE_BYTES + 1);
  const moved = subject.some(({ status, path }) => status === "D" && isTest(path))
    ? await renames(repo, from, to)
    : new Map<string, string>();
  const added = changed.filter(({ status, path }) => status === "A" && isManifest(path)).map(({ path }) => path);
  // A path that differs from an old one only in its letter case is not new: on macOS it takes the old one's place.
  const existing = new Set(added.length > 0 ? [".", ...(await pathsIn(repo, from))].map(folded) : []);
  const isNew = (path: string): boolean => !existing.has(folded(path));
  const newPackages = added.map(dirname).filter(isNew);

  async function why({ path, status, mode, object }: Change): Promise<string | undefined> {
    const kind = controls.kindOf(path);
    if (kind) return kind;
    if (huge.has(object)) return "larger than 50 MB";
    if (mode === SUBMODULE) return "a submodule pointer";
    if (mode === SYMLINK && leavesRepository(path, (await fileAt(repo, to, path)) ?? "/"))
      return "a link that leaves the repository";
    const inNewPackage = newPackages.some((folder) => path.startsWith(`${folder}/`));
    if (controls.isCheckSetting(path) && !inNewPackage) return "test or lint settings";
    if (controls.programs.has(folded(path)) && (/\.(ba)?sh$/.test(path) || !isTest(path)))
      return "run by a gate, by setup or by git";
    if (status === "D" && isTest(path) && !staysATest(path, moved.get(path))) return "a deleted test";

    const isConftest = folded(basename(path)) === "conftest.py";
    if (!isConftest && (inNewPackage || !isManifest(path))) return undefined;
    const [before, after] = await Promise.all([fileAt(repo, from, path), fileAt(repo, to, path)]);
    if (isConftest) return pytestHooks(before ?? "") === pytestHooks(after ?? "") ? undefined : "pytest hooks";
    // A new manifest's scripts replace none, but its test and lint settings apply to the code that is already there.
    const isNewManifest = status === "A" && isNew(path);
    const keys = changedKeys(path, before, after).filter((key) => !(isNewManifest && SCRIPT_KEYS.includes(key)));
    return keys.length > 0 ? `its ${keys.join(", ")}` : undefined;
  }

  const reasons: string[] = [];
  for (const change of subject) {
    const reason = await why(change);
    if (reason) reasons.push(`${change.path} (${reason})`);
  }
  for (const { object } of changed) huge.delete(object);
  if (huge.size > 0)
    reasons.push("a file larger than 50 MB in the branch's history (AGENT_MERGE=squash leaves it out)");
  return reasons;
}

function staysATest(old: string, now: string | undefined): boolean {
  return now !== undefined && isTest(now) && (isNamedTest(now) || !isNamedTest(old));
}

/** A `..` after a name may climb out through another link, so only leading ones are counted and allowed. */
export function leavesRepository(path: string, target: string): boolean {
  const steps = target.split("/").filter((step) => step !== "" && step !== ".");
  const climbs = steps.lastIndexOf("..") + 1;
  if (target.startsWith("/") || steps.slice(0, climbs).some((step) => step !== "..")) return true;
  return climbs >= path.split("/").length || steps.some((step) => step.toLowerCase() === ".git");
}
