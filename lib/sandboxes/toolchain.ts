// Which of the host's tools bubblewrap shows to a sandbox: each one's own files, and never the folders around them.

import { accessSync, constants, existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { SECRETS_FILE } from "../config/secrets.ts";
import { digest } from "../digest.ts";
import { Failure } from "../failure.ts";
import type { Repo } from "../git/repo.ts";
import { hostEnv, shell } from "../shell.ts";

export const SYSTEM: string[] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"].filter((path) =>
  existsSync(path),
);

const USUAL = ["git", "bash", "make", "npm", "npx", "pnpm", "yarn", "bun", "deno", "uv", "uvx"];

// The SDK lies beside its program, and in ~/.dotnet so do the user's certificates.
const DOTNET = ["host", "packs", "sdk", "sdk-manifests", "shared", "templates"];

// A version manager puts stand-ins on PATH that need the whole manager.
const SHIMS = /\/(shims|\.volta\/bin)\/?$/;

// `ask` makes the first of `tools` print the folder of the real toolchain.
const STACKS: { files: RegExp; tools: string[]; ask: string[] }[] = [
  {
    files: /^(pyproject\.toml|requirements.*\.txt|.*\.py)$/,
    tools: ["python3", "python", "pip"],
    ask: ["-I", "-S", "-c", "import sys; print(sys.base_prefix)"],
  },
  { files: /^Cargo\.toml$/, tools: ["rustc", "cargo"], ask: ["--print", "sysroot"] },
  { files: /^go\.mod$/, tools: ["go"], ask: ["env", "GOROOT"] },
  { files: /^Gemfile$/, tools: ["ruby", "bundle"], ask: ["-e", "puts RbConfig::CONFIG['prefix']"] },
];

export interface Wanted {
  /** The agent CLIs, which may be missing. */
  commands: string[];
  /** AGENT_TOOLS: names of programs, or paths of folders. */
  tools: string[];
  /** The names in AGENT_TOOLCHAINS. Each is shown if the host has it. */
  toolchains?: string[];
}

export interface Toolchain {
  /** To bind read-only. */
  paths: string[];
  /** To put on PATH: whole folders, and single programs by name. */
  bins: string[];
  links: Map<string, string>;
  version: string;
}

export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(folder === "/" ? folder : `${folder}/`);
}

const isSystem = (path: string): boolean => SYSTEM.some((folder) => isWithin(path, folder));
const real = (path: string): string => (existsSync(path) ? realpathSync(path) : path);
const hostPath = (): string[] => (hostEnv().PATH ?? "").split(delimiter);

export function which(name: string, folders: string[] = hostPath()): string | undefined {
  const candidates = folders.map((folder) => join(folder, name));
  return candidates.find((path) => {
    try {
      accessSync(path, constants.X_OK);
      return statSync(path).isFile();
    } catch {
      return false;
    }
  });
}

/** `store` is where other sandboxes keep their files. */
export async function findToolchain(
  repo: Repo,
  { commands, tools, toolchains = [] }: Wanted,
  store: string,
): Promise<Toolchain> {
  const [paths, bins, links] = [new Set<string>(), new Set<string>(), new Map([["node", process.execPath]])];
  const own = [homedir(), join(homedir(), ".local"), SECRETS_FILE, store, repo.root, repo.gitDir].map(real);
  const isPrivate = (folder: string): boolean => own.some((path) => isWithin(path, real(folder)));
  // What is in the checkout, such as an active virtual environment, is the user's and may run what has landed.
  const isOutside = (path: string): boolean => !isWithin(real(path), repo.root);
  const search = hostPath().filter(isOutside);
  // The programs that Node's shims stand for lie beside Node.
  const besideNode = isSystem(process.execPath) ? [] : [dirname(process.execPath)];
  const unshimmed = search.flatMap((folder) => (SHIMS.test(folder) ? besideNode : [folder]));

  const named = tools.map((tool) => tool.replace(/^~(?=\/|$)/, homedir()));
  const folders = named.filter((tool) => tool.startsWith("/"));
  const absent = named.find((tool) => !(folders.includes(tool) ? existsSync(tool) : which(tool, search)));
  if (absent) throw new Failure(`AGENT_TOOLS names ${absent}, which is not on this machine`);
  const tooWide = folders.find(isPrivate);
  if (tooWide) throw new Failure(`a sandbox cannot be shown ${tooWide}, which holds your own files; check AGENT_TOOLS`);

  const wanted = [...named, ...toolchains.map((name) => (name === "rust" ? "cargo" : name))];
  const programs = wanted.filter(
    (tool) => !folders.includes(tool) && !STACKS.some(({ tools }) => tools.includes(tool)),
  );
  for (const name of [...USUAL, ...commands, ...programs]) {
    const found = which(name, unshimmed);
    if (found && isOutside(found)) links.set(name, realpathSync(found));
  }
  for (const program of links.values()) {
    const prefix = dirname(dirname(program));
    const npmFolder = /^.*?\/node_modules(?=\/)/.exec(program)?.[0];
    // ~/.cargo and ~/.local have a bin/ too, beside credentials. A prefix of one tool has its own lib/.
    const ownsPrefix = basename(dirname(program)) === "bin" && existsSync(join(prefix, "lib")) && !isPrivate(prefix);
    const isDotnet = basename(program) === "dotnet";
    const parts = ownsPrefix
      ? ["bin", "lib", "libexec", "include", "share", "pyvenv.cfg"].map((part) => join(prefix, part))
      : [program, ...(isDotnet ? DOTNET.map((part) => join(dirname(program), part)) : [])];
    for (const path of npmFolder ? [npmFolder] : parts) paths.add(path);
  }

  const prefixes = (await stackPrefixes(repo, wanted, search)).filter((prefix) => !isPrivate(prefix));
  for (const folder of [...prefixes, ...folders]) {
    paths.add(folder);
    bins.add(existsSync(join(folder, "bin")) ? join(folder, "bin") : folder);
  }

  const changed = [...links.values(), ...bins, "/usr/bin"].map((path) => [
    path,
    statSync(path, { throwIfNoEntry: false })?.mtimeMs,
  ]);
  return {
    paths: [...paths].filter((path) => !isSystem(path)),
    bins: [...bins],
    links,
    version: digest(changed),
  };
}

// Asked from /, so that no version file or setting from the checkout has a say in what runs on the host.
async function stackPrefixes(repo: Repo, named: string[], search: string[]): Promise<string[]> {
  const files = readdirSync(repo.root);
  const env = { ...hostEnv(/^(PYENV|RBENV|RUSTUP|CARGO_HOME|ASDF|MISE|GOROOT)/), PATH: search.join(delimiter) };
  const sh = shell({ env, seconds: 20 });
  const inUse = STACKS.filter(
    (stack) => files.some((file) => stack.files.test(file)) || stack.tools.some((tool) => named.includes(tool)),
  );
  const answers = await Promise.all(inUse.map(({ tools: [tool = ""], ask }) => sh.try`${tool} ${ask}`));
  return answers.map(({ stdout }) => stdout.trim()).filter((prefix) => prefix.startsWith("/") && prefix !== "/usr");
}
