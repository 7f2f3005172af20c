// The services' images. A built one is tagged by what the base gives it, so a stale image is a missing one.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { digest } from "../digest.ts";
import { Fatal, lastLine } from "../failure.ts";
import { scratchFolder } from "../git/merge.ts";
import { Log, logPath } from "../log.ts";
import { perRun, type Run } from "../run.ts";
import { buildShell } from "../sandboxes/container.ts";
import { engineId } from "../sandboxes/engine.ts";
import type { Env, Shell } from "../shell.ts";
import { say } from "../terminal.ts";
import type { Service } from "./isolate.ts";
import type { Plan } from "./plan.ts";
import { copyOf } from "./read.ts";

/** Stacks that began on an earlier base may be about to use theirs. */
const TAGS_KEPT = 3;

const turns = perRun(() => pLimit(1));
const unescaped = (text: string): string => text.replaceAll("$$", "$");
const platformOf = ({ kept }: Service): string[] => (kept.platform ? ["--platform", kept.platform] : []);

const sources = perRun(() => new Map<string, string>());

/**
 * The commit that images are built from: the base as the run found it, or as it was after a person last let a Compose
 * file or a Dockerfile change. A build has the engine's network, so it must not run what agents land overnight.
 */
export async function sourceOf(run: Run, { base, controls }: Plan): Promise<string> {
  const files = await Promise.all(controls.map((path) => run.repo.objects.find(`${base}:${path}`)));
  const key = digest(files.map((file) => file?.id));
  if (!sources(run).has(key)) sources(run).set(key, base);
  return sources(run).get(key) ?? base;
}

/** Each service's image id. One at a time, so that stacks that start together build once. */
export function imagesOf(run: Run, plan: Plan, services: Service[] = plan.services): Promise<Env> {
  return turns(run)(async () => {
    const ids: Env = {};
    const source = { ...plan, base: await sourceOf(run, plan) };
    for (const service of services)
      ids[service.name] = await imageOf(run.whole, source, builderOf(plan, service) ?? service);
    return ids;
  });
}

/** A service may name the image that another builds. */
export function builderOf({ services }: Plan, service: Service): Service | undefined {
  return service.build ? service : services.find(({ build, image }) => build && image === service.image);
}

async function imageOf(run: Run, plan: Plan, service: Service): Promise<string> {
  const sh = await buildShell("docker", run.signal);
  const name = service.build ? await tagOf(run, plan, service) : (service.image ?? "");
  const idOf = async (): Promise<string> =>
    (await sh.try`docker image inspect --format {{.Id}} -- ${name}`).stdout.trim();
  const present = await idOf();
  if (present) return present;
  say(service.build ? `building the image of service ${service.name}` : `pulling ${name}`);
  if (service.build) await build(run, sh, plan, service, name);
  else {
    const { code, stderr } = await sh.try`docker pull -q ${platformOf(service)} -- ${name}`;
    if (code !== 0)
      throw new Fatal(`service ${service.name} needs ${name}, which cannot be pulled (${lastLine(stderr)})`);
  }
  return idOf();
}

export async function tagOf({ repo }: Run, { base }: Plan, service: Service): Promise<string> {
  const { context, dockerfile = context } = service.build ?? {};
  const inputs = await Promise.all(
    [context, dockerfile].map((path) => repo.objects.find(`${base}:${path === "." ? "" : path}`)),
  );
  const recipe = [service.build, platformOf(service), inputs.map((it) => it?.id)];
  return `localhost/nightcrew-stack-${engineId(repo.gitDir)}-${digest(service.name, 6)}:${digest(recipe, 12)}`;
}

async function build({ repo }: Run, sh: Shell, plan: Plan, service: Service, tag: string): Promise<void> {
  const { context = ".", dockerfile, inline = "", args = {}, target } = service.build ?? {};
  using scratch = scratchFolder(repo);
  using log = new Log(logPath(repo.state, "image"));
  const root = await copyOf(repo, plan.base, scratch.path);
  const file = dockerfile ? join(root, dockerfile) : join(scratch.path, "Dockerfile");
  if (!dockerfile) writeFileSync(file, unescaped(inline));
  const flags = [
    ...Object.entries(args).flatMap(([name, value]) => ["--build-arg", `${name}=${unescaped(value)}`]),
    ...(target ? ["--target", target] : []),
    ...platformOf(service),
  ];
  const built = await sh.try`docker build --force-rm ${flags} -f ${file} -t ${tag} ${join(root, context)} 2>&1`;
  log.write(built.stdout);
  if (built.code !== 0)
    throw new Fatal(
      `the image of service ${service.name} did not build from ${repo.base} (${lastLine(built.stdout)}); see ${log.path}`,
    );
  const tags = await sh`docker images --format {{.Repository}}:{{.Tag}} ${tag.replace(/:.*/, "")}`;
  const older = tags
    .split("\n")
    .filter((other) => other !== tag)
    .slice(TAGS_KEPT - 1);
  if (older.length > 0) await sh.try`docker rmi ${older}`;
}
