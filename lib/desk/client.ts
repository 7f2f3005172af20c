// How a command or the web page uses a ticket's desk: the background process that holds a sandbox for a person.

import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { startInBackground } from "../background.ts";
import { Failure } from "../failure.ts";
import { logPath } from "../log.ts";
import type { Run } from "../run.ts";
import { named, slugOf } from "../trackers/ticket.ts";
import { type DeskInfo, deskLock, recordOf } from "./records.ts";
import { type Answer, type Request, receive, type Size, send, type TerminalOptions } from "./wire.ts";

type Named = { id: string };

/** Bytes in and out. It emits "note" with each line that the kit has for the user and, with no size, "stderr" with bytes. */
export class Terminal extends Duplex {
  /** Resolves to the exit code once the work is saved. Rejects with what went wrong. */
  readonly exited: Promise<number>;

  constructor(private readonly socket: Socket) {
    super();
    this.exited = new Promise<number>((resolve, reject) => {
      receive<Answer>(socket, ({ stdout, stderr, note, code, error }) => {
        if (stdout && !this.destroyed && !this.push(Buffer.from(stdout, "base64"))) socket.pause();
        if (stderr) this.emit("stderr", Buffer.from(stderr, "base64"));
        if (note) this.emit("note", note);
        if (error) reject(new Failure(error));
        if (code !== undefined) resolve(code);
      });
      socket.on("close", () => reject(new Failure("the desk died; make agent-down saves the work in its sandbox")));
    });
    void this.exited.catch(() => {}).then(() => this.push(null));
  }

  resize(size: Size): void {
    send(this.socket, { size });
  }

  /** Hangs up, as closing a window does. The work is still saved, and `exited` still settles. */
  close(): void {
    send(this.socket, { hangUp: true });
    this.socket.resume();
  }

  override _read(): void {
    this.socket.resume();
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    send(this.socket, { stdin: chunk.toString("base64") }, done);
  }

  override _final(done: () => void): void {
    send(this.socket, { end: true }, done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.close();
    done(error);
  }
}

/** Starts the ticket's desk, unless it is up. */
export async function deskUp(run: Run, ticket: Named): Promise<DeskInfo & { notes: string[] }> {
  const notes = await notesOf(ask(await reach(run, ticket), { want: "up" }));
  return { ...(recordOf(run, ticket) as DeskInfo), notes };
}

/** Opens a shell, or the agent, and starts the desk if need be. */
export async function openTerminal(run: Run, ticket: Named, options: TerminalOptions = {}): Promise<Terminal> {
  return ask(await reach(run, ticket), { want: "terminal", ...options });
}

/** Ends the terminals, saves the work, and starts a fresh sandbox on the branch. Resolves to lines for the user. */
export async function rebuildDesk(run: Run, ticket: Named): Promise<string[]> {
  const socket = await find(run, ticket);
  return socket ? notesOf(ask(socket, { want: "rebuild" })) : (await deskUp(run, ticket)).notes;
}

/** Saves the work, unless `discard` is set, and stops the desk. Resolves to lines for the user. */
export async function deskDown(run: Run, ticket: Named, { discard = false } = {}): Promise<string[]> {
  const socket = await find(run, ticket);
  if (socket) return notesOf(ask(socket, { want: "down", discard }));
  if (!recordOf(run, ticket)) return [`ticket ${ticket.id} has no sandbox up`];
  using lock = run.locks.take(deskLock(ticket));
  if (!lock) throw new Failure(`its sandbox is starting; run make agent-down ${named(ticket)} again`);
  return [...(await (await import("./recover.ts")).recoverDesk(run, ticket, discard)), "its sandbox has stopped"];
}

function ask(socket: Socket, request: Request): Terminal {
  send(socket, request);
  return new Terminal(socket);
}

async function notesOf(terminal: Terminal): Promise<string[]> {
  const notes: string[] = [];
  await terminal.on("note", (note) => notes.push(note)).exited;
  return notes;
}

/** Waits for a desk that is starting or stopping. A first start may build the image and the warm layer. */
async function find(run: Run, ticket: Named): Promise<Socket | undefined> {
  for (const deadline = Date.now() + 3_600_000; Date.now() < deadline; await sleep(100)) {
    run.signal.throwIfAborted();
    const [owner, record] = [run.locks.owner(deskLock(ticket)), recordOf(run, ticket)];
    if (!owner) return undefined;
    if (record?.owner !== owner) continue;
    const socket = connect(record.socket).on("error", () => {});
    if (await once(socket, "connect").catch(() => false)) return socket;
  }
  throw new Failure(
    `the desk of ticket ${ticket.id} has not answered for an hour; see its log in ${run.repo.state}/logs`,
  );
}

async function reach(run: Run, ticket: Named, tries: number = 3): Promise<Socket> {
  const running = await find(run, ticket);
  if (running) return running;
  if (tries === 0) throw new Failure(`the desk of ticket ${ticket.id} does not stay up; see ${run.repo.state}/logs`);

  const path = logPath(run.repo.state, `${slugOf(ticket)}-desk`);
  const env = { NIGHTCREW_ARGS: "", DRY_RUN: "", REPO: run.repo.root, N: ticket.id, LOG: path };
  // It has nothing to do if another desk took the ticket first.
  await startInBackground("desk/desk.ts", path, { env, signal: run.signal });
  return reach(run, ticket, tries - 1);
}
