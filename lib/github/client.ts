// The one connection to GitHub. Callers use `octokit.rest.*` and `octokit.paginate`, and get ETags, pacing and retries.
// A failed call throws an error with GitHub's `status` and a message that is fit to show.

import { join } from "node:path";
import { retry } from "@octokit/plugin-retry";
import { type ThrottlingOptions, throttling } from "@octokit/plugin-throttling";
import { Octokit } from "@octokit/rest";
import { clock } from "../clock.ts";
import { guard, SECRETS_FILE, secret } from "../config/secrets.ts";
import { Fatal, messageOf } from "../failure.ts";
import type { Repo } from "../git/repo.ts";
import { hostEnv, shell } from "../shell.ts";
import { oneLine } from "../terminal.ts";
import { type Address, addressOf } from "./address.ts";
import { conditionalFetch } from "./etags.ts";

export { fit, mentionsAgent, visible } from "./text.ts";

export interface GitHub {
  octokit: Octokit;
  owner: string;
  repo: string;
  token: string;
  /** The name of the git remote. */
  remote: string;
  /** Whether that user can push to the repository. It throws when GitHub does not say. */
  trusts(login: string | undefined): Promise<boolean>;
}

type Refusal = Error & { status?: number; response?: { headers: Record<string, string | undefined> } };

const TRUST_MS = 60_000;
const LONGEST_WAIT_SECONDS = 60;
const NO_WAIT = { key: () => ({ schedule: async () => {} }) } as unknown as ThrottlingOptions["write"];

const connections = new WeakMap<Repo, Promise<GitHub>>();

/** It makes no call. */
export function connect(repo: Repo): Promise<GitHub> {
  const connection = connections.get(repo) ?? open(repo);
  connections.set(repo, connection);
  return connection;
}

export async function isPublic({ octokit, owner, repo }: GitHub): Promise<boolean> {
  return !(await octokit.rest.repos.get({ owner, repo })).data.private;
}

/** The HTTP status of a failed call. One that got no answer has 500. */
export function statusOf(error: unknown): number | undefined {
  return (error as Refusal).status;
}

/** The token may not do that. A rate limit can have the same status. */
export function isForbidden(error: unknown): boolean {
  return statusOf(error) === 403 && !limitedUntil(error as Refusal);
}

/** For `.catch`: what is not there, or has been deleted, is nothing. */
export function ifMissing(error: unknown): undefined {
  if (statusOf(error) !== 404 && statusOf(error) !== 410) throw error;
}

async function open(place: Repo): Promise<GitHub> {
  const address = addressOf(place);
  const { owner, repo, remote } = address;
  const { token, source } = await findToken(address);
  guard(token);
  const octokit = makeOctokit(address.api, token, join(place.state, "github"));
  explainRefusals(octokit, `${address.host} refused the token from ${source}; ${howToLogIn(address)}`);

  const known = new Map<string, { isTrusted: boolean; at: number }>();
  const trusts = async (username: string | undefined): Promise<boolean> => {
    if (!username) return false;
    const last = known.get(username);
    if (last && performance.now() - last.at < TRUST_MS) return last.isTrusted;
    const found = await octokit.rest.repos.getCollaboratorPermissionLevel({ owner, repo, username }).catch(ifMissing);
    const isTrusted = ["admin", "write"].includes(found?.data.permission ?? "");
    known.set(username, { isTrusted, at: performance.now() });
    return isTrusted;
  };
  return { octokit, owner, repo, token, remote, trusts };
}

