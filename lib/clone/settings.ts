// Takes from a cloned repository the settings that act only inside a sandbox.

import { execFileSync } from "node:child_process";
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isCommand } from "../config/config.ts";
import { type Entry, readEntries } from "../config/file.ts";
import { Failure } from "../failure.ts";
import { scratchFolder } from "../git/merge.ts";
import { fileAt, type Repo } from "../git/repo.ts";
import { withSettings } from "../setup/config-text.ts";
import { detect } from "../setup/detect.ts";
import type { Folder } from "../setup/ecosystems/stack.ts";
import { unsetOf } from "../setup/project.ts";
import { say, some } from "../terminal.ts";
import { normalized } from "../text-file.ts";
import { unreadFolder } from "./unread.ts";

const COMMAND = /^(GATE_[\w.-]+|AGENT_(SETUP|REGENERATE))$/;
/** Toolchains are the kit's own scripts, and a protected path only holds more. */
const HARMLESS = /^AGENT_(SETUP_INPUTS|GENERATED|TOOLCHAINS|PROTECTED)$/;
const HEADER =
  "# The kit writes this file at each make agent-story. Your own settings go in agent.config.local, here.\n";

function isTaken({ key, value }: Entry): boolean {
  // An image is built outside the gateway.
  if (key === "AGENT_IMAGE_FROM") return /^docker\.io\/library\/node:\d+-bookworm$/.test(value);
  return COMMAND.test(key) || HARMLESS.test(key);
}

/** They are read from a commit, so no link in the working folder is followed. */
export async function takeSettings(repo: Repo, commit: string): Promise<void> {
  using scratch = scratchFolder(repo);
  const draft = join(scratch.path, "agent.config");
  const entriesOf = (text: string): Entry[] => {
    writeFileSync(draft, text);
    return readEntries(draft, "the repository's agent.config", isCommand);
  };

  const theirs = normalized((await fileAt(repo, commit, "agent.config")) ?? "");
  const entries = entriesOf(theirs);
  const [lines, starts] = [theirs.split("\n"), entries.map(({ where }) => Number(where.split(":").at(-1)) - 1)];
  const kept = entries.flatMap((entry, i) => (isTaken(entry) ? lines.slice(starts[i], starts[i + 1]) : []));
  const set = new Map(entries.filter(isTaken).map(({ key, value }) => [key, value]));
  const hasGates = [...set.keys()].some((key) => key.startsWith("GATE_"));
  const found = hasGates ? {} : unsetOf(detect(await filesAt(repo, commit)), set);

  // The result is read back, so that what counts is what a run will find in it.
  const stray = entriesOf(withSettings(`${HEADER}${kept.join("\n")}\n`, found)).find((entry) => !isTaken(entry));
  if (stray) throw new Failure(`the repository's files would set ${stray.key} in a roundabout way; it is not worked`);
  const folder = unreadFolder(repo.gitDir);
  renameSync(draft, join(folder, "agent.config"));

  const left = entries.filter((entry) => !isTaken(entry)).map(({ key }) => key);
  if ((await fileAt(repo, commit, "agent.config.local")) !== undefined) left.push("its agent.config.local");
  if (left.length > 0) say(`left out of the repository's settings, since you have not read them: ${some(left, 30)}`);
  if (Object.keys(found).length > 0) say(`found from its files: ${some(Object.keys(found), 30)}`);
  say(`your own settings for it go in ${folder}/agent.config.local`);
}

async function filesAt({ sh, root }: Repo, commit: string): Promise<Folder> {
  const listed = (await sh`git ls-tree -r -z ${commit}`).split("\0");
  const paths = new Set(listed.flatMap((line) => /^100\d+ blob \w+\t(\P{Cc}+)$/u.exec(line)?.[1] ?? []));
  const options = { cwd: root, env: sh.env, timeout: 60_000, maxBuffer: 64 * 1024 * 1024 };
  const read = (path: string): Buffer => execFileSync("git", ["cat-file", "blob", `${commit}:${path}`], options);
  return { paths: [...paths], text: (path) => (paths.has(path) ? normalized(read(path).toString()) : "") };
}
