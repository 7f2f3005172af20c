// How a ticket names an issue in Linear or on GitHub. An address only says which issue is meant, and is never fetched.

export interface LinearName {
  /** As ENG-12. */
  id: string;
  team: string;
  number: number;
  /** Only an address has one. */
  workspace?: string;
}

export interface GitHubName {
  owner: string;
  repo: string;
  number: number;
  /** Only an address has one. */
  host?: string;
}

const LINEAR = /^(?:https:\/\/linear\.app\/([^/\s]+)\/issue\/)?([a-z][a-z\d]{0,9})-(\d{1,9})([/?#]\S*)?$/i;
const GITHUB_SHORT = /^()(\w[\w-]*)\/([\w.-]+)#(\d{1,9})$/;
const GITHUB_URL = /^https?:\/\/([^/\s]+)\/(\w[\w-]*)\/([\w.-]+)\/(?:issues|pull)\/(\d{1,9})(?:[/?#]\S*)?$/i;

export function linearName(typed: string): LinearName | undefined {
  const [, workspace, key, digits, rest] = LINEAR.exec(typed) ?? [];
  if (!key || (rest && !workspace)) return undefined;
  const [team, number] = [key.toUpperCase(), Number(digits)];
  return { id: `${team}-${number}`, team, number, workspace: workspace?.toLowerCase() };
}

export function gitHubName(typed: string): GitHubName | undefined {
  const [, host, owner, repo, digits] = GITHUB_SHORT.exec(typed) ?? GITHUB_URL.exec(typed) ?? [];
  if (!owner || !repo || /^\.+$/.test(repo)) return undefined;
  return { owner, repo, number: Number(digits), host: host?.toLowerCase().replace(/^www\./, "") || undefined };
}

export function isIssueName(typed: string): boolean {
  return Boolean(linearName(typed) ?? gitHubName(typed));
}

/** Each Markdown link to an issue becomes its address. Linear makes such a link of every id that is typed. */
export function unlinked(text: string): string {
  return text.replace(/(?:\[[^[\]]*\]\(<?|<)(https?:[^\s()<>]+)(?:>\)|[>)])/g, (link, url) =>
    isIssueName(url) ? url : link,
  );
}
