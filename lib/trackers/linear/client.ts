// Calls to Linear's GraphQL API. Every wait is finite, and every failure names Linear and its cause.

import { setTimeout as sleep } from "node:timers/promises";
import { clock } from "../../clock.ts";
import { SECRETS_FILE, secret } from "../../config/secrets.ts";
import { Failure, Fatal, messageOf, Outage } from "../../failure.ts";
import { hostFetch } from "../../gateway/fetch.ts";
import { oneLine } from "../../terminal.ts";

export interface Page<T> {
  nodes: T[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

interface Answer<T> {
  data?: T | null;
  errors?: { message: string; extensions?: { code?: string; userPresentableMessage?: string } }[];
}

/** There is no such thing, or the key may not see it. Linear does not say which. */
export class NotFound extends Failure {}

/** Linear's hourly limits for one user's API keys. */
const HOURLY = { requests: 2500, points: 3_000_000 };
const RETRY_MS = [250, 1000];

export class Linear {
  /** How long Linear takes to give back what this client has used of its limits. */
  usedMs = 0;
  private limitedUntil = 0;

  constructor(private readonly timeoutMs: number = 20_000) {}

  async call<T>(query: string, variables: object = {}): Promise<T> {
    const { response, text } = await this.send(query, variables);
    const points = Number(response.headers.get("x-complexity")) || 0;
    this.usedMs += 3_600_000 * Math.max(1 / HOURLY.requests, points / HOURLY.points);

    const { data, errors: [error] = [] } = parsed<T>(text);
    const code = error?.extensions?.code;
    if (code === "RATELIMITED" || response.status === 429) {
      // The limits refill steadily, so there is no need to wait for the hour to end.
      this.limitedUntil = Date.now() + Math.min(Number(response.headers.get("retry-after")) || 60, 900) * 1000;
      throw this.limited();
    }
    if (code === "AUTHENTICATION_ERROR" || response.status === 401)
      throw new Fatal("Linear refused LINEAR_API_KEY; make a new key in Linear, under Settings, Security & access");
    if (response.status >= 500) throw new Outage(`Linear answered with HTTP ${response.status}`);
    // An answer with errors may hold some data too, and that would pass for a shorter queue.
    if (error) {
      const message = `Linear said: ${oneLine(error.extensions?.userPresentableMessage ?? error.message)}`;
      throw /^entity not found/i.test(error.message) ? new NotFound(message) : new Failure(message);
    }
    if (!response.ok || !data)
      throw new Failure(`Linear's answer (HTTP ${response.status}) is not GraphQL; check LINEAR_API_URL`);
    return data;
  }

  /** Runs a mutation that calls its result `result`. */
  async change<T>(mutation: string, variables: object): Promise<T> {
    const { result } = await this.call<{ result: T & { success: boolean } }>(mutation, variables);
    if (!result.success) throw new Failure("Linear did not make the change, and gave no reason");
    return result;
  }

  /** Every page of a query that calls its connection `page`, at the top or in an issue. */
  async all<T>(query: string, variables: object, first?: Page<T>): Promise<T[]> {
    const nodes = [...(first?.nodes ?? [])];
    for (let info = first?.pageInfo; !info || info.hasNextPage; ) {
      const after = info?.endCursor;
      const data = await this.call<{ page: Page<T>; issue?: { page: Page<T> } }>(query, { ...variables, after });
      const { page } = data.issue ?? data;
      nodes.push(...page.nodes);
      info = page.pageInfo;
      if (info.hasNextPage && (info.endCursor ?? after) === after) throw new Outage("Linear sent the same page twice");
    }
    return nodes;
  }

  private async send(query: string, variables: object): Promise<{ response: Response; text: string }> {
    const { url, key } = account();
    if (Date.now() < this.limitedUntil) throw this.limited();
    // A mutation whose answer was lost may have been made, so only queries are sent again.
    const waits = query.startsWith("query") ? [...RETRY_MS] : [];
    const signal = AbortSignal.timeout(this.timeoutMs);
    for (;;) {
      try {
        const response = await hostFetch(url, {
          method: "POST",
          headers: { authorization: key, "content-type": "application/json" },
          body: JSON.stringify({ query, variables }),
          redirect: "manual",
          signal,
        });
        const text = await response.text();
        if (response.status < 500 || waits.length === 0) return { response, text };
      } catch (error) {
        if (signal.aborted) throw new Outage(`Linear at ${url.host} gave no answer in ${this.timeoutMs / 1000} s`);
        if (waits.length === 0)
          throw new Outage(
            `cannot reach Linear at ${url.host}: ${oneLine(messageOf((error as Error).cause ?? error))}`,
          );
      }
      await sleep(waits.shift());
    }
  }

  private limited(): Outage {
    return new Outage(`Linear's rate limit is used up; the next try is at ${clock(this.limitedUntil)}`);
  }
}

/** The address comes from where the key does, and never from the repository or a ticket. */
function account(): { url: URL; key: string } {
  const key = secret("LINEAR_API_KEY");
  if (!key) throw new Fatal(`LINEAR_API_KEY is not set; put it in the environment or in ${SECRETS_FILE}`);
  const url = secret("LINEAR_API_URL") ?? "https://api.linear.app/graphql";
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    throw new Fatal("LINEAR_API_URL must be an address such as https://api.linear.app/graphql");
  return { url: new URL(url), key };
}

function parsed<T>(text: string): Answer<T> {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
