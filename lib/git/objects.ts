// Reads refs and objects through one long-lived `git cat-file`. A night asks thousands of times, and starting a process
// costs Node far more than the question costs git.

import { type ChildProcessByStdio, spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { Failure } from "../failure.ts";
import type { Env } from "../shell.ts";

export interface GitObject {
  id: string;
  type: string;
  /** Empty unless its contents were asked for. */
  bytes: Buffer;
}

interface Question {
  name: string;
  hasContents: boolean;
  answer(object: GitObject | undefined): void;
  fail(error: Error): void;
}

/** An idle git ends, so that it holds no deleted pack open. One that does not answer is ended. */
const [IDLE_MS, PATIENCE_MS] = [5000, 600_000];

export class Objects {
  private git?: ChildProcessByStdio<Writable, Readable, null>;
  private questions: Question[] = [];
  private chunks: Buffer[] = [];
  /** How many more bytes the first answer needs. */
  private lacking = 0;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly cwd: string,
    private readonly env: Env,
  ) {}

  /** `name` is anything that git can resolve, such as `main^{commit}` or `<commit>:<path>`. */
  find(name: string, what: "info" | "contents" = "info"): Promise<GitObject | undefined> {
    // Git would die at a path that leaves the repository.
    if (name.includes("\0") || /^[^:]*:\.\.\//.test(name)) return Promise.resolve(undefined);
    return new Promise((answer, fail) => {
      this.questions.push({ name, hasContents: what === "contents", answer, fail });
      this.git ??= this.start();
      this.git.stdin.write(`${what} ${name}\0`);
      this.watch();
    });
  }

  private start(): NonNullable<Objects["git"]> {
    const { cwd, env } = this;
    const args = ["cat-file", "--batch-command", "-z"];
    const git = spawn("git", args, { cwd, env, stdio: ["pipe", "pipe", "ignore"], detached: true });
    const ended = (): void => {
      if (this.git === git) this.end();
    };
    git.on("error", ended).on("close", ended).unref();
    git.stdin.on("error", ended);
    git.stdout.on("data", (chunk: Buffer) => this.git === git && this.take(chunk));
    for (const pipe of [git.stdin, git.stdout]) (pipe as Socket).unref();
    return git;
  }

  private take(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.lacking -= chunk.length;
    if (this.lacking > 0) return;
    let unread = Buffer.concat(this.chunks);
    for (let question = this.questions[0]; question; question = this.questions[0]) {
      const { length, object } = parseAnswer(unread, question);
      this.lacking = length - unread.length;
      if (this.lacking > 0) break;
      unread = unread.subarray(length);
      this.questions.shift()?.answer(object);
    }
    this.chunks = [unread];
    this.watch();
  }

  /** Only the timer keeps Node running, and only while a question is open. */
  private watch(): void {
    clearTimeout(this.timer);
    const isIdle = this.questions.length === 0;
    this.timer = setTimeout(() => this.end(), isIdle ? IDLE_MS : PATIENCE_MS);
    if (isIdle) this.timer.unref();
  }

  /** Git dies at a corrupt object. The questions behind that one are put to a new process. */
  private end(): void {
    const [fatal, ...rest] = this.questions;
    clearTimeout(this.timer);
    this.git?.kill();
    [this.git, this.questions, this.chunks, this.lacking] = [undefined, [], [], 0];
    fatal?.fail(new Failure(`git cannot read ${fatal.name}; run git fsck`));
    for (const { name, hasContents, answer, fail } of rest)
      this.find(name, hasContents ? "contents" : "info").then(answer, fail);
  }
}

/** The answer's length is more than there is, until all of it has come. */
function parseAnswer(unread: Buffer, { name, hasContents }: Question): { length: number; object?: GitObject } {
  const start = unread.indexOf("\n") + 1;
  const header = unread.toString("latin1", 0, start);
  // Newer gits answer so for a submodule's pointer, where older ones say "missing".
  if (/^[0-9a-f]{40,64} submodule\n/.test(header)) return { length: start };
  const [, id, type = "", size] = /^([0-9a-f]{40,64}) (\w+) (\d+)\n/.exec(header) ?? [];
  // Otherwise git repeats the name, which may hold line breaks, and says "missing" or "ambiguous".
  if (!id) return { length: unread.indexOf("\n", Buffer.byteLength(name)) + 1 || unread.length + 1 };
  const end = start + (hasContents ? Number(size) : 0);
  return { length: end + Number(hasContents), object: { id, type, bytes: unread.subarray(start, end) } };
}
