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
  /** What the agent has said that it did: began, its order, committed, finished. */
  did: Set<string>;
  /** The journal was deleted, or the ticket edited, so the step may rightly be run again. */
  mayRepeat?: boolean;
  /** The journal, which alone names its sandbox, was deleted while it may have been under way. */
  mayBeLost?: boolean;
}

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
  ) {}

  /** Each ticket's latest pass. */
  get latest(): Pass[] {
    return [...new Map(this.passes.map((pass) => [pass.ticket, pass])).values()];
  }

  private async hear(said: string): Promise<string> {
    const [deed = "", ticket = "", step = "", name = ""] = said.split(" ");
    let pass = this.passes.find((it) => it.name === name);
    if (!pass) {
      pass = { name, ticket, step, order: this.orderFor(ticket, step), did: new Set() };
      this.passes.push(pass);
    }
    if (deed === pass.order && !pass.did.has(deed) && !ORDINARY.includes(deed)) this.scene.count(`agent: ${deed}`);
    pass.did.add(deed);
    this.scene.note(`agent: ${said} ${pass.order}`);
    await this.moments.reach(`agent ${deed}`);
    return pass.order;
  }

  private orderFor(ticket: string, step: string): string {
    const { seed, backend, hasHugeBundle } = this.scene.setting;
    if (step === "implement" && this.orders.has(ticket)) return this.orders.get(ticket) ?? "";
    if (this.isCalm || this.trusted.has(ticket)) return "";
    if (hasHugeBundle && this.passes.length === 0) return "huge-bundle";
    const random = randomFrom(seed, ticket, this.passes.filter((it) => it.ticket === ticket).length);
    const among = (orders: string[]): string => pick(orders, random);
    // Only a container has a memory limit, and with no sandbox there is nothing to hold a misbehaving agent.
    const more = backend === "docker" ? ["out-of-memory", "out-of-memory"] : [];
    if (backend !== "none" && random() < (step === "implement" ? 0.22 : 0.04))
      return among([...(step === "implement" ? WRITERS : ANY_STEP), ...more]);
    return step === "implement" && random() < 0.4 ? among(ORDINARY) : "";
  }
}
