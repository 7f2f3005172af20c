// Runs AGENT_NOTIFY on the host when a run ends or a person is needed. It runs behind the work, and never fails it.

import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { parse } from "dotenv";
import { dailyCap } from "./agent/limits.ts";
import { clock, dayOf } from "./clock.ts";
import { guard, SECRETS_FILE, secret } from "./config/secrets.ts";
import type { Event } from "./events.ts";
import { lastLine, messageOf } from "./failure.ts";
import type { Run } from "./run.ts";
import { type Env, hostEnv, shell } from "./shell.ts";
import { count, oneLine, say } from "./terminal.ts";
import { readOwn } from "./trackers/own.ts";

interface Notice {
  event: "held" | "merge" | "red" | "cap" | "limit" | "idle" | "ended" | "died";
  text: string;
  ticket?: string;
  /** Notices with one key are sent once. */
  key?: string;
}

export const LIMITS = { deadlineSeconds: 15, gapSeconds: 60 };
/** A shorter wait for a provider is over before anyone could act. */
const LONG_WAIT_MS = 3_600_000;
const MAX_JOINED = 3;
/** What a desktop notifier, tmux or curl needs. */
const PASSED =
  /^((WAYLAND_)?DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|LANG|LC_\w+|TMUX\w*|WSL\w+|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_\w+|CURL_CA_BUNDLE)$/i;

/** `since` is when the run began or, if it has run out of work, when it last did. */
function noticeOf(run: Run, event: Event, since: string): Notice | undefined {
  const { config, journal, repo, signal } = run;
  const today = dayOf(new Date());
  switch (event.type) {
    case "held":
      if (event.landable && readOwn(repo, event.ticket)?.task)
        return { event: "held", ticket: event.ticket, text: `${event.ticket}: ${event.reason}` };
      return { event: "held", ticket: event.ticket, text: `ticket ${event.ticket} needs you: ${event.reason}` };
    case "published":
      if (!event.opened) return;
      if (config.AGENT_SELF_MERGE === "never")
        return {
          event: "merge",
          ticket: event.ticket,
          text: `ticket ${event.ticket} waits for your merge: ${event.url}`,
        };
      if ((journal.read().pullsOpened.get(today) ?? 0) < config.AGENT_MAX_PRS_PER_DAY) return;
      return { event: "cap", text: "today's pull requests have reached AGENT_MAX_PRS_PER_DAY" };
    case "base":
      return (
        event.red && { event: "red", key: "red", text: `${repo.base} is red (${event.red.gate}), so the queue waits` }
      );
    case "spend": {
      const cap = event.usd > 0 && dailyCap(run);
      return cap ? { event: "cap", key: `cap ${today}`, text: `${cap}, so agents wait until midnight` } : undefined;
    }
    case "limit":
      if (Date.parse(event.until) - Date.now() < LONG_WAIT_MS) return;
      return { event: "limit", text: `${event.reason}, until ${clock(Date.parse(event.until))}` };
    case "died":
      return { event: "died", key: "end", text: `the launcher died: ${event.reason}` };
    case "ended": {
      const { landings, tickets } = journal.read();
      const landed = landings.filter(({ at }) => at >= since).length;
      const held = [...tickets.values()].filter((it) => it.held && (it.since ?? "") >= since).length;
      const tally = `${count(landed, "ticket")} landed, ${held} held`;
      if (event.isIdle) return { event: "idle", text: `nothing more can start: ${tally}` };
      const why = signal.aborted ? ` (${messageOf(signal.reason)})` : "";
      return { event: "ended", key: "end", text: `the run ended: ${tally}${why}` };
    }
  }
}

/** The user's own variables for the command, such as a secret address. They never reach a log. */
function ownVariables(): Env {
  const stored = existsSync(SECRETS_FILE) ? parse(readFileSync(SECRETS_FILE)) : {};
  const names = Object.keys({ ...stored, ...process.env }).filter((name) => name.startsWith("NIGHTCREW_NOTIFY_"));
  for (const name of names) guard(secret(name));
  return Object.fromEntries(names.map((name) => [name, secret(name) ?? ""]));
}

async function runCommand({ repo, config }: Run, notices: Notice[]): Promise<void> {
  const project = oneLine(basename(repo.root));
  const texts = notices.slice(-MAX_JOINED).map(({ text }) => oneLine(text, 300));
  if (notices.length > MAX_JOINED) texts.push(`and ${notices.length - MAX_JOINED} more; see make agent-report`);
  const env = {
    ...hostEnv(PASSED),
    // The kit's usual C locale would garble the message.
    LC_ALL: process.env.LC_ALL ?? "",
    ...ownVariables(),
    // It starts with our own word, so that no program takes it for an option or a file.
    NIGHTCREW_MESSAGE: `In ${project}, ${texts.join("\n")}`,
    NIGHTCREW_EVENT: notices.at(-1)?.event ?? "",
    NIGHTCREW_TICKET: oneLine(notices.at(-1)?.ticket ?? ""),
    NIGHTCREW_PROJECT: project,
  };
  const sh = shell({ cwd: repo.root, env, seconds: LIMITS.deadlineSeconds });
  const { code, stderr } = await sh.try`bash -c ${config.AGENT_NOTIFY}`;
  if (code !== 0) throw new Error(lastLine(stderr) || `exit code ${code}`);
}

/** Returns what to call with each new event. Notices that come soon after a command are joined into the next one. */
export function notifier(run: Run): (event: Event) => void {
  const waiting: Notice[] = [];
  const sent = new Set<string>();
  const began = new Date().toISOString();
  let since = began;
  let gap: NodeJS.Timeout | undefined;
  let sending: Promise<void> = Promise.resolve();

  function flush(): void {
    clearTimeout(gap);
    gap = undefined;
    const notices = waiting.splice(0);
    if (notices.length === 0) return;
    gap = setTimeout(flush, LIMITS.gapSeconds * 1000).unref();
    sending = sending
      .then(() => runCommand(run, notices))
      .catch((error) => say(`AGENT_NOTIFY failed: ${messageOf(error)}`));
  }
  process.on("beforeExit", flush);

  return (event) => {
    if (event.type === "base" && !event.red) sent.delete("red");
    const notice = noticeOf(run, event, event.type === "ended" && event.isIdle ? since : began);
    if (event.type === "ended") since = new Date().toISOString();
    if (!notice || (notice.key && sent.has(notice.key))) return;
    if (notice.key) sent.add(notice.key);
    waiting.push(notice);
    if (!gap || notice.key === "end") flush();
  };
}
