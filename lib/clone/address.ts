// What REPO= names, when it is no folder: a remote repository, and the place of the kit's clone of it.

import { homedir } from "node:os";
import { join } from "node:path";
import { guard } from "../config/secrets.ts";
import { digest } from "../digest.ts";
import { Failure } from "../failure.ts";

export interface Remote {
  /** With no credential in it. */
  url: string;
  folder: string;
  /** What was typed before the @ of a web address. */
  login?: { username: string; password: string };
}

const SHORT = /^\w[\w-]*\/(?!\.+$)[\w.-]+$/;
const SCP = /^(?:\w[\w.-]*@)?\w[\w.-]*:(?![-:]|\/\/)[\w./~-]+$/;

/** The web address of the GitHub host in use. */
export function gitHubSite(): string {
  const api = process.env.GITHUB_API_URL?.trim() ?? "";
  return URL.canParse(api) ? new URL(api).origin.replace("://api.", "://") : "https://github.com";
}

/** Nothing, for what can only be a path. An error never repeats what was typed, which may hold a password. */
export function remoteOf(typed: string): Remote | undefined {
  if (SHORT.test(typed)) return at(`${gitHubSite()}/${typed.replace(/\.git$/, "")}.git`);
  if (SCP.test(typed)) return at(typed);
  if (!/^[^/]*:|^-/.test(typed)) return undefined;

  const url = /^(https?|ssh|git|file):\/\/[^\s\p{C}]+$/iu.test(typed) && URL.canParse(typed) && new URL(typed);
  if (!url || url.search || url.hash || /^[-%]/.test(url.hostname) || /^[-%]/.test(url.username))
    throw new Failure("REPO= takes a folder, owner/name, or a plain https, ssh, git or file address of a repository");
  const isWeb = url.protocol.startsWith("http");
  const login = { username: decodeURIComponent(url.username), password: decodeURIComponent(url.password) };
  guard(login.password || (isWeb ? login.username : ""));
  url.password = "";
  if (isWeb) url.username = "";
  return { ...at(url.href), login: isWeb && login.username ? login : undefined };
}

/** The ways to write one repository's address share a clone. */
function at(url: string): Remote {
  const name = url.replace(/^(\w+:\/\/)?([^/@]*@)?|(\.git)?\/*$/g, "").replace(":", "/");
  const readable = (name.match(/[\w.-]+/g) ?? [])
    .slice(-2)
    .join("-")
    .replace(/^[.-]+/, "");
  const home = process.env.XDG_DATA_HOME || join(homedir(), ".local/share");
  return { url, folder: join(home, "nightcrew/clones", `${readable.slice(-80)}-${digest(name, 8)}`) };
}
