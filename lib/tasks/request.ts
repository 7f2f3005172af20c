// What a user typed, as a task's title and text. An address only names an issue: it is never itself fetched.

import { Failure } from "../failure.ts";
import type { Run } from "../run.ts";
import { oneLine, plain } from "../terminal.ts";
import { normalized } from "../text-file.ts";
import { type GitHubName, gitHubName, type LinearName, linearName } from "../trackers/names.ts";
import type { Ticket } from "../trackers/ticket.ts";

export interface Request {
  title: string;
  text: string;
  /** The address of the issue that it was read from. */
  issue?: string;
}

const MAX_TEXT_BYTES = 100_000;
const MAX_TITLE = 72;

export async function readRequest(run: Run, typed: string): Promise<Request> {
  const text = plain(normalized(typed)).trim();
  if (!text) throw new Failure("a task needs some words: make agent-task TEXT='Add a dark mode'");
  if (Buffer.byteLength(text) > MAX_TEXT_BYTES)
    throw new Failure(`the text is over ${MAX_TEXT_BYTES / 1000} KB; commit the details as a file, and name that`);

  const [, address = "", more = ""] = /^(https?:\/\/\S*)\s*(.*)$/is.exec(text) ?? [];
  const [onGitHub, inLinear] = [gitHubName(address), linearName(address)];
  const issue = onGitHub ? await fromGitHub(run, onGitHub) : inLinear && (await fromLinear(inLinear));
  if (issue) {
    const body = issue.text.replace(/^# .*/, `From ${issue.file}`).trim();
    const parts = [body, more && `## Added by the person who asked\n\n${more}`];
    return { title: oneLine(issue.title, 200), text: plain(parts.filter(Boolean).join("\n\n")), issue: issue.file };
  }
  if (address && !more)
    throw new Failure(
      "that address is no issue; give one like https://github.com/owner/name/issues/12 or https://linear.app/team/issue/ENG-12, or say what to do",
    );
  const [line = ""] = text.replace(/^#+\s+/, "").split(/\n|(?<=\w{3})\.(?:\s|$)/);
  return { title: oneLine(line, MAX_TITLE), text };
}

/** Naming an issue vouches for its text, as the queue label does. Comments count if their authors can push here. */
async function fromGitHub({ repo, config }: Run, name: GitHubName): Promise<Ticket> {
  const { addressOf } = await import("../github/address.ts");
  const { host } = addressOf(repo);
  const elsewhere = new Failure(
    `that issue is on ${name.host}, and this repository is on ${host}; paste its text instead`,
  );
  // GITHUB_API_URL may have another host than the site, and then only the answer can tell.
  if (name.host !== host && !process.env.GITHUB_API_URL) throw elsewhere;

  const [{ connect, ifMissing }, { Comments }, { Historian }, { ticketOf }] = await Promise.all([
    import("../github/client.ts"),
    import("../trackers/github/comments.ts"),
    import("../trackers/github/history.ts"),
    import("../trackers/github/issue.ts"),
  ]);
  const where = { owner: name.owner, repo: name.repo };
  const github = { ...(await connect(repo)), ...where };
  const found = await github.octokit.rest.issues.get({ ...where, issue_number: name.number }).catch(ifMissing);
  if (!found) throw new Failure(`${host} has no ${name.owner}/${name.repo}#${name.number}, or the token cannot see it`);
  if (![host, gitHubName(found.data.html_url)?.host].includes(name.host)) throw elsewhere;
  if (found.data.pull_request)
    throw new Failure("that is a pull request; to continue it, give its branch as BRANCH= and say what to do in TEXT=");
  const history = await new Historian(github, new Comments(github), config.AGENT_LABEL).read(found.data);
  return ticketOf(found.data, config.AGENT_LABEL, [], { ...history, isVouchedFor: true });
}

async function fromLinear(name: LinearName): Promise<Ticket> {
  const ticket = await (await import("../trackers/linear/lookup.ts")).readNamed(name);
  if (ticket) return ticket;
  throw new Failure(`Linear has no ${name.id} in the workspace ${name.workspace}, or LINEAR_API_KEY cannot see it`);
}
