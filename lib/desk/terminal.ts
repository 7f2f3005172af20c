// One terminal in a desk's sandbox: a shell, or the runtime's own CLI with a token for as long as it runs.

import { randomBytes } from "node:crypto";
import { extname } from "node:path";
import type { Readable, Writable } from "node:stream";
import { availableAgent } from "../agent/available.ts";
import { installCapabilities } from "../agent/capabilities.ts";
import { adapterEnv } from "../agent/pass.ts";
import { Watch } from "../agent/watch.ts";
import { ticketCap } from "../caps.ts";
import { Failure } from "../failure.ts";
import { ModelAccess } from "../gateway/models.ts";
import { kitFile } from "../kit.ts";
import type { Run } from "../run.ts";
import type { Sandbox } from "../sandboxes/sandbox.ts";
import type { Env } from "../shell.ts";
import type { Ticket } from "../trackers/ticket.ts";
import type { Size, TerminalOptions } from "./wire.ts";

export interface Streams {
  stdin: Readable;
  stdout: Writable;
  stderr: Writable;
}

/** A program that never stops printing is never idle. */
const LONGEST_SECONDS = 24 * 3600;

function cells({ rows, columns }: Size): string[] {
  return [rows || 24, columns || 80].map((n) => String(Math.min(Math.max(Math.trunc(n) || 1, 1), 9999)));
}

export class Session {
  private readonly name = randomBytes(4).toString("hex");
  private readonly folder: string;
  private resizing: Promise<unknown> = Promise.resolve();

  /** The run's signal hangs up. */
  constructor(
    private readonly run: Run,
    private readonly ticket: Ticket,
    private readonly sandbox: Sandbox,
    private readonly options: TerminalOptions,
    private readonly streams: Streams,
  ) {
    this.folder = `${sandbox.root}/pass/${this.name}`;
  }

  /** Resolves to the exit code. */
  start(): Promise<number> {
    const { run, ticket } = this;
    if (this.options.agent) return this.agent();
    return this.exec({ ...run.env, AGENT_TICKET: ticket.id, AGENT_BASE: run.repo.base }, run.signal);
  }

  /** The kernel then tells the program in front. */
  resize(size: Size): void {
    const script =
      'for _ in {1..50}; do [ -s "$1/tty" ] && break; sleep 0.1; done; stty rows "$2" cols "$3" <"$(cat "$1/tty")"';
    if (!this.options.size) return;
    this.options.size = size;
    this.resizing = this.resizing
      .then(
        async () =>
          this.options.size === size && this.sandbox.sh(script, { args: [this.folder, ...cells(size)], seconds: 10 }),
      )
      .catch(() => {});
  }

  private exec(env: Env, signal: AbortSignal): Promise<number> {
    const { stdin, stdout, stderr } = this.streams;
    const args = [this.folder, ...(this.options.size ? cells(this.options.size) : [])];
    const command = { args, env, stdin, signal, seconds: LONGEST_SECONDS };
    return this.sandbox.exec(kitFile("lib/desk/terminal.sh"), command, stdout, stderr);
  }

  private async agent(): Promise<number> {
    const { run, ticket, sandbox, folder } = this;
    const { adapter, model, access } = await availableAgent(run, "implement", ticket);
    if (!adapter.isInteractive)
      throw new Failure(`${adapter.path} has no "# Interactive: yes" line; docs/runtimes.md says how to add that mode`);
    const capped = !access.subscription && ticketCap(run.journal.progress(ticket), run.config);
    if (capped) throw new Failure(capped);
    await sandbox.put(`${folder}/adapter${extname(adapter.path)}`, adapter.script);
    await installCapabilities(run, sandbox, folder);

    if (sandbox.gateway.models) throw new Failure("an agent is already open in this sandbox; end that one first");
    const pass = { ticket: ticket.id, step: "shell" as const, runtime: adapter.name, model, log: "" };
    using watch = new Watch(run, { ...pass, sandbox: `${sandbox.name}-${this.name}` }, access);
    const models = new ModelAccess(access, watch);
    sandbox.gateway.models = models;
    try {
      run.signal.throwIfAborted();
      return await this.exec({ ...adapterEnv(run, pass, folder), ...models.env(sandbox.gatewayUrl) }, watch.signal);
    } catch (error) {
      throw watch.signal.aborted && !run.signal.aborted
        ? new Failure(`${adapter.name} ${watch.signal.reason.message}`)
        : error;
    } finally {
      sandbox.gateway.models = undefined;
      await models.close();
    }
  }
}
