// The machine's projects: each that the page has been started in or been given, as a file with one path a line.

import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { localFolder } from "../../lib/command.ts";
import { SECRETS_FILE } from "../../lib/config/secrets.ts";
import { digest } from "../../lib/digest.ts";
import { Failure } from "../../lib/failure.ts";
import { findRoot } from "../../lib/git/repo.ts";
import { readTextFile } from "../../lib/text-file.ts";
import { Project } from "./project.ts";

const FILE = join(dirname(SECRETS_FILE), "projects");

function listed(): string[] {
  const lines = existsSync(FILE) ? readTextFile(FILE).split("\n") : [];
  return lines.map((line) => line.trim()).filter((root) => isAbsolute(root) && existsSync(root));
}

function remember(root: string): void {
  if (listed().includes(root)) return;
  mkdirSync(dirname(FILE), { recursive: true, mode: 0o700 });
  const isMidLine = existsSync(FILE) && /[^\n]$/.test(readTextFile(FILE));
  appendFileSync(FILE, `${isMidLine ? "\n" : ""}${root}\n`);
}

export class Projects {
  private readonly opened = new Map<string, Project>();

  constructor(
    private readonly home: string,
    readonly isAlwaysDry: boolean,
  ) {
    remember(home);
  }

  list(): { id: string; name: string; root: string }[] {
    return [...new Set([this.home, ...listed()])].map((root) => ({ id: digest(root, 10), name: basename(root), root }));
  }

  /** With no id, the one that the server was started in. */
  find(wanted: string): Project {
    const known = this.list().find(({ id }) => !wanted || id === wanted);
    if (!known) throw new Failure("that project is not on this machine's list; choose one under Projects");
    if (!this.opened.has(known.id)) this.opened.set(known.id, new Project(known.id, known.root));
    return this.opened.get(known.id) as Project;
  }

  async add(typed: string): Promise<{ text: string }> {
    const folder = localFolder({ REPO: typed.trim() });
    if (!existsSync(folder)) throw new Failure(`${folder} does not exist; give the path of a git repository`);
    const { root } = await findRoot(folder);
    remember(root);
    const isSetUp = existsSync(join(root, "agent.config"));
    return {
      text: `${basename(root)} is on the list.${isSetUp ? "" : " Run make agent-init for it before its first task."}`,
    };
  }
}
