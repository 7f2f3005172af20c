// Has the real Compose tool read the base's files, in a copy of the base where they can name nothing else.

import { existsSync, lstatSync, mkdirSync, readFileSync, readlinkSync, realpathSync, rmSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { parseAllDocuments } from "yaml";
import { Fatal, lastLine } from "../failure.ts";
import type { Repo } from "../git/repo.ts";
import { leavesRepository } from "../landing/holds.ts";
import { hostEnv, shell } from "../shell.ts";
import { type Model, type Place, refuse } from "./isolate.ts";

/** Returns the copy's root. */
export async function copyOf(repo: Repo, commit: string, scratch: string): Promise<string> {
  const root = join(scratch, "base");
  mkdirSync(root);
  const git = repo.sh.with({ env: { GIT_INDEX_FILE: join(scratch, "index"), GIT_WORK_TREE: root } });
  const listed = await git`git read-tree ${commit} && git checkout-index -a && git ls-files -s -z`;
  for (const [, path = ""] of listed.matchAll(/(?<=^|\0)120000 [^\t]*\t([^\0]*)/g)) {
    if (leavesRepository(path, readlinkSync(join(root, path)))) rmSync(join(root, path));
  }
  return root;
}

export function locate(root: string, absolute: string): Place | undefined {
  if (!isAbsolute(absolute)) return undefined;
  const exists = existsSync(absolute);
  const path = relative(root, exists ? realpathSync(absolute) : absolute) || ".";
  return /^\.\.(\/|$)/.test(path) ? undefined : { path, isFile: exists && statSync(absolute).isFile() };
}

/** The paths that decide what is read at this one: itself, what it leads to, and any link among its folders. */
export function pathsTo(root: string, absolute: string): string[] {
  const typed = relative(root, absolute);
  const links = typed
    .split("/")
    .map((_, i, steps) => steps.slice(0, i + 1).join("/"))
    .filter((path) => existsSync(join(root, path)) && lstatSync(join(root, path)).isSymbolicLink());
  return [locate(root, absolute)?.path ?? typed, typed, ...links];
}

/** Every file that Compose will look for while it reads these. It would also fetch a URL, so they are checked first. */
export function filesRead(root: string, files: string[]): string[] {
  const [found, walked] = [new Set<string>(), new Set<string>()];
  const all = (value: unknown): Model[] => [value ?? []].flat() as Model[];
  const note = (folder: string, typed: unknown): string => {
    if (/[$:]|^(~|github\.com\/)/.test(String(typed))) refuse(`${typed} is not a plain path in the repository`);
    const path = resolve(folder, String(typed));
    if (!locate(root, path)) refuse(`${typed} is outside the repository`);
    if (!existsSync(path) || statSync(path).isFile()) for (const name of pathsTo(root, path)) found.add(name);
    return path;
  };

  function walk(file: string, folder: string): void {
    if (walked.has(`${file}\0${folder}`)) return;
    walked.add(`${file}\0${folder}`);
    if (!locate(root, file)?.isFile)
      throw new Fatal(`the base has no ${relative(root, file)}; commit it, or correct AGENT_COMPOSE`);
    for (const document of parseAllDocuments(readFileSync(file, "utf8"), { merge: true, logLevel: "silent" })) {
      const [error] = document.errors;
      if (error) throw new Fatal(`${relative(root, file)} is not valid YAML: ${error.message.split(":\n")[0]}`);
      const { include, services }: Model = document.toJS({ maxAliasCount: 10_000 }) ?? {};
      for (const entry of all(include)) {
        const paths = all(entry?.path ?? entry).map((path) => note(folder, path));
        const own = entry?.project_directory ? note(folder, entry.project_directory) : dirname(paths[0] ?? file);
        for (const path of all(entry?.env_file)) note(folder, path);
        for (const path of paths) walk(path, own);
      }
      for (const service of Object.values<Model | null>(services ?? {})) {
        for (const entry of [...all(service?.env_file), ...all(service?.label_file)])
          note(folder, entry?.path ?? entry);
        const extended = service?.extends?.file && note(folder, service.extends.file);
        if (extended) walk(extended, dirname(extended));
      }
    }
  }

  const paths = files.map((file) => note(root, file));
  for (const path of paths) walk(path, dirname(paths[0] ?? path));
  return [...found];
}

export async function readModel(compose: string[], root: string, files: string[]): Promise<Model> {
  // Docker finds its plugins through DOCKER_CONFIG.
  const env = {
    PATH: hostEnv().PATH ?? "",
    HOME: "/nonexistent",
    SHLVL: "1",
    DOCKER_CONFIG: process.env.DOCKER_CONFIG ?? join(homedir(), ".docker"),
  };
  const named = files.flatMap((file) => ["-f", resolve(root, file)]);
  const { code, stdout, stderr } = await shell({ cwd: root, env, seconds: 60 })
    .try`${compose} -p stack ${named} config --format json`;
  if (code === 0) return JSON.parse(stdout);
  const why = lastLine(stderr).replaceAll(`${root}/`, "");
  const fix = /env file .* not found/.test(why) ? "list it in AGENT_COMPOSE_ENV" : "commit a fix";
  throw new Fatal(`Compose cannot read the base's ${files.join(", ")} (${why}); ${fix}`);
}
