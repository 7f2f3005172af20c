// The night's tickets, as files or on the fake GitHub behind a proxy that can fail.

import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { FakeGitHub } from "../support/github/server.ts";
import { listen } from "./model.ts";
import type { Moments } from "./moments.ts";
import type { Scene } from "./scene.ts";

export interface Seen {
  id: string;
  title: string;
  status: "queued" | "held" | "done" | "other";
  /** Its body, with its notes or comments. */
  text: string;
}

export interface Tracker {
  add(title: string, body: string): string;
  edit(id: string, line: string): void;
  list(): Seen[];
}

export function fileTracker({ root }: Scene): Tracker {
  const folder = join(root, "tickets");
  const names = (): string[] => readdirSync(folder).filter((name) => /^\d+-.*\.md$/.test(name));
  const statuses: Record<string, Seen["status"]> = {
    "ready-for-agent": "queued",
    "ready-for-human": "held",
    done: "done",
  };
  const read = (name: string): string => {
    try {
      return readFileSync(join(folder, name), "utf8");
    } catch {
      return ""; // Git removes a file before it writes the new one.
    }
  };
  let last = 100_000;
  return {
    add(title, body) {
      // Downwards, since the kit gives a follow-up the next number up.
      const id = String(--last);
      appendFileSync(join(folder, `${id}-work.md`), `---\ntitle: ${title}\nstatus: ready-for-agent\n---\n${body}\n`);
      return id;
    },
    edit: (id, line) => appendFileSync(join(folder, `${id}-work.md`), `\n${line}\n`),
    list: () =>
      names().map((name) => {
        const text = read(name);
        const field = (key: string): string => new RegExp(`^${key}: "?(.*?)"?$`, "m").exec(text)?.[1] ?? "";
        return {
          id: name.replace(/-.*/, ""),
          title: field("title"),
          status: statuses[field("status")] ?? "other",
          text,
        };
      }),
  };
}

export type Trouble = "timeout" | "5xx" | "primary rate limit" | "secondary rate limit" | "lost reply";

export class GitHub implements Tracker {
  readonly fake: FakeGitHub;
  /** What the next requests meet. */
  trouble?: { kind: Trouble; times: number; onlyWrites: boolean };
  /** When the primary quota comes back, in seconds by the launcher's clock. Until then every request is refused. */
  private resetAt = 0;
  readonly proxy: Server = createServer((request, response) =>
    this.relay(request, response).catch(() => response.destroy()),
  );

  constructor(
    private readonly scene: Scene,
    private readonly moments: Moments,
  ) {
    this.fake = new FakeGitHub(scene.remote);
    this.fake.quota.remaining = 1e9;
  }

  async start(): Promise<void> {
    await this.fake.start();
    const own = { GITHUB_API_URL: await listen(this.proxy), GH_TOKEN: `${this.scene.canary}-token` };
    Object.assign(this.scene.kitEnv, this.fake.env, own);
  }

  add(title: string, body: string): string {
    return String(this.fake.open({ title, body, labels: ["ready-for-agent"] }).number);
  }

  edit(id: string, line: string): void {
    this.fake.edit(this.fake.issue(id), { body: `${this.fake.issue(id).body}\n\n${line}` });
  }

  list(): Seen[] {
    return [...this.fake.issues.values()].flatMap(({ number, title, body, comments, labels, state, pull }) => {
      const isHeld = labels.includes("ready-for-human");
      const open = isHeld ? "held" : labels.includes("ready-for-agent") ? "queued" : "other";
      const text = [body, ...comments.map((comment) => comment.body)].join("\n");
      return pull ? [] : { id: String(number), title, status: state === "closed" ? "done" : open, text };
    });
  }

  private async relay(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = "", url = "" } = request;
    const body = (await text(request)) || undefined;
    const isWrite = method !== "GET" && !url.endsWith("/graphql");
    const write = `${url.endsWith("/merge") ? "base" : "tracker"} ${method} ${url}`;
    if (isWrite) await this.moments.reach(`before ${write}`);

    const kind = this.meet(isWrite, `${method} ${url}`);
    const json = { "content-type": "application/json" };
    if (kind === "timeout") return;
    if (kind === "5xx") return void response.writeHead(502, json).end('{"message": "Server Error"}');
    const now = (Date.now() + this.moments.orders.slept) / 1000;
    if (kind === "primary rate limit") this.resetAt = Math.ceil(now);
    const limit = (headers: Record<string, string>, message: string): void =>
      void response.writeHead(this.scene.pick([403, 429]), { ...json, ...headers }).end(JSON.stringify({ message }));
    if (now < this.resetAt)
      return limit({ "x-ratelimit-remaining": "0", "x-ratelimit-reset": `${this.resetAt}` }, "API rate limit exceeded");
    if (kind === "secondary rate limit")
      return limit({ "retry-after": "1" }, "You have exceeded a secondary rate limit");

    const headers = { authorization: "token token-kit", "if-none-match": request.headers["if-none-match"] ?? "" };
    const answer = await fetch(this.fake.url + url, { method, body, headers, redirect: "manual" });
    const reply = await answer.text();
    this.fake.requests.length = 0;
    if (isWrite) await this.moments.reach(`after ${write}`);
    if (kind === "lost reply") return void response.destroy();
    const kept = [...answer.headers].filter(([name]) => /^(content-type|etag|link)$/.test(name));
    const here = (value: string): string => value.replace(this.fake.url, this.scene.kitEnv.GITHUB_API_URL ?? "");
    response.writeHead(answer.status, Object.fromEntries(kept.map(([name, value]) => [name, here(value)]))).end(reply);
  }

  private meet(isWrite: boolean, request: string): Trouble | undefined {
    const { trouble, scene } = this;
    if (!trouble || (trouble.onlyWrites && !isWrite) || trouble.times-- <= 0) return undefined;
    scene.note(`met: ${trouble.kind} for ${request}`);
    return trouble.kind;
  }
}
