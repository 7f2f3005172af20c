// Where a kit comes from: a folder, a tarball or a git URL.

import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { Failure } from "../failure.ts";
import { hostEnv, shell } from "../shell.ts";
import { isCopy } from "./copy.ts";
import { isUrl, rememberedSources } from "./remembered.ts";
import type { Store } from "./store.ts";

const NETWORK_VARIABLES =
  /^(GIT_(SSH\w*|SSL_\w+|CONFIG_\w+|ASKPASS)|SSH_AUTH_SOCK|(GH|GITHUB)_TOKEN|\w+_PROXY|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS|NPM_CONFIG_\w+)$/i;
const TARBALL = /\.(tgz|tar\.gz)(\?|$)/;

/** Fit to commit and to print. Over ssh the user's name is needed; over HTTP it is often a token. */
export function withoutCredential(source: string): string {
  if (!isUrl(source)) return source;
  return source
    .replace(/^([\w+]+):\/\/([^/]*)@/, (_, scheme: string, user: string) =>
      scheme.endsWith("ssh") ? `${scheme}://${user.split(":")[0]}@` : `${scheme}://`,
    )
    .replace(/\?[^#]*/, "");
}

/** Where later versions of the kit in `kit` will be, best first. A checkout's remote serves on other machines. */
export async function sourcesOf(kit: string): Promise<string[]> {
  if (isCopy(kit)) return rememberedSources(kit);
  if (basename(dirname(kit)) === "node_modules") return askedOfNpm(kit);
  const remote = await shell({ cwd: kit }).try`test -e .git && git config remote.origin.url`;
  return [kit, ...[remote.stdout.trim()].filter(isUrl).map(withoutCredential)];
}

/** npx writes what it was given into the package.json beside node_modules. */
function askedOfNpm(kit: string): string[] {
  const manifest = join(kit, "../../package.json");
  const asked: string =
    (existsSync(manifest) && JSON.parse(readFileSync(manifest, "utf8")).dependencies?.nightcrew) || "";
  if (asked.startsWith("file:")) return [resolve(dirname(manifest), asked.slice("file:".length))];
  return isUrl(asked) ? [withoutCredential(asked)] : [];
}

/** The folder that holds the kit from `source`. Nothing of it is run. */
export async function fetchKit(store: Store, source: string): Promise<string> {
  if (!isUrl(source) && statSync(source).isDirectory()) return source;
  const folder = store.newFolder();
  const sh = shell({ cwd: folder, env: { ...hostEnv(NETWORK_VARIABLES), GIT_TERMINAL_PROMPT: "0" }, seconds: 300 });
  try {
    if (isUrl(source) && !TARBALL.test(source)) {
      const [url = "", ref] = source
        .replace(/^git\+/, "")
        .replace(/^github:/, "https://github.com/")
        .split("#");
      await sh`git init -q --template= && git fetch -q --depth=1 -- ${url} ${ref || "HEAD"} &&
        git -c core.hooksPath=/dev/null checkout -q FETCH_HEAD`;
    } else {
      const file = isUrl(source) ? await sh`npm pack --ignore-scripts --loglevel=error ${source}` : source;
      await sh`tar -xzf ${file} --strip-components=1`;
    }
  } catch {
    // The tool's own words may repeat a credential from the URL.
    const reason = isUrl(source) ? "check the address and your access to it" : "it is not a .tgz file";
    throw new Failure(`cannot read the kit from ${withoutCredential(source)}: ${reason}, or pass another FROM=`);
  }
  return folder;
}
