// What the sandbox image is built from: the kit's Dockerfile, then each toolchain, then the project's own Dockerfile.

import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { Config } from "../config/config.ts";
import { didYouMean } from "../config/spelling.ts";
import { Fatal } from "../failure.ts";
import { baseCommit, fileAt, type Repo } from "../git/repo.ts";
import { KIT } from "../kit.ts";

/** One build, on top of the one before it. */
export interface Part {
  /** Changes with anything that the build reads. */
  source: string[];
  args: string[];
  /** Fills an empty folder with the build's context, and returns the name of the Dockerfile in it. */
  write(folder: string): Promise<string>;
}

const DOCKER = join(KIT, "docker");
const TOOLCHAINS = join(DOCKER, "toolchains");

function partFrom(from: string, files: string[], args: string[]): Part {
  return {
    source: files.map((file) => readFileSync(join(from, file), "utf8")),
    args,
    async write(folder) {
      for (const file of files) cpSync(join(from, file), join(folder, file));
      return "Dockerfile";
    },
  };
}

export function toolchainsOf({
  AGENT_TOOLCHAINS,
}: Pick<Config, "AGENT_TOOLCHAINS">): { name: string; version: string }[] {
  return [...new Set(AGENT_TOOLCHAINS)].map((typed) => {
    const known = readdirSync(TOOLCHAINS).flatMap((file) => /^([a-z].*)\.sh$/.exec(file)?.[1] ?? []);
    const [, name = "", version = ""] = /^([^@]*)(?:@(.*))?$/s.exec(typed.toLowerCase()) ?? [];
    if (!known.includes(name))
      throw new Fatal(
        `there is no toolchain ${name}${didYouMean(name, known)}; AGENT_TOOLCHAINS takes ${known.join(", ")}`,
      );
    if (!/^(\d+(\.\d+)*)?$/.test(version))
      throw new Fatal(`AGENT_TOOLCHAINS has ${typed}, but a version is numbers and dots, as in python@3.12`);
    return { name, version };
  });
}

/**
 * All that a build of AGENT_DOCKERFILE can read: its folder or, at the root, the file alone. A build runs outside the
 * gateway, so this path is a control, and the project's source is never part of it.
 */
export function dockerContext(root: string, { AGENT_DOCKERFILE }: Config): string {
  const path = AGENT_DOCKERFILE && relative(root, resolve(root, AGENT_DOCKERFILE));
  return dirname(path) === "." ? path : dirname(path);
}

/** It is read from the base's commit, since the working folder may hold ignored secrets or an agent's branch. */
async function ownPart(repo: Repo, config: Config): Promise<Part> {
  const path = relative(repo.root, resolve(repo.root, config.AGENT_DOCKERFILE));
  const base = await baseCommit(repo);
  const entry = await repo.sh.try`git ls-tree ${base} -- ${path}`;
  const text = entry.stdout.startsWith("100") ? await fileAt(repo, base, path) : undefined;
  if (text === undefined)
    throw new Fatal(`AGENT_DOCKERFILE names ${path}, which is not a file that is committed on ${repo.base}; commit it`);
  if (!/^\s*FROM\s.*\$\{?BASE_IMAGE\b/im.test(text))
    throw new Fatal(`${path} must extend the kit's image; start it with the lines ARG BASE_IMAGE and FROM $BASE_IMAGE`);
  const context = dockerContext(repo.root, config);
  const object = await repo.sh`git rev-parse ${`${base}:${context}`}`;
  return {
    source: [path, object],
    args: [],
    async write(folder) {
      if (context === path) writeFileSync(join(folder, path), text);
      else {
        const sh = repo.sh.with({ env: { GIT_INDEX_FILE: `${folder}.index` } });
        await sh`git --work-tree ${folder} read-tree --reset -u --no-sparse-checkout ${object}`;
      }
      return basename(path);
    },
  };
}

export async function imageParts(config: Config, packages: string[], repo: Repo): Promise<Part[]> {
  const files = readdirSync(DOCKER, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.parentPath !== TOOLCHAINS)
    .map((entry) => relative(DOCKER, join(entry.parentPath, entry.name)));
  return [
    partFrom(DOCKER, files, [`AGENT_PACKAGES=${packages.join(" ")}`]),
    ...toolchainsOf(config).map(({ name, version }) =>
      partFrom(TOOLCHAINS, ["Dockerfile", "_shared.sh", `${name}.sh`], [`TOOLCHAIN=${name}`, `VERSION=${version}`]),
    ),
    ...(config.AGENT_DOCKERFILE ? [await ownPart(repo, config)] : []),
  ];
}
