// Watches one pass's model calls: it records each, refuses more at a cap, and stops a pass that can get nowhere.

import { ticketCap } from "../caps.ts";
import type { Started, Tokens } from "../events.ts";
import { Failure } from "../failure.ts";
import type { Metered } from "../gateway/meter.ts";
import type { Access, Watcher } from "../gateway/models.ts";
import type { Trouble } from "../gateway/trouble.ts";
import { perRun, type Run } from "../run.ts";
import { addTokens } from "../spend/ledger.ts";
import { priceOf } from "../spend/prices.ts";
import { say } from "../terminal.ts";
import type { Reading } from "./companion.ts";
import { dailyCap } from "./limits.ts";

/** How long a CLI may keep retrying while it has a conversation to lose. */
const PATIENCE_MS = 5 * 60_000;
const SHORT_WAIT_MS = 60_000;
/** Time for a refused CLI to end by itself, and to report a subscription's usage as it does. */
const GRACE_MS = 5000;

const unpriced = perRun(() => new Set<string>());

export class Watch implements Watcher, Disposable {
  /** The provider's latest answer, if that was a failure. A pass that ends so is not the ticket's fault. */
  trouble?: Trouble & { account: string };
  capped = false;
  private readonly stopper = new AbortController();
  readonly signal: AbortSignal = this.stopper.signal;
  private failures = 0;
  private hasServed = false;
  private hasSpoken = false;
  private timer?: NodeJS.Timeout;
  private deadline = Infinity;
  private reported: Record<string, Tokens> = {};

  constructor(
    private readonly run: Run,
    private readonly started: Pick<Started, "ticket" | "step" | "runtime" | "sandbox" | "log">,
    private readonly access: Access,
  ) {
    run.signal.addEventListener("abort", () => this.stopper.abort(run.signal.reason), { signal: this.signal });
  }

  refusal(): string | undefined {
    if (this.access.subscription) return undefined;
    const reason =
      ticketCap(this.run.journal.progress({ id: this.started.ticket }), this.run.config) ?? dailyCap(this.run);
    if (reason) this.stopIn(GRACE_MS, reason);
    this.capped ||= Boolean(reason);
    return reason;
  }

  served(account: string, { model, tokens, estimated }: Metered, isWhole: boolean): void {
    const { run, started } = this;
    const price = this.access.subscription
      ? { usd: 0, basis: "subscription" as const }
      : priceOf(model, tokens, run.config.AGENT_PRICES);
    const { ticket, step, runtime, sandbox: pass } = started;
    run.journal.append({ type: "spend", ticket, step, pass, runtime, model, tokens, estimated, account, ...price });
    if (price.basis === "assumed" && !unpriced(run).has(model))
      say(`${model} has no known price, so one is assumed; AGENT_PRICES sets it`);
    if (price.basis === "assumed") unpriced(run).add(model);
    if (!isWhole) return;
    [this.trouble, this.failures, this.hasServed] = [undefined, 0, true];
    if (!this.capped) this.carryOn();
  }

  failed(account: string, trouble: Trouble): void {
    this.trouble = { ...trouble, account };
    this.failures++;
    const wait = (trouble.resetAt ?? 0) - Date.now();
    const hasNothingToLose = !this.hasServed && (wait > 0 || this.failures >= 2);
    if (trouble.status === 401 || wait > SHORT_WAIT_MS || hasNothingToLose)
      this.stopIn(this.access.subscription ? GRACE_MS : 0, `its provider answered ${trouble.status}`);
    else this.stopIn(PATIENCE_MS, "its provider kept failing");
  }

  /** What the CLI says of its calls counts only where the gateway cannot see them. */
  heard({ text, usage, trouble, plan }: Reading): void {
    this.hasSpoken ||= Boolean(text);
    const { subscription, routes } = this.access;
    const known = plan && this.run.journal.read().plans.get(`${this.started.runtime} ${plan.window}`);
    if (plan && (known?.used !== plan.used || known?.resetAt !== plan.resetAt))
      this.run.journal.append({ type: "plan", runtime: this.started.runtime, ...plan });
    if (!subscription || routes.length > 0) return;
    const resetAt = trouble?.resetAt ?? this.trouble?.resetAt;
    if (usage && JSON.stringify(usage) !== JSON.stringify(this.reported)) {
      [this.reported, this.trouble, this.failures, this.hasServed] = [usage, undefined, 0, true];
      this.carryOn();
    }
    if (trouble) this.failed(subscription.account, { ...trouble, resetAt });
  }

  /** Codex and Copilot check a subscription's token as they start. If it or the network is bad, they print no event. */
  exited(code: number): void {
    const { subscription, routes } = this.access;
    if (code === 0 || !subscription || routes.length > 0 || this.hasSpoken || this.trouble) return;
    const message = `${this.started.runtime} ended before its first model call; check the token, and see ${this.started.log}`;
    this.trouble = { kind: "outage", status: 502, message, account: subscription.account };
  }

  [Symbol.dispose](): void {
    for (const [model, tokens] of Object.entries(this.reported).slice(0, 50)) {
      this.served(
        this.access.subscription?.account ?? "",
        { model: model.slice(0, 200), tokens: addTokens(tokens) },
        false,
      );
    }
    this.carryOn();
    this.stopper.abort();
  }

  private carryOn(): void {
    clearTimeout(this.timer);
    this.deadline = Infinity;
  }

  /** The earliest deadline stands, so a CLI cannot put it off by retrying. */
  private stopIn(ms: number, reason: string): void {
    if (Date.now() + ms >= this.deadline) return;
    this.deadline = Date.now() + ms;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.stopper.abort(new Failure(`was stopped, since ${reason}`)), ms);
  }
}
