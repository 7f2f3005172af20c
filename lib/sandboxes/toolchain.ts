// Which of the host's tools bubblewrap shows to a sandbox: each one's own files, and never the folders around them.

import { accessSync, constants, existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { digest } from "../digest.ts";
import { Failure } from "../failure.ts";
import type { Repo } from "../git/repo.ts";
import { hostEnv, shell } from "../shell.ts";

export const SYSTEM: string[] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"].filter((path) =>
  existsSync(path),
);

const USUAL = ["git", "bash", "make", "npm", "npx", "pnpm", "yarn", "bun", "deno", "uv", "uvx"];

// Version managers put a shim on PATH that needs the whole manager. Each of these prints the real program.
const STACKS: { files: RegExp; tool: string; ask: string[] }[] = [
  {
    files: /^(pyproject\.toml|requirements.*\.txt|.*\.py)$/,
    tool: "python3",
    ask: ["-I", "-c", "import sys; print(sys.base_prefix)"],
  },
  { files: /^Cargo\.toml$/, tool: "rustc", ask: ["--print", "sysroot"] },
  { files: /^go\.mod$/, tool: "go", ask: ["env", "GOROOT"] },
  { files: /^Gemfile$/, tool: "ruby", ask: ["-e", "puts RbConfig::CONFIG['prefix']"] },
];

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

export function which(name: string): string | undefined {
  const candidates = (hostEnv().PATH ?? "").split(delimiter).map((folder) => join(folder, name));
  return candidates.find((path) => {
    try {
      accessSync(path, constants.X_OK);
      return statSync(path).isFile();
    } catch {
      return false;
    }
  });
}

/** `wanted` has the agent CLIs and AGENT_TOOLS: names of programs, or absolute paths of folders. */
export async function findToolchain(repo: Repo, wanted: string[]): Promise<Toolchain> {
  const [paths, bins, links] = [new Set<string>(), new Set<string>(), new Map([["node", process.execPath]])];
  const isPrivate = (folder: string): boolean =>
    [homedir(), join(homedir(), ".local"), repo.root].some((path) => isWithin(path, folder));

  for (const name of [...USUAL, ...wanted]) {
    const found = name.startsWith("/") ? undefined : which(name);
    if (found && !isWithin(found, join(repo.root, "node_modules"))) links.set(name, realpathSync(found));
  }
  for (const program of links.values()) {
    const prefix = dirname(dirname(program));
    const npmFolder = /^.*?\/node_modules(?=\/)/.exec(program)?.[0];
    // ~/.cargo and ~/.local have a bin/ too, beside credentials. A prefix of one tool has its own lib/.
    const ownsPrefix = basename(dirname(program)) === "bin" && existsSync(join(prefix, "lib")) && !isPrivate(prefix);
    const parts = ownsPrefix
      ? ["bin", "lib", "libexec", "include", "share"].map((part) => join(prefix, part))
      : [program];
    for (const path of npmFolder ? [npmFolder] : parts) paths.add(path);
  }

  for (const folder of [...(await stackPrefixes(repo)), ...wanted.filter((name) => name.startsWith("/"))]) {
    if (isPrivate(folder))
      throw new Failure(
        `a sandbox cannot be shown ${folder}, which holds your home folder or the repository; check AGENT_TOOLS`,
      );
    paths.add(folder);
    bins.add(existsSync(join(folder, "bin")) ? join(folder, "bin") : folder);
  }

  const changed = [...links.values(), ...bins, "/usr/bin"].map((path) => [
    path,
    statSync(path, { throwIfNoEntry: false })?.mtimeMs,
  ]);
  return {
    paths: [...paths].filter((path) => !SYSTEM.some((folder) => isWithin(path, folder))),
    bins: [...bins],
    links,
    version: digest(changed),
  };
}

// Asked from /, so that no version file or setting from the checkout has a say in what runs on the host.
async function stackPrefixes(repo: Repo): Promise<string[]> {
  const files = readdirSync(repo.root);
  const sh = shell({ env: hostEnv(/^(PYENV|RBENV|RUSTUP|CARGO_HOME|ASDF|MISE|GOROOT)/), seconds: 20 });
  const inUse = STACKS.filter((stack) => files.some((file) => stack.files.test(file)) && which(stack.tool));
  const answers = await Promise.all(inUse.map(({ tool, ask }) => sh.try`${tool} ${ask}`));
  return answers.map(({ stdout }) => stdout.trim()).filter((prefix) => prefix.startsWith("/") && prefix !== "/usr");
}
