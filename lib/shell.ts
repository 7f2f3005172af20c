// Commands on the host, through zx. Each has a deadline, no terminal to prompt on, and only the variables it needs.

import { delimiter, isAbsolute } from "node:path";
import { $ } from "zx/core";
import { Failure, lastLine } from "./failure.ts";

export type Env = Record<string, string>;

export interface Options {
  cwd?: string;
  env?: Env;
  input?: string;
  seconds?: number;
  /** Ends the command, and makes even `try` throw. */
  signal?: AbortSignal;
}

export interface Result {
  code: number;
  stdout: string;
  stderr: string;
}

type Tag<T> = (pieces: TemplateStringsArray, ...args: (string | string[])[]) => Promise<T>;

/** sh`cmd` gives the output less its last newline, and throws on failure. `try` and `ok` never throw. */
export interface Shell extends Tag<string> {
  try: Tag<Result>;
  ok: Tag<boolean>;
  with(options: Options): Shell;
  env: Env;
}

/** The host's variables whose names match, plus those that every program needs. */
export function hostEnv(names: RegExp = /^$/): Env {
  const wanted = (name: string): boolean => /^(HOME|USER|TMPDIR|TZ|XDG_\w+)$/.test(name) || names.test(name);
  return {
    ...(Object.fromEntries(Object.entries(process.env).filter(([name]) => wanted(name))) as Env),
    // A relative entry would find programs in the user's checkout, where agents' work lands.
    PATH: (process.env.PATH ?? "").split(delimiter).filter(isAbsolute).join(delimiter),
    LC_ALL: "C",
    // At level 0, bash takes Node's socket for an ssh session and reads ~/.bashrc.
    SHLVL: "1",
  };
}

export function killGroup(pid: number | undefined): void {
  try {
    if (pid) process.kill(-pid, "SIGKILL");
  } catch {
    // It has already ended.
  }
}

export function shell(options: Options = {}): Shell {
  const { cwd = "/", env = hostEnv(), input = "", seconds = 600, signal } = options;

  const attempt: Tag<Result> = async (pieces, ...args) => {
    // zx decodes each chunk alone, which breaks a letter that straddles two. So the bytes are kept here.
    const store = { stdout: [] as Buffer[], stderr: [] as Buffer[], stdall: [] as Buffer[] };
    const running = $({ cwd, env, store, detached: true, nothrow: true, quiet: true })(pieces, ...args);
    // zx's own `input` leaves stdin open when it is empty, and crashes on a command that does not read it all.
    running.stdin.on("error", () => {}).end(input);
    const end = (): void => {
      store.stderr.push(Buffer.from(`\nno answer in ${seconds} s`));
      killGroup(running.pid);
      running.stdout.destroy();
      running.stderr.destroy();
    };
    const deadline = setTimeout(end, seconds * 1000);
    signal?.addEventListener("abort", end);
    const { exitCode } = await running;
    clearTimeout(deadline);
    signal?.removeEventListener("abort", end);
    signal?.throwIfAborted();
    const text = (chunks: Buffer[]): string => Buffer.concat(chunks).toString();
    return { code: exitCode ?? 137, stdout: text(store.stdout), stderr: text(store.stderr) };
  };

  const run: Tag<string> = async (pieces, ...args) => {
    const { code, stdout, stderr } = await attempt(pieces, ...args);
    if (code === 0) return stdout.replace(/\n$/, "");
    const name = String.raw(pieces, ...args)
      .split(/[ ,]/, 2)
      .join(" ");
    throw new Failure(`${name} failed: ${lastLine(stderr) || `exit code ${code}`}`);
  };

  const ok: Tag<boolean> = async (pieces, ...args) => (await attempt(pieces, ...args)).code === 0;
  const derive = (more: Options): Shell => shell({ ...options, ...more, env: { ...env, ...more.env } });
  return Object.assign(run, { try: attempt, ok, with: derive, env });
}
