// A ticket's passes and gate runs, from the journal. Each reading takes up where the last one stopped.

import { basename } from "node:path";
import type { Outcome, Stored } from "../../lib/events.ts";
import { short } from "../../lib/git/repo.ts";
import type { Journal } from "../../lib/journal/journal.ts";
import { plain } from "../../lib/terminal.ts";
import type { Item, Tone } from "./protocol.ts";

const TONES: Record<Outcome, Tone> = {
  done: "green",
  changes: "amber",
  blocked: "amber",
  invalid: "red",
  failed: "red",
  interrupted: "grey",
};

export class Timeline {
  tokens = 0;
  private readonly items: Item[] = [];
  private offset = 0;
  private pass?: Item;
  /** By log, and then by the commit that a verdict will name. */
  private readonly gateRuns = new Map<string, Item>();

  constructor(
    readonly journal: Journal,
    readonly id: string,
  ) {}

  /** `live` are the logs of the steps under way. One that never ended and is not among them was cut short. */
  read(live: string[]): Item[] {
    this.offset = this.journal.scan(this.offset, (event) => this.add(event));
    const names = live.map((log) => basename(log));
    return this.items.map((item) => ({
      ...item,
      text: item.text && plain(item.text).slice(0, 4000),
      ...(item.tone === "live" && !names.includes(item.log ?? "") && { tone: "grey", outcome: "cut short" }),
    }));
  }

  private add(event: Stored): void {
    const { at } = event;
    const note = (title: string, tone: Tone, text?: string, more?: Partial<Item>): Item => {
      const item = { title, outcome: "", tone, text, at, ...more };
      this.items.push(item);
      return item;
    };
    const change = (item: Item | undefined, to: Partial<Item>): unknown => item && Object.assign(item, to);

    if (event.type === "gating" && event.tickets.includes(this.id)) {
      const item = this.gateRuns.get(event.log) ?? note("gates", "live", undefined, { log: basename(event.log) });
      this.gateRuns.set(event.log, item).set(event.commit, item);
      item.outcome = event.gate;
    }
    if (event.type === "gated") change(this.gateRuns.get(event.log), { end: at, tone: "grey", outcome: "stopped" });
    if (event.type === "gates") {
      const { red } = event;
      const failed = red && { tone: "red" as const, outcome: "red", text: `${red.gate}: ${red.reason}` };
      change(this.gateRuns.get(event.commit), failed ?? { tone: "green", outcome: "green" });
    }
    if (!("ticket" in event) || event.ticket !== this.id) return;

    switch (event.type) {
      case "started":
        this.pass = note(event.step, "live", event.model, { outcome: "running", log: basename(event.log) });
        break;
      case "spend": {
        const { input, output, cacheRead, cacheWrite } = event.tokens;
        this.tokens += input + output + cacheRead + cacheWrite;
        change(this.pass, { usd: (this.pass?.usd ?? 0) + event.usd });
        break;
      }
      case "pass": {
        const outcome = event.step === "review" && event.outcome === "done" ? "approved" : event.outcome;
        const text = [event.summary, ...event.issues.map((issue) => `• ${issue}`)].join("\n").trim();
        change(this.pass, { outcome, tone: TONES[event.outcome], text, end: at });
        break;
      }
      case "checked":
        if (event.outcome !== "done") note("sent back", "amber", event.issues?.join("\n"));
        break;
      case "red":
        // Setup, the docs gate and a pull request's CI have logs of their own.
        if (!this.gateRuns.has(event.red.log))
          note(event.red.gate, "red", event.red.reason, { outcome: "red", log: basename(event.red.log) });
        break;
      case "conflict":
        note("conflict", "amber", event.files.join(", "));
        break;
      case "error":
        note("error", "red", event.message);
        break;
      case "held":
        if (event.landable) note("waiting for you", "green");
        else note("held", "red", event.reason);
        break;
      case "requeued":
        note("queued again", "grey", event.note);
        break;
      case "published":
        note("published", "green", event.url);
        break;
      case "landed":
        note("landed", "green", `as ${short(event.commit)}`);
    }
  }
}
