// The sandbox image. Its tag is a digest of what it is built from, so a stale image is simply a missing one.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config/config.ts";
import { digest } from "../digest.ts";
import { Failure, lastLine } from "../failure.ts";
import { KIT } from "../kit.ts";
import { Log, logPath } from "../log.ts";
import { hostEnv } from "../shell.ts";
import { say } from "../terminal.ts";
import { NotInstalled } from "./backend.ts";
import { type Engine, engineShell } from "./container.ts";

export interface Recipe {
  config: Config;
  project: string;
  state: string;
  signal: AbortSignal;
  /** The npm packages of the agent CLIs in use. */
  packages: string[];
}

/** Returns the image's id, after building or pulling it if need be. */
export async function ensureImage(
  engine: Engine,
  { config, project, state, signal, packages }: Recipe,
  rebuild: boolean = false,
): Promise<string> {
  const sh = engineShell();
  const context = join(KIT, "docker");
  const files = readdirSync(context, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const args = [`BASE_IMAGE=${config.AGENT_IMAGE_FROM}`, `AGENT_PACKAGES=${packages.join(" ")}`];
  const repository = `localhost/nightcrew-${project}`;
  const recipe = [args, files.map((file) => readFileSync(join(file.parentPath, file.name), "utf8"))];
  const quick = sh.with({ seconds: 20 });
  const idOf = async (name: string): Promise<string> =>
    (await quick.try`${engine} image inspect --format {{.Id}} ${name}`).stdout.trim();
  const builtName = async (): Promise<string> =>
    `${repository}:${digest([recipe, await idOf(config.AGENT_IMAGE_FROM)], 12)}`;

  const running = await quick.try`${engine} ps -q`;
  if (running.code === 127) throw new NotInstalled(engine);
  if (running.code !== 0) throw new Failure(lastLine(running.stderr));
  const image = config.AGENT_IMAGE || (await builtName());
  const present = await idOf(image);
  if (present && (!rebuild || config.AGENT_IMAGE)) return present;

  const slow = sh.with({ seconds: 3600, signal, env: hostEnv(/^(https?|no)_proxy$/i) });
  if (config.AGENT_IMAGE) {
    say(`pulling ${image}`);
    const pulled = await slow.try`${engine} pull -q ${image}`;
    if (pulled.code !== 0)
      throw new Failure(
        `AGENT_IMAGE names ${image}, which is not here and cannot be pulled (${lastLine(pulled.stderr)})`,
      );
    return idOf(image);
  }

  say(`building the sandbox image from ${config.AGENT_IMAGE_FROM}; the first time takes a few minutes`);
  const built =
    await slow.try`${engine} build --force-rm ${args.flatMap((arg) => ["--build-arg", arg])} -t ${image} ${context} 2>&1`;
  using log = new Log(logPath(state, "image"));
  log.write(built.stdout);
  if (built.code !== 0) throw new Failure(`the image did not build (${lastLine(built.stdout)}); see ${log.path}`);

  // The build may have pulled the image that it comes from, whose id is part of the name.
  const name = await builtName();
  await sh`${engine} tag ${image} ${name}`;
  const tags = await sh`${engine} images --filter ${`reference=${repository}`} --format {{.Repository}}:{{.Tag}}`;
  const older = tags.split("\n").filter((other) => other.startsWith(`${repository}:`) && other !== name);
  if (older.length > 0) await sh.try`${engine} rmi ${older}`;
  return idOf(name);
}
