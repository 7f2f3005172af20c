// A real repository in a scratch home, for tests that call lib/ directly.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after } from "node:test";
import { openRun, type Run } from "../../lib/run.ts";

export const scratch: string = realpathSync(mkdtempSync(join(tmpdir(), "nightcrew-test-")));
after(() => rmSync(scratch, { recursive: true, force: true }));

for (const name of Object.keys(process.env))
  if (/^(GIT_|XDG_|AGENT_|GH_|GITHUB_|LINEAR_|EMAIL$)/.test(name)) delete process.env[name];
Object.assign(process.env, {
  HOME: scratch,
  GIT_CONFIG_NOSYSTEM: "1",
  DBUS_SYSTEM_BUS_ADDRESS: `unix:path=${scratch}/no-bus`,
});

/** Each path's text, a link's target, or null for a file to delete. */
export type Files = Record<string, string | { link: string } | { gitlink: string } | null>;

export class Repository {
  readonly root: string = mkdtempSync(join(scratch, "é repo:"));

  constructor(files: Files = { "hello.txt": "hello\n" }) {
    this.git("init", "-q", "-b", "main", "--template=");
    writeFileSync(join(this.root, ".git/config"), "[user]\nname=Test User\nemail=user@example.com\n", { flag: "a" });
    this.commit(files);
  }

  git(...args: string[]): string {
    return this.feed("", ...args);
  }

  feed(input: string | Buffer, ...args: string[]): string {
    return execFileSync("git", args, { cwd: this.root, input, encoding: "utf8", stdio: "pipe" }).trimEnd();
  }

  write(files: Files): void {
    for (const [name, content] of Object.entries(files)) {
      const path = join(this.root, name);
      rmSync(path, { force: true });
      if (content !== null) mkdirSync(dirname(path), { recursive: true });
      if (typeof content === "string") writeFileSync(path, content);
      else if (content && "link" in content) symlinkSync(content.link, path);
    }
  }

  /** Commits in the working folder, as the user would. */
  commit(files: Files): string {
    this.write(files);
    this.git("add", "-A");
    this.git("commit", "-qm", "Change");
    return this.git("rev-parse", "HEAD");
  }

  /** Makes a branch from objects alone, so that it can hold names that this file system cannot. */
  branch(name: string, files: Files, from: string = "main", message: string = "Work"): string {
    const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}\n`;
    const edits = Object.entries(files).map(([file, content]) => {
      const path = JSON.stringify(file);
      if (content === null) return `D ${path}\n`;
      if (typeof content === "string") return `M 644 inline ${path}\n${data(content)}`;
      return "link" in content
        ? `M 120000 inline ${path}\n${data(content.link)}`
        : `M 160000 ${content.gitlink} ${path}\n`;
    });
    const header = `commit refs/heads/${name}\nmark :1\ncommitter A <a@example.com> 0 +0000\n${data(message)}from ${from}^0\n`;
    return this.feed(
      `${header}${edits.join("")}\nget-mark :1\n`,
      "-c",
      "core.ignoreCase=false",
      "fast-import",
      "--quiet",
      "--force",
    );
  }

  open(env: Record<string, string> = {}): Promise<Run> {
    return openRun(this.root, { env });
  }
}
