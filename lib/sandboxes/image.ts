// The sandbox image. Its tag is a digest of what it is built from, so a stale image is simply a missing one.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config/config.ts";
import { digest } from "../digest.ts";
import { Failure, lastLine } from "../failure.ts";
import { scratchFolder } from "../git/merge.ts";
import type { Repo } from "../git/repo.ts";
import { Log, logPath } from "../log.ts";
import type { Shell } from "../shell.ts";
import { say } from "../terminal.ts";
import { buildShell, type Engine, engineShell } from "./container.ts";
import { imageParts, type Part } from "./image-parts.ts";

export interface Recipe {
  config: Config;
  repo: Repo;
  project: string;
  /** Of a remote engine. */
  address?: string;
  signal: AbortSignal;
  /** The npm packages of the agent CLIs in use. */
  packages: string[];
}

/** Returns the image's id, after building or pulling it if need be. */
export async function ensureImage(
  engine: Engine,
  { config, repo, project, address, signal, packages }: Recipe,
  rebuild: boolean = false,
): Promise<string> {
  const sh = engineShell();
  const repository = `localhost/nightcrew-${project}`;
  const quick = sh.with({ seconds: 20 });
  const idOf = async (name: string): Promise<string> =>
    (await quick.try`${engine} image inspect --format {{.Id}} ${name}`).stdout.trim();

  const parts = config.AGENT_IMAGE ? [] : await imageParts(config, packages, repo);
  const recipe = [config.AGENT_IMAGE_FROM, parts.map(({ args, source }) => [args, source])];
  const builtName = async (): Promise<string> =>
    `${repository}:${digest([recipe, await idOf(config.AGENT_IMAGE_FROM)], 12)}`;
  const image = config.AGENT_IMAGE || (await builtName());
  const present = await idOf(image);
  if (present && (!rebuild || config.AGENT_IMAGE)) return present;

  const slow = await buildShell(engine, signal);
  if (config.AGENT_IMAGE) {
    say(`pulling ${image}`);
    const pulled = await slow.try`${engine} pull -q ${image}`;
    if (pulled.code !== 0)
      throw new Failure(
        `AGENT_IMAGE names ${image}, which is not ${address ? `at ${address}` : "here"} and cannot be pulled (${lastLine(pulled.stderr)})`,
      );
    return idOf(image);
  }

  say(`building the sandbox image from ${config.AGENT_IMAGE_FROM}; the first time takes a few minutes`);
  using log = new Log(logPath(repo.state, "image"));
  let from = config.AGENT_IMAGE_FROM;
  for (const [i, part] of parts.entries()) {
    // Only the last part gets the image's name, so that a build which fails halfway never passes for a whole one.
    const tag = i === parts.length - 1 ? image : `${image}-${i}`;
    await build(slow, engine, part, { from, tag, repo }, log);
    from = tag;
  }

  // The build may have pulled the image that it comes from, whose id is part of the name.
  const name = await builtName();
  await sh`${engine} tag ${image} ${name}`;
  const tags = await sh`${engine} images --filter ${`reference=${repository}`} --format {{.Repository}}:{{.Tag}}`;
  const older = tags.split("\n").filter((other) => other.startsWith(`${repository}:`) && other !== name);
  if (older.length > 0) await sh.try`${engine} rmi ${older}`;
  return idOf(name);
}

async function build(
  sh: Shell,
  engine: Engine,
  part: Part,
  { from, tag, repo }: { from: string; tag: string; repo: Repo },
  log: Log,
): Promise<void> {
  using scratch = scratchFolder(repo);
  const context = join(scratch.path, "context");
  mkdirSync(context);
  const file = join(context, await part.write(context));
  const args = [`BASE_IMAGE=${from}`, ...part.args].flatMap((arg) => ["--build-arg", arg]);
  const built = await sh.try`${engine} build --force-rm ${args} -f ${file} -t ${tag} ${context} 2>&1`;
  log.write(built.stdout);
  if (built.code !== 0) throw new Failure(`the image did not build (${lastLine(built.stdout)}); see ${log.path}`);
}
