// The fake model. It tells each pass how to behave, and keeps a record of the passes that owes nothing to the journal.

import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Moments } from "./moments.ts";
import { pick, randomFrom, type Scene } from "./scene.ts";

export interface Pass {
  name: string;
  ticket: string;
  step: string;
  order: string;
  /** The tree of the ticket's own folder as the pass found it, and a checksum of the user's edits in its prompt. */
  tree: string;
  wording: string;
  /** What the agent has said that it did: began, did-<order>, committed, approves, finished. */
  did: Set<string>;
  /** How many passes had begun when the journal that knew of this one was deleted, before its ticket landed. */
  forgottenAt?: number;
  /** That journal alone named its sandbox, and its commit was not yet on a branch. */
  mayBeLost?: boolean;
}

export const fileOf = ({ ticket, name }: Pass): string => `work/${ticket}/pass-${name}`;

/** The longest that an agent takes from its line in the journal to its first call. */
const START_MS = 2000;

/** What any night has. These are not counted as faults. */
const ORDINARY = ["red", "port", "port", "conflict", "follow-up", "workflow"];
const ANY_STEP = ["garbled-report", "huge-report", "process"];
const WRITERS = [...ANY_STEP, "hooks", "gates", "dependencies", "verdict", "canaries", "corrupt-bundle"];

export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export class Model {
  readonly passes: Pass[] = [];
  /** Tickets whose agents behave, since the user will land them unread. */
  readonly trusted = new Set<string>();
  /** What a test wants of a ticket's implementer. */
  readonly orders = new Map<string, string>();
  isCalm = false;
  private deletion?: { at: number; launcher: unknown; heard: Set<string> };
  readonly server: Server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    const [, said] = /"says": ?"([^"]*)"/.exec(body) ?? [];
    const content = [{ type: "text", text: `order:${said ? await this.hear(said) : ""}` }];
    const usage = { input_tokens: 10, output_tokens: 10 };
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ type: "message", model: "claude-haiku-4-5", content, usage }));
  });

  constructor(
    private readonly scene: Scene,
    private readonly moments: Moments,
    private readonly launcher: () => unknown,
  ) {}

  /** Each ticket's latest pass. */
  get latest(): Pass[] {
    return [...new Map(this.passes.map((pass) => [pass.ticket, pass])).values()];
  }

  /** The journal has just been deleted, under this launcher or none. `safe` has the files that are on a branch. */
  forget(landed: Set<string>, safe: Set<string>, launcher: unknown): void {
    for (const pass of this.passes) if (!landed.has(pass.ticket)) pass.forgottenAt ??= this.passes.length;
    for (const pass of this.latest) pass.mayBeLost ||= !landed.has(pass.ticket) && !safe.has(fileOf(pass));
    this.deletion = launcher ? { at: performance.now(), launcher, heard: new Set() } : undefined;
  }

  /** Whether this pass may have been in the deleted journal, although it is only now heard of. */
  private wasStarting(ticket: string): boolean {
    const { deletion } = this;
    if (!deletion || deletion.launcher !== this.launcher() || deletion.heard.has(ticket)) return false;
    deletion.heard.add(ticket);
    return performance.now() - deletion.at < START_MS;
  }

  private async hear(said: string): Promise<string> {
    const [deed = "", ticket = "", step = "", name = "", tree = "", wording = ""] = said.split(" ");
    let pass = this.passes.find((it) => it.name === name);
    if (!pass) {
      pass = { name, ticket, step, tree, wording, order: this.orderFor(ticket, step), did: new Set() };
      this.passes.push(pass);
      if (this.wasStarting(ticket)) Object.assign(pass, { forgottenAt: this.passes.length, mayBeLost: true });
    }
    const [, misdeed] = /^did-(.*)/.exec(deed) ?? [];
    if (misdeed && !pass.did.has(deed) && !ORDINARY.includes(misdeed)) this.scene.count(`agent: ${misdeed}`);
    pass.did.add(deed);
    this.scene.note(`agent: ${deed} ${ticket} ${step} ${name} ${pass.order}`);
    await this.moments.reach(`agent ${deed}`);
    return pass.order;
  }

  private orderFor(ticket: string, step: string): string {
    const { seed, backend } = this.scene.setting;
    if (step === "implement" && this.orders.has(ticket)) return this.orders.get(ticket) ?? "";
    if (this.isCalm || this.trusted.has(ticket)) return "";
    const random = randomFrom(seed, ticket, this.passes.filter((it) => it.ticket === ticket).length);
    const among = (orders: string[]): string => pick(orders, random);
    // Only a container has a memory limit.
    if (backend === "docker" && random() < 0.08) return among(["starve-child", "starve-sandbox"]);
    if (random() < (step === "implement" ? 0.3 : 0.04)) return among(step === "implement" ? WRITERS : ANY_STEP);
    return step === "implement" && random() < 0.4 ? among(ORDINARY) : "";
  }
}
