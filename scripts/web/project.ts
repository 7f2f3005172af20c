// One project, as open pages watch it. With no page open it does nothing, and it sends only what has changed.

import { existsSync } from "node:fs";
import pLimit from "p-limit";
import { settingsFolder } from "../../lib/clone/unread.ts";
import { loadConfig } from "../../lib/config/config.ts";
import { allRecords } from "../../lib/desk/records.ts";
import { digest } from "../../lib/digest.ts";
import { Failure, messageOf } from "../../lib/failure.ts";
import type { Entry } from "../../lib/queue.ts";
import { openRun, type Run } from "../../lib/run.ts";
import { liveStacks } from "../../lib/sandboxes/services.ts";
import { oneLine } from "../../lib/terminal.ts";
import { offlineRun } from "../../lib/views/status.ts";
import { TrackerLook } from "../../lib/views/tracker-look.ts";
import { readBoard } from "./board.ts";
import type { News } from "./protocol.ts";

type Change = Pick<News, "board" | "version" | "error">;

const LOOK_MS = 500;
/** Ticket files and branches can change with no word in the journal. */
const REREAD_MS = 5000;

/** Cheap to read, and changed by nearly all that a page shows. */
function signsOf(run: Run): string {
  return digest([run.journal.size, run.locks.held(), allRecords(run), liveStacks(run.repo)]);
}

export class Project {
  private readonly watchers = new Set<(change: Change) => void>();
  private opened?: { run: Run; local: Run };
  private entries: Entry[] = [];
  private known: Change = {};
  private last = { signs: "", board: "", readAt: 0 };
  private readonly tracker = new TrackerLook(() => {
    this.last.readAt = 0;
  });
  private readonly inTurn = pLimit(1);
  private timer?: NodeJS.Timeout;

  constructor(
    readonly id: string,
    readonly root: string,
  ) {}

  /** With the settings as they are now. */
  async run(): Promise<Run> {
    return (await this.open()).run;
  }

  entryOf(id: string): Entry {
    const entry = this.entries.find(({ ticket }) => ticket.id === id);
    if (entry) return entry;
    throw new Failure(`there is no ticket ${id}`);
  }

  /** Returns the function that ends it. */
  watch(watcher: (change: Change) => void): () => void {
    this.watchers.add(watcher);
    if (this.known.board || this.known.error) watcher(this.known);
    void this.look(true);
    return () => this.watchers.delete(watcher);
  }

  /** One look at a time. Each plans the next. */
  look(isForced: boolean = false): Promise<void> {
    return this.inTurn(async () => {
      clearTimeout(this.timer);
      if (this.watchers.size === 0) return;
      await this.read(isForced).catch((error) => this.tell({ error: oneLine(messageOf(error), 1000) }));
      this.timer = setTimeout(() => this.look(), LOOK_MS).unref();
    });
  }

  private async open(): Promise<{ run: Run; local: Run }> {
    const isCurrent = ({ repo, config }: Run): boolean =>
      config.stamp === loadConfig(settingsFolder(repo), process.env).stamp;
    if (this.opened && isCurrent(this.opened.run)) return this.opened;
    const run = await openRun(this.root, { tickets: "readable" });
    this.opened = { run, local: offlineRun(run) };
    return this.opened;
  }

  private async read(isForced: boolean): Promise<void> {
    const { last, opened } = this;
    // A look at the locks would bring back the folders of a deleted repository.
    if (opened && !existsSync(opened.run.repo.gitDir)) throw new Failure(`${this.root} has been moved or deleted`);
    const signs = opened ? signsOf(opened.run) : "";
    if (!isForced && signs === last.signs && Date.now() - last.readAt < REREAD_MS) return;
    [last.signs, last.readAt] = [signs, Date.now()];

    const { run, local } = await this.open();
    const { board, entries, version } = await readBoard(local);
    this.tracker.askIfDue(run, Boolean(board.status.launcher));
    const json = JSON.stringify(board);
    this.entries = entries;
    this.tell({ ...(json !== last.board && { board }), version: signs + version, error: this.tracker.error });
    last.board = json;
  }

  private tell(change: Change): void {
    if (Object.entries(change).every(([key, value]) => this.known[key as keyof Change] === value)) return;
    Object.assign(this.known, change);
    for (const watcher of this.watchers) watcher(change);
  }
}
