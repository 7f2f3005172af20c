// Commits cross a sandbox's streams as git bundles. What comes out is data from a stranger, and is checked in quarantine.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { guardedValues } from "../config/secrets.ts";
import { checkDisks } from "../disk.ts";
import { Failure } from "../failure.ts";
import type { Shell } from "../shell.ts";
import { scratchFolder } from "./merge.ts";
import type { Repo } from "./repo.ts";

export const MAX_BUNDLE_BYTES: number = 512 * 1024 ** 2;
const MAX_UNPACKED_BYTES = 2 * 1024 ** 3;
const MAX_HEADER_BYTES = 64 * 1024;
/** Which says nothing of the bundle, so its sandbox is kept for another try. */
const KILLED = "git was killed while it checked the commits; is the machine short of memory?";
const WORK_REF = "refs/nightcrew/work";

/** A bundle that the host will not take. Nothing of it has entered the repository. */
export class Refused extends Failure {}

/**
 * What leads to `commits` from `known`, as a bundle's pack with no header. A header needs refs, which a stacked
 * merge lacks, and `git bundle create` fails when nothing is new.
 */
export function packOf(repo: Repo, commits: string[], known?: string): Readable {
  // A few commits are sent sooner than they are compared for deltas, or compressed.
  const git = stream(
    repo,
    repo.sh,
    `git pack-objects -q --revs --stdout --delta-base-offset${known ? " --window=0 --compression=0" : ""}`,
  );
  git.stdin.end(`${[...commits, ...(known ? [`^${known}`] : [])].join("\n")}\n`);
  return git.stdout;
}

/** Takes in the bundle at `path`, which builds on the `known` commits, and returns its one commit. */
export async function importBundle(repo: Repo, path: string, known: string[]): Promise<string> {
  const { commit, packOffset } = await readHeader(path);
  using folder = scratchFolder(repo);
  mkdirSync(join(folder.path, "pack"));
  const quarantine = repo.sh.with({
    env: {
      GIT_OBJECT_DIRECTORY: folder.path,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(repo.gitDir, "objects")),
      // A delta of a few kilobytes can ask for any amount of memory.
      GIT_ALLOC_LIMIT: String(MAX_BUNDLE_BYTES),
    },
  });

  // Only --strict refuses a tree that holds .git/config. `git bundle verify` and `git fetch` both accept it.
  const { code, stdout, stderr } = await quarantine.try`
    tail -c ${`+${packOffset + 1}`} ${path} | git index-pack --stdin --strict --fix-thin >/dev/null &&
    test "$(git cat-file -t ${commit})" = commit && git rev-list --objects --no-object-names ${commit} --not ${known}`;
  if (code !== 0) checkDisks(folder.path);
  // `tail` ends with SIGPIPE if the pack is followed by rubbish.
  if (code > 128 && code !== 141) throw new Failure(KILLED);
  if (code !== 0)
    throw new Refused(`its commits are corrupt or unsafe (${stderr.split("\n", 1)[0] || "not a commit"})`);
  if (!stdout) return commit;
  await scan(repo, quarantine, stdout);

  // Packing again leaves behind whatever the commit does not reach, and so was not scanned.
  await quarantine.with({ input: stdout })`git pack-objects -q --stdout --window=0 |
    env -u GIT_OBJECT_DIRECTORY -u GIT_ALTERNATE_OBJECT_DIRECTORIES git unpack-objects -q`;
  return commit;
}

async function readHeader(path: string): Promise<{ commit: string; packOffset: number }> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(MAX_HEADER_BYTES)).finally(() => file.close());
  const header = /^# v[23] git bundle\n(?:@object-format=\w+\n)?(?:-[^\n]*\n)*([0-9a-f]{40,64}) ([^\n]*)\n\n/.exec(
    buffer.toString("latin1"),
  );
  if (!header?.[1] || header[2] !== WORK_REF) throw new Refused("what it sent is not a bundle of its one branch");
  return { commit: header[1], packOffset: header[0].length };
}

/** Reads every new object, which covers file contents, file names and commit messages. */
async function scan(repo: Repo, quarantine: Shell, objects: string): Promise<void> {
  const secrets = guardedValues().map((value) => Buffer.from(value));
  const overlap = secrets[0]?.length ?? 0;
  const git = stream(repo, quarantine, "git cat-file --batch --buffer");
  const closed = once(git, "close");
  git.stdin.end(objects);
  let [bytes, carried] = [0, Buffer.alloc(0)];
  for await (const chunk of git.stdout) {
    const window = Buffer.concat([carried, chunk]);
    bytes += chunk.length;
    if (bytes > MAX_UNPACKED_BYTES) throw new Refused("its commits unpack to more than the limit of 2 GB");
    if (secrets.some((value) => window.includes(value))) throw new Refused("its commits contain one of your secrets");
    carried = window.subarray(Math.max(0, window.length - overlap));
  }
  const [code] = await closed;
  if (code === null) throw new Failure(KILLED);
  if (code !== 0) throw new Refused("its commits could not be read");
}

/** zx keeps all of a command's output in memory, so git's large streams go around it. */
function stream(repo: Repo, { env }: Shell, command: string) {
  const git = spawn("git", command.split(" ").slice(1), {
    cwd: repo.root,
    env,
    stdio: ["pipe", "pipe", "ignore"],
    detached: true,
    timeout: 3_600_000,
  });
  git.stdin.on("error", () => {});
  return git;
}