/** A token in a variable does not say which host it is for, so it never goes to a host that is only a guess. */
async function findToken(address: Address): Promise<{ token: string; source: string }> {
  const { host, isGuess } = address;
  const names = [...(host === "github.com" ? [] : ["GH_ENTERPRISE_TOKEN"]), "GH_TOKEN", "GITHUB_TOKEN"];
  const name = isGuess ? undefined : names.find(secret);
  const gh = shell({ env: hostEnv(/^(GH_CONFIG_DIR|DBUS_SESSION_BUS_ADDRESS)$/), seconds: 30 });
  const token = name ? secret(name) : await gh`gh auth token --hostname ${host}`.catch(() => "");
  if (!token) throw new Fatal(`there is no token for ${host}; ${howToLogIn(address)}`);
  const source = name ?? "gh auth token";
  if (!/^[!-~]+$/.test(token)) throw new Fatal(`what ${source} gives is not a token; ${howToLogIn(address)}`);
  return { token, source };
}

function howToLogIn({ host, api, isGuess }: Address): string {
  const variable = isGuess ? `set GITHUB_API_URL=${api} and put GH_ENTERPRISE_TOKEN` : "put GH_TOKEN";
  return `run gh auth login --hostname ${host}, or ${variable} in ${SECRETS_FILE}`;
}

function makeOctokit(baseUrl: string, auth: string, cache: string): Octokit {
  // The pauses are a courtesy to GitHub, which a server on this machine does not need.
  const isLocal = new URL(baseUrl).hostname === "127.0.0.1";
  const mayWait = (seconds: number, _options: unknown, _octokit: unknown, tries: number): boolean =>
    seconds <= LONGEST_WAIT_SECONDS && tries < 1;
  const quiet = (): void => {};
  const log = { debug: quiet, info: quiet, warn: quiet, error: quiet };
  return new (Octokit.plugin(throttling, retry))({
    auth,
    baseUrl,
    log,
    userAgent: "nightcrew",
    request: { fetch: conditionalFetch(cache), log },
    retry: {
      retries: 2,
      retryAfterBaseValue: isLocal ? 10 : 1000,
      doNotRetry: Array.from({ length: 100 }, (_, i) => 400 + i),
    },
    throttle: {
      onRateLimit: mayWait,
      onSecondaryRateLimit: mayWait,
      notifications: NO_WAIT,
      write: isLocal ? NO_WAIT : undefined,
    },
  });
}

/** After a bad token or a rate limit, nothing more is sent: pressing on gets an account locked. */
function explainRefusals(octokit: Octokit, badToken: string): void {
  let barred: { error: Error; until: number } | undefined;
  octokit.hook.wrap("request", async (request, options) => {
    if (barred && Date.now() < barred.until) throw barred.error;
    // A comment or a merge may have been made although its answer was lost. Sending a label twice does no harm.
    const isRepeatable = !/^(POST|PUT)$/.test(options.method) || /\/(graphql|labels)$/.test(options.url);
    options.request = { ...options.request, ...(isRepeatable ? {} : { retries: 0 }) };
    try {
      return await request(options);
    } catch (thrown) {
      const error = thrown as Refusal;
      const until = limitedUntil(error);
      const { pathname } = new URL(octokit.request.endpoint(options).url);
      const what = error.response ? `answered ${error.status} to` : "did not answer";
      error.message = until
        ? `GitHub's rate limit is reached; the kit asks again at ${clock(until)}`
        : `GitHub ${what} ${options.method} ${pathname}: ${oneLine(messageOf(error), 300)}`;
      if (until) barred = { error, until };
      if (error.status !== 401) throw error;
      barred = { error: new Fatal(badToken), until: Infinity };
      throw barred.error;
    }
  });
}

function limitedUntil({ status, message, response }: Refusal): number | undefined {
  const { "retry-after": after, "x-ratelimit-remaining": left, "x-ratelimit-reset": reset } = response?.headers ?? {};
  if (status !== 429 && !(status === 403 && (after || left === "0" || /rate limit/i.test(message)))) return;
  const seconds = Number(after) || (left === "0" && Number(reset) - Date.now() / 1000) || LONGEST_WAIT_SECONDS;
  return Date.now() + Math.min(Math.max(seconds, 1), 3600) * 1000;
}
