// Why a merge needs a person's yes. It looks at the merged tree, which is what would land, and not at the branch.

import { basename, dirname } from "node:path";
import { type Change, renames, sizes } from "../git/changes.ts";
import { fileAt, type Repo } from "../git/repo.ts";
import { matcher } from "../globs.ts";
import type { Controls } from "./controls.ts";
import { changedKeys, isManifest, pytestHooks } from "./manifests.ts";

const MAX_FILE_BYTES = 50 * 1024 * 1024;
const [SYMLINK, SUBMODULE] = ["120000", "160000"];

export const TEST_NAMES: string[] = ["*[._-]{test,spec}.*", "test[_.-]*", "tests.*", "*.bats"];
export const TEST_FOLDERS: string[] = ["test/", "tests/", "__tests__/", "spec/", "e2e/", "*.Tests/"];
const CODE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|scala|cs|fs|php|swift|exs?|dart|c|cc|cpp|sh|bats|lua|t)$/i;
const hasTestName = matcher(TEST_NAMES);
const inTestFolder = matcher(TEST_FOLDERS);
const isNamedTest = (path: string): boolean => hasTestName(basename(path)) || /[a-z]Tests?\.\w+$/.test(path);
const isTest = (path: string): boolean => CODE.test(path) && (isNamedTest(path) || inTestFolder(path));

export async function holdsOn(
  repo: Repo,
  controls: Controls,
  from: string,
  to: string,
  changed: Change[],
): Promise<string[]> {
  const subject = changed.filter(({ path }) => !controls.isReleased(path));
  const blobs = subject.filter(({ status, mode }) => status !== "D" && mode !== SUBMODULE);
  const bytes = await sizes(
    repo,
    blobs.map(({ object }) => object),
  );
  const huge = new Set(blobs.filter((_, i) => (bytes[i] ?? 0) > MAX_FILE_BYTES));
  const moved = subject.some(({ status, path }) => status === "D" && isTest(path))
    ? await renames(repo, from, to)
    : new Map<string, string>();
  const newPackages: string[] = [];
  for (const { status, path } of changed) {
    const isNewFolder = async (): Promise<boolean> =>
      !(await repo.sh.ok`git cat-file -e ${`${from}:${dirname(path)}`}`);
    if (status === "A" && path.includes("/") && isManifest(path) && (await isNewFolder()))
      newPackages.push(`${dirname(path)}/`);
  }

  async function why(change: Change): Promise<string | undefined> {
    const { path, status, mode } = change;
    const kind = controls.kindOf(path);
    if (kind) return kind;
    if (huge.has(change)) return "larger than 50 MB";
    if (mode === SUBMODULE) return "a submodule pointer";
    if (mode === SYMLINK && leavesRepository(path, (await fileAt(repo, to, path)) ?? "/"))
      return "a link that leaves the repository";
    if (controls.isCheckSetting(path) && !newPackages.some((folder) => path.startsWith(folder)))
      return "test or lint settings";
    if (status !== "A" && controls.programs.has(path.toLowerCase()) && (/\.(ba)?sh$/.test(path) || !isTest(path)))
      return "run by a gate, by setup or by git";
    if (status === "D" && isTest(path) && !staysATest(path, moved.get(path))) return "a deleted test";

    const isConftest = basename(path) === "conftest.py";
    if (!isConftest && (status === "A" || !isManifest(path))) return undefined;
    const [before = "", after] = await Promise.all([fileAt(repo, from, path), fileAt(repo, to, path)]);
    if (isConftest) return pytestHooks(before) === pytestHooks(after ?? "") ? undefined : "pytest hooks";
    const keys = changedKeys(path, before, after);
    return keys.length > 0 ? `its ${keys.join(", ")}` : undefined;
  }

  const reasons: string[] = [];
  for (const change of subject) {
    const reason = await why(change);
    if (reason) reasons.push(`${change.path} (${reason})`);
  }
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
