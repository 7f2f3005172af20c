// Makes a script a command. The "Usage:" line of its header says which arguments it takes.

import { setMaxListeners } from "node:events";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { remoteOf } from "./clone/address.ts";
import { isUnread, unreadFolder } from "./clone/unread.ts";
import { KEYS } from "./config/config.ts";
import { CREDENTIALS } from "./config/secrets.ts";
import { didYouMean } from "./config/spelling.ts";
import { Failure, messageOf } from "./failure.ts";
import { findRoot } from "./git/repo.ts";
import { CWD } from "./kit.ts";
import { type Options, openRun, type Run } from "./run.ts";
import { oneLine, plain, print } from "./terminal.ts";

/** A flag is "1" or absent. */
export type Args = Record<string, string | undefined>;

/** A signal asked the command to end. */
export class Stopped extends Failure {}

const USUAL_VARIABLES =
  /^(DEBUG|NO_COLOR|(DOCKER|GITHUB|XDG)_\w+|\w+_BASE_URL|(HTTPS?|NO)_PROXY|KUBECONFIG|TMPDIR|PATH|HOME)$/;
/** Usage lines of commands that change neither the base nor a ticket. */
const HARMLESS = /JSON=1|^make (agent-help|gates|agent-diff|agent-stop|agent-build|demo)\b/;
/** Those that go by the working folder's own settings, or run a copy of the kit that is in it. */
const TRUSTING = /^Usage: make (agent-(init|doctor|addon|install|chat)|sync-template)\b/m;
const YES = /^(1|true|yes)$/i;

/** Runs `main` when the calling file is the program, and does nothing when it is imported. `main` may return an exit code. */
export function command(
  meta: ImportMeta,
  main: (run: Run, args: Args) => Promise<unknown>,
  scopeOf: (args: Args) => Options["tickets"] = usualScope,
): void {
  plainCommand(meta, async (args) => {
    const tickets = scopeOf(args);
    const run = await openRun(repoFolder(args), { dryRun: Boolean(args.DRY_RUN), tickets, named: args.N });
    stopOnSignals(run);
    return main(run, args);
  });
}

/** The views and the launcher's loop go on while the tracker cannot be read. */
function usualScope(args: Args): Options["tickets"] {
  return "JSON" in args || "FOREGROUND" in args ? "readable" : "all";
}

/** The first signal lets passes hand in their work. A second Ctrl-C ends the process, and the next start recovers. */
export function stopOnSignals(run: Run): void {
  setMaxListeners(0, run.signal);
  const stop = (signal: string): void => run.stop(new Stopped(`stopped by ${signal}`));
  process.once("SIGINT", stop).on("SIGTERM", stop).on("SIGHUP", stop);
}

export function localFolder({ REPO = "." }: Args): string {
  return resolve(CWD, REPO.replace(/^~(?=\/|$)/, homedir()));
}

/** A folder wins over owner/name. Only make agent-story clones; other commands find its clone. */
export function repoFolder(args: Args): string {
  const folder = localFolder(args);
  const remote = existsSync(folder) ? undefined : remoteOf(args.REPO ?? "");
  if (remote && existsSync(remote.folder)) return remote.folder;
  if (remote && args.REPO?.includes(":"))
    throw new Failure(`there is no clone of ${remote.url} yet; make agent-story makes one`);
  return folder;
}

async function refuseUnread({ DEST, REPO }: Args): Promise<void> {
  const place = await findRoot(repoFolder({ REPO: DEST ?? REPO })).catch(() => undefined);
  if (place && isUnread(place))
    throw new Failure(
      `this command would trust the files of a repository that the kit cloned; once you have read them, delete ${unreadFolder(place.gitDir)}`,
    );
}

/** As `command`, for one that opens no run. */
export function plainCommand(meta: ImportMeta, main: (args: Args) => Promise<unknown>): void {
  if (!process.argv[1] || realpathSync(process.argv[1]) !== meta.filename) return;
  // A closed terminal or pipe must not end a landing halfway.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  const header = /^(\/\/.*\n)+/.exec(readFileSync(meta.filename, "utf8"))?.[0].replace(/^\/\/ ?/gm, "") ?? "";
  const start = async (): Promise<unknown> => {
    if (process.argv.some((arg) => /^(--help|-h)$/.test(arg))) return print(header.trim());
    const args = readArgs(header);
    if (TRUSTING.test(header)) await refuseUnread(args);
    return main(args);
  };
  start().then(
    (code) => {
      process.exitCode = typeof code === "number" ? code : 0;
    },
    (error) => {
      const deleted = /^Cannot find module '(\..*\.ts)'/.exec(messageOf(error))?.[1];
      const message = deleted ? `this needs ${deleted}, which this copy of the kit does not have` : messageOf(error);
      const detail = process.env.DEBUG && error instanceof Error ? plain(error.stack ?? "") : oneLine(message, 2000);
      process.stderr.write(`nightcrew: ${detail}\n`);
      process.exitCode = error instanceof Failure ? error.exitCode : 1;
    },
  );
}

function readArgs(header: string): Args {
  const usage = /^Usage: (.*)/m.exec(header)?.[1] ?? "";
  const declared = [...`${usage} [REPO=<path>]`.matchAll(/(\[?)\b([A-Z_]+)=(1?)/g)];
  const names = declared.map(([, , name = ""]) => name);
  const fail = (problem: string): never => {
    throw new Failure(`${problem}; usage: ${usage}`);
  };

  // The Makefile lists the variables on its command line. A mistyped one must not widen a run to the whole queue.
  const typed = process.env.NIGHTCREW_ARGS?.split(" ").filter(Boolean) ?? [];
  for (const arg of process.argv.slice(2)) {
    const [, name = "", value] = /^(\w+)=(.*)$/s.exec(arg) ?? fail(`unknown argument "${arg}"`);
    process.env[name] = value;
    typed.push(name);
  }
  for (const name of typed) {
    if (name.startsWith("GATE_")) fail(`${name} is read from agent.config only`);
    const known = [...names, ...KEYS, ...CREDENTIALS].includes(name) || USUAL_VARIABLES.test(name);
    if (!known) fail(`unknown argument ${name}${didYouMean(name, [...names, ...KEYS])}`);
  }

  if (YES.test(process.env.DRY_RUN ?? "") && !names.includes("DRY_RUN") && !HARMLESS.test(usage))
    fail("DRY_RUN is set in the environment, but this command has no dry run");

  const args: Args = {};
  for (const [, optional, name = "", isFlag] of declared) {
    const value = process.env[name];
    if (isFlag && !/^(1|true|yes|0|false|no|)$/i.test(value ?? "")) fail(`${name} must be 1 or 0, not "${value}"`);
    // `N=$unset` must not mean every ticket, nor `REPO=$unset` the current repository.
    const isNeeded = !optional || (name === "N" && value !== undefined) || (name === "REPO" && typed.includes(name));
    if (!isFlag && isNeeded && !/[^\s,]/.test(value ?? "")) fail(`${name} needs a value`);
    args[name] = isFlag ? (YES.test(value ?? "") ? "1" : undefined) : value || undefined;
  }
  return args;
}
