// What keeps an account from being used: the day's cap, and the waits after a usage limit or an outage.

import { secret } from "../config/secrets.ts";
import { digest } from "../digest.ts";
import type { Limit } from "../events.ts";
import type { Trouble } from "../gateway/trouble.ts";
import type { Run } from "../run.ts";
import { dollars } from "../spend/ledger.ts";
import { say } from "../terminal.ts";

const MAX_BACKOFF_SECONDS = 300;
const MAX_WAIT_MS = 8 * 24 * 3_600_000;

export function dailyCap({ config, journal }: Run): string | undefined {
  const spent = journal.read().ledger.spentOn(new Date());
  if (spent >= config.AGENT_MAX_DAILY_USD) return `today's spend of ${dollars(spent)} has reached AGENT_MAX_DAILY_USD`;
}

export function activeLimits({ journal }: Run): Limit[] {
  return [...journal.read().limits.values()].filter((limit) => Date.parse(limit.until) > Date.now() && applies(limit));
}

function credentialOf(account: string): string | undefined {
  return secret(account) && digest(secret(account), 6);
}

/** A view may run in a shell that lacks the credential. */
function applies({ account, credential }: Limit): boolean {
  return !credential || (credentialOf(account) ?? credential) === credential;
}

export function answerOf({ status, message }: Trouble): string {
  return `status ${status}${message && `: ${message}`}`;
}

/** It goes in the journal, so that a restart waits too. With no reset time, each wait is twice the last. */
export function noteLimit(run: Run, account: string, trouble: Trouble): void {
  const { kind, resetAt = 0 } = trouble;
  const now = Date.now();
  const earlier = [...run.journal.read().limits.values()].find((limit) => limit.account === account && applies(limit));
  const earlierEnd = Date.parse(earlier?.until ?? "");
  // Passes that run side by side meet the same limit.
  if (earlierEnd > now && earlierEnd >= resetAt - 1000) return;
  const strikes = now - earlierEnd < 3_600_000 ? (earlier?.strikes ?? 0) + 1 : 1;
  const until = Math.min(
    Math.max(resetAt, now + Math.min(2 ** strikes, MAX_BACKOFF_SECONDS) * 1000),
    now + MAX_WAIT_MS,
  );
  const what = kind === "limit" ? `${account} has reached a usage limit` : `the provider of ${account} is failing`;
  const reason = `${what} (${answerOf(trouble)})`;
  run.journal.append({
    type: "limit",
    account,
    credential: credentialOf(account),
    until: new Date(until).toISOString(),
    reason,
    strikes,
  });
  say(reason);
}
