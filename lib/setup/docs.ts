// Writes templates/docs/ into a repository, around whatever it already has.

import { existsSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { type Entry, readEntries } from "../config/file.ts";
import { Failure, messageOf } from "../failure.ts";
import { KIT, kitFile } from "../kit.ts";
import { isWithin } from "../sandboxes/toolchain.ts";
import { print, table } from "../terminal.ts";
import { readTextFile } from "../text-file.ts";
import { entriesOf, isFolder } from "../trackers/layouts/layout.ts";
import { withValue } from "./config-text.ts";

const TEMPLATES = "templates/docs";
const RULES = "docs/agent-rules.md";

/** Folders that are kept under another name, so that no tool takes the kit's copy for the real thing. */
const MOVED: Record<string, string[]> = {
  github: [".github"],
  skill: [".claude/skills/nightcrew", ".agents/skills/nightcrew"],
};

/** GitHub reads the first that it finds of several places, so a new file could hide the user's. */
const onGitHub = (...names: string[]): string[] =>
  [".github/", "", "docs/"].flatMap((folder) => names.map((name) => folder + name));
const spellings = (name: string): string[] => [name, `${name}.md`, `${name}.txt`, `${name}.rst`, `${name}.adoc`];

/** Where the user may already have the same thing. */
const RIVALS: Record<string, string[]> = {
  ".github/pull_request_template.md": onGitHub(...spellings("pull_request_template")),
  ".github/ISSUE_TEMPLATE/ticket.md": [
    ...onGitHub("issue_template.md", "issue_template.txt"),
    ".github/ISSUE_TEMPLATE/ticket.yml",
  ],
  ".github/CODEOWNERS": [...onGitHub("CODEOWNERS"), ".gitlab/CODEOWNERS"],
  "SECURITY.md": onGitHub(...spellings("SECURITY")),
  "CLAUDE.md": [".claude/CLAUDE.md"],
  ".claude/skills/nightcrew/SKILL.md": [".claude/commands/nightcrew.md"],
  "docs/architecture.md": ["ARCHITECTURE.md", "docs/architecture"],
};

/** Overwrites nothing, and prints what it wrote and what it left. */
export async function writeDocs(root: string): Promise<void> {
  const rows = templates().map(([source, path]) => place(root, path, kitFile(source)));
  print(table([...rows, setRules(root)]));
  print("To fill them in from your idea, give docs/bootstrap-prompt.md to your agent. Agents see them once committed.");
}

function templates(): [source: string, path: string][] {
  const files = readdirSync(join(KIT, TEMPLATES), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.name.startsWith("."))
    .map((entry) => relative(join(KIT, TEMPLATES), join(entry.parentPath, entry.name)));
  return files.sort().flatMap((file) => {
    const [first = "", ...rest] = file.split("/");
    return (MOVED[first] ?? [first]).map((to): [string, string] => [join(TEMPLATES, file), join(to, ...rest)]);
  });
}

function place(root: string, wanted: string, text: string): string[] {
  const theirs = [wanted, ...(RIVALS[wanted] ?? [])].map((path) => locate(root, path)).find(({ rest }) => !rest);
  if (theirs) return ["left", `${theirs.found}, which is already there`];

  const { found, rest } = locate(root, wanted);
  const [folder, path] = [join(root, found), join(found, rest)];
  if (!isFolder(folder)) return ["skipped", `${path}, since ${found} is not a folder`];
  if (!isWithin(realpathSync(folder), realpathSync(root)))
    return ["skipped", `${path}, since ${found} leads out of the repository`];
  try {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { flag: "wx" });
  } catch (error) {
    throw new Failure(`${path} cannot be written (${messageOf(error)}); put that right, and run this again`);
  }
  return ["wrote", path];
}

/**
 * Splits a path into the part that exists, as it is spelled there, and the rest. Letter case is ignored, since two
 * spellings of one name break a checkout on macOS. A dangling link exists.
 */
function locate(root: string, path: string): { found: string; rest: string } {
  const parts = path.split("/");
  let found = "";
  for (const [i, part] of parts.entries()) {
    const names = entriesOf(join(root, found)).map(({ name }) => name);
    const name = names.includes(part) ? part : names.find((name) => name.toLowerCase() === part.toLowerCase());
    if (!name) return { found, rest: parts.slice(i).join("/") };
    found = join(found, name);
  }
  return { found, rest: "" };
}

function setRules(root: string): string[] {
  const entryIn = (name: string): Entry | undefined =>
    readEntries(join(root, name), name, () => true).find(({ key }) => key === "AGENT_RULES");
  const own = ["agent.config.local", "agent.config"].map(entryIn).find((entry) => entry?.value.trim());
  const { found, rest } = locate(root, RULES);
  if (own) {
    const unread = rest || own.value === found ? "" : `; agents follow ${found} only if you copy it there`;
    return ["left", `AGENT_RULES, which ${own.where} sets to ${own.value}${unread}`];
  }
  if (rest || !existsSync(join(root, found))) return ["skipped", `AGENT_RULES, since there is no ${RULES}`];

  const path = join(root, "agent.config");
  const text = existsSync(path) ? readTextFile(path) : "";
  writeFileAtomic.sync(path, withValue(text, "AGENT_RULES", found));
  return ["set", `AGENT_RULES=${found} in agent.config`];
}
