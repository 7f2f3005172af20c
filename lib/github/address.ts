// Where on GitHub a repository is. This loads no package, since every command asks.

import { Fatal } from "../failure.ts";
import type { Repo } from "../git/repo.ts";

export interface Address {
  owner: string;
  repo: string;
  /** The name of the git remote. */
  remote: string;
  /** As `gh` knows it: github.com, or an Enterprise host. */
  host: string;
  api: string;
  /** Only the remote's URL says that this host runs GitHub. */
  isGuess: boolean;
}

const REMOTE_URL = /^(?:(https?|ssh|git):\/\/)?(?:[^/]*@)?([\w.-]+)(?:(:\d+)?\/|:\/?)([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/;
/** The last form is the usual name of an ssh alias for a second account. */
const GITHUB_COM = /^((www|ssh|api)\.)?github\.com(-[\w-]+)?$/;

function remoteOf({ settings, base }: Repo): { remote: string; host?: string; path?: string } {
  const names = [...settings.keys()].flatMap((key) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []);
  const usual = [settings.get(`branch.${base}.remote`), "origin", names[0]];
  const remote = usual.find((name) => name && names.includes(name)) ?? "origin";
  const url = settings.get(`remote.${remote}.url`) ?? "";
  const [, scheme, host, port = "", path] = (url.includes(":") && REMOTE_URL.exec(url)) || [];
  return { remote, path, host: host && host.toLowerCase() + (scheme === "https" ? port : "") };
}

export function isOnGitHub(repo: Repo): boolean {
  const { host = "" } = remoteOf(repo);
  const { GITHUB_REPOSITORY, GITHUB_API_URL = "" } = process.env;
  const isNamed = URL.canParse(GITHUB_API_URL) && new URL(GITHUB_API_URL).host === host;
  return Boolean(GITHUB_REPOSITORY) || isNamed || GITHUB_COM.test(host) || host.endsWith(".ghe.com");
}

export function addressOf(place: Repo): Address {
  const { remote, host: remoteHost = "github.com", path } = remoteOf(place);
  const [, owner, repo] = /^([\w.-]+)\/([\w.-]+)$/.exec(process.env.GITHUB_REPOSITORY?.trim() || path || "") ?? [];
  if (!owner || !repo)
    throw new Fatal(
      "cannot tell which GitHub repository this is; add a git remote, or set GITHUB_REPOSITORY=owner/name",
    );

  const named = process.env.GITHUB_API_URL?.trim().replace(/\/+$/, "");
  if (named && !(/^https?:\/\//.test(named) && URL.canParse(named)))
    throw new Fatal(`GITHUB_API_URL must be an address such as https://github.example.com/api/v3, not "${named}"`);
  const typed = named ? new URL(named).host.replace(/^api\.(?=.*\.ghe\.com$)/, "") : remoteHost;
  const host = GITHUB_COM.test(typed) ? "github.com" : typed;
  const usual = /^github\.com$|\.ghe\.com$/.test(host) ? `https://api.${host}` : `https://${host}/api/v3`;
  return { owner, repo, remote, host, api: named || usual, isGuess: !named && host !== "github.com" };
}
