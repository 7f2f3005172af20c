// A ticket's desk: one sandbox that people share, kept in step with the branch until it is no longer wanted.

import pLimit from "p-limit";
import { Failure, messageOf } from "../failure.ts";
import { baseCommit, tipOf } from "../git/repo.ts";
import { SELF } from "../lock.ts";
import { recoverPass } from "../recover.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { landings, lockName, reread } from "../tickets.ts";
import { branchOf, type Ticket } from "../trackers/ticket.ts";
import { Bench } from "./bench.ts";
import { Session, type Streams } from "./terminal.ts";
import type { TerminalOptions } from "./wire.ts";

/** Why a ticket has no more use for a desk, if that is so. */
export async function whyOver(run: Run, ticket: Ticket): Promise<string | undefined> {
  if ((await landings(run, await baseCommit(run.repo)))(ticket)) return "has landed";
  const now = await reread(run, ticket).catch(() => ticket);
  if (!now || now.status === "done" || now.status === "dropped") return "is closed";
}

export class Desk {
  /** When somebody last typed, read output or opened the app. */
  activeAt = performance.now();
  isClosed = false;
  private readonly sessions = new Map<AbortController, Promise<unknown>>();
  /** All that saves or replaces the sandbox takes turns. */
  private readonly inTurn = pLimit(1);
  private claim?: Disposable;
  private seen = "";

  constructor(
    private readonly run: Run,
    private readonly ticket: Ticket,
    public bench: Bench,
  ) {}

  touch(): void {
    this.activeAt = performance.now();
  }

  /** Resolves to the exit code, once the work is saved. */
  async terminal(
    options: TerminalOptions,
    streams: Streams,
    hangUp: AbortController,
    client: { opened(session: Session): void; note(line: string): void },
  ): Promise<number> {
    const { ended } = await this.inTurn(async () => {
      if (!this.isClosed && (await this.bench.isLost())) (await this.replace()).forEach(client.note);
      await this.catchUp();
      this.bench.use();
      await this.keepLauncherOff();
      const owner = this.run.locks.owner(lockName(this.ticket));
      if (this.bench.warning) client.note(this.bench.warning);
      if (this.claim && this.ticket.status === "queued") client.note("no agent starts on this ticket until you leave");
      if (owner && owner !== SELF)
        client.note(
          "this ticket is being worked right now, in another sandbox. You see its last saved commit, and yours wait until that work stops",
        );
      const session = new Session(
        { ...this.run, signal: hangUp.signal },
        this.ticket,
        this.bench.sandbox,
        options,
        streams,
      );
      client.opened(session);
      const ended = session.start();
      this.sessions.set(
        hangUp,
        ended.catch(() => {}),
      );
      return { ended };
    });
    try {
      return await ended;
    } finally {
      this.sessions.delete(hangUp);
      await this.inTurn(async () => {
        if (this.isClosed) return;
        try {
          // Edits may be another terminal's, and half done.
          for (const note of await this.bench.save(this.sessions.size > 0 ? "commits" : "edits")) client.note(note);
        } finally {
          if (this.sessions.size === 0) this.letLauncherOn();
        }
      });
    }
  }

  /** To be called every second or so. It does nothing unless the branch, the lock or a terminal has stirred. */
  tend(): Promise<void> {
    return this.inTurn(async () => {
      const { run, ticket, bench } = this;
      if (this.isClosed) return;
      const typed = this.sessions.size > 0 && this.activeAt;
      const now = [await tipOf(run.repo, branchOf(ticket)), run.locks.owner(lockName(ticket)), typed].join();
      if (now === this.seen) return;
      this.seen = now;
      const before = bench.info.aside;
      const notes = this.sessions.size > 0 || before ? await bench.save("commits") : [];
      if (!before || before !== bench.info.aside) for (const note of notes) say(note);
      await this.catchUp();
    }).catch((error) => say(messageOf(error)));
  }

  async up(): Promise<string[]> {
    await this.inTurn(() => this.catchUp());
    const { warning, info } = this.bench;
    // A shell may still come in to look for the cause. Otherwise nothing is left running.
    if (warning && !info.isUsed) {
      await this.close(warning);
      throw new Failure(warning);
    }
    return [warning, await this.bench.awaitServer()].filter((note) => note !== undefined);
  }

  rebuild(): Promise<string[]> {
    return this.inTurn(async () => {
      await this.hangUpAll("the sandbox is being rebuilt");
      return [...(await this.replace()), "its sandbox has been rebuilt"];
    });
  }

  /** Throws, and stays up, if the work cannot be saved. */
  close(why: string, discard: boolean = false): Promise<string[]> {
    return this.inTurn(async () => {
      if (this.isClosed) return [];
      await this.hangUpAll(why);
      const notes = await this.bench.close(discard);
      this.isClosed = true;
      this.letLauncherOn();
      return notes;
    });
  }

  private async catchUp(): Promise<void> {
    if (this.isClosed) throw new Failure("the sandbox has just stopped; try again");
    if (this.sessions.size === 0 && !(await this.bench.follow())) for (const note of await this.replace()) say(note);
  }

  private async replace(): Promise<string[]> {
    const { socket, log, url } = this.bench.info;
    const notes = await this.bench.close();
    this.bench = await Bench.open(this.run, this.ticket, { socket, log, url }).catch((error) => {
      this.isClosed = true;
      throw error;
    });
    return notes;
  }

  private async hangUpAll(why: string): Promise<void> {
    for (const hangUp of this.sessions.keys()) hangUp.abort(new Failure(why));
    await Promise.all(this.sessions.values());
  }

  /** No agent starts on a ticket while a person is at it. A held one needs no lock, and so can still be landed. */
  private async keepLauncherOff(): Promise<void> {
    const { run, ticket } = this;
    if (this.claim || run.journal.progress(ticket).held) return;
    this.claim = run.locks.take(lockName(ticket));
    if (this.claim) await recoverPass(run, ticket.id).catch((error) => say(messageOf(error)));
  }

  private letLauncherOn(): void {
    this.claim?.[Symbol.dispose]();
    this.claim = undefined;
  }
}
