// From Compose's own reading of a project to services that can be isolated. A key that is not listed here is refused.

import { Fatal } from "../failure.ts";
import type { Env } from "../shell.ts";

// biome-ignore lint/suspicious/noExplicitAny: Compose has checked it against its own schema
export type Model = Record<string, any>;

/** A path from the repository's root, which is ".". */
export interface Place {
  path: string;
  isFile: boolean;
}

export interface Mount extends Place {
  target: string;
  readOnly: boolean;
}

export interface Service {
  name: string;
  /** The keys that go back to Compose. Here and in `environment`, a $ is written $$. */
  kept: Model;
  environment: Env;
  aliases: string[];
  image?: string;
  build?: { context: string; dockerfile?: string; inline?: string; args: Env; target?: string };
  mounts: Mount[];
  ports: { port: number; published?: number }[];
}

export interface Isolated {
  services: Service[];
  volumes: string[];
  configs: Model;
}

const words = (text: string): string[] => text.split(/\s+/);
const KEPT =
  words(`command entrypoint working_dir user group_add hostname domainname healthcheck depends_on links expose
  init tty stdin_open read_only tmpfs shm_size ulimits cap_drop stop_signal platform cpus`);
const REWRITTEN = words(`image build environment ports volumes secrets configs networks container_name restart deploy
  extra_hosts security_opt`);
/** The kit sets its own, or they mean nothing in a stack. */
const DROPPED = words(`labels annotations logging profiles pull_policy develop attach scale stop_grace_period env_file
  label_file dns dns_search dns_opt mem_limit mem_reservation memswap_limit pids_limit cpu_shares`);
const BUILD = words("context dockerfile dockerfile_inline args target labels tags cache_from pull no_cache");

export function refuse(what: string): never {
  throw new Fatal(
    `the stack cannot be isolated: ${what}; commit a Compose file without that, and name it in AGENT_COMPOSE`,
  );
}

function allow(where: string, model: Model | null | undefined, keys: string[]): void {
  for (const [key, value] of Object.entries(model ?? {})) {
    const isUnset = value === false || value === null || JSON.stringify(value) === "{}";
    if (!isUnset && !keys.includes(key) && !key.startsWith("x-")) refuse(`${where} has ${key}`);
  }
}

/** A variable with no value would be filled in from the host. */
function valued(variables: Model = {}): Env {
  return Object.fromEntries(Object.entries(variables).filter(([, value]) => value !== null));
}

/** `locate` gives nothing for a path outside the repository. */
export function isolate(model: Model, locate: (path: string) => Place | undefined): Isolated {
  allow("the file", model, words("name version services networks volumes secrets configs"));
  const each = (kind: string): [string, Model][] =>
    Object.entries<Model | null>(model[kind] ?? {}).map(([name, it]) => [name, it ?? {}]);
  for (const [name, network] of each("networks")) {
    allow(`network ${name}`, network, words("name driver ipam internal attachable labels enable_ipv6"));
    if ((network.driver ?? "bridge") !== "bridge") refuse(`network ${name} has the driver ${network.driver}`);
  }
  for (const [name, volume] of each("volumes")) {
    allow(`volume ${name}`, volume, words("name driver labels"));
    if ((volume.driver ?? "local") !== "local") refuse(`volume ${name} has the driver ${volume.driver}`);
  }
  for (const [name, secret] of each("secrets")) allow(`secret ${name}`, secret, words("name file"));
  for (const [name, config] of each("configs")) allow(`config ${name}`, config, words("name file content"));
  if (each("services").length === 0) throw new Fatal("the files in AGENT_COMPOSE have no service to start");

  return {
    services: each("services").map(([name, service]) =>
      isolateService(name, service, model, (path, use) => {
        return locate(path) ?? refuse(`service ${name} ${use} ${path}, which is outside the repository`);
      }),
    ),
    volumes: each("volumes").map(([name]) => name),
    configs: Object.fromEntries(
      each("configs").flatMap(([name, { content }]) => (content ? [[name, { content }]] : [])),
    ),
  };
}

function isolateService(
  name: string,
  service: Model,
  model: Model,
  within: (path: string, use: string) => Place,
): Service {
  const where = `service ${name}`;
  const { build, deploy, ports = [], volumes = [], secrets = [], configs = [], networks = {} } = service;
  allow(where, service, [...KEPT, ...REWRITTEN, ...DROPPED]);
  allow(`the build of ${where}`, build, BUILD);
  allow(`the deploy of ${where}`, deploy, words("resources replicas restart_policy labels mode"));
  allow(where, deploy?.resources?.reservations, words("cpus memory"));
  for (const network of Object.values<Model>(networks)) allow(`a network of ${where}`, network, ["aliases"]);
  for (const option of service.security_opt ?? [])
    if (!/^no-new-privileges([:=]true)?$/.test(option)) refuse(`${where} has security_opt ${option}`);

  const kept: Model = Object.fromEntries(
    Object.entries(service).filter(([key, it]) => KEPT.includes(key) && it !== null),
  );
  const mounts: Mount[] = [];
  kept.volumes = [];
  for (const { type, source, target, read_only: readOnly = false, volume, tmpfs } of volumes) {
    if (type === "bind") mounts.push({ ...within(source, "mounts"), target, readOnly });
    else if (type === "volume" || type === "tmpfs")
      kept.volumes.push({ type, source, target, read_only: readOnly, volume, tmpfs });
    else refuse(`${where} has a mount of type ${type}`);
  }
  const copy = (file: string, target: string, folder: string): void => {
    const at = target.startsWith("/") ? target : folder + target;
    mounts.push({ ...within(file, "reads"), isFile: true, target: at, readOnly: true });
  };
  for (const { source, target = source } of secrets) copy(model.secrets[source].file, target, "/run/secrets/");
  kept.configs = configs.filter(({ source }: Model) => !model.configs[source].file);
  for (const { source, target = source } of configs)
    if (model.configs[source].file) copy(model.configs[source].file, target, "/");
  // The engine will not copy a file into a container that is read-only.
  if (mounts.some(({ isFile }) => isFile)) delete kept.read_only;
  // `always` would bring a killed launcher's services back with the engine.
  if ((service.restart ?? "no") !== "no") kept.restart = "on-failure:5";
  kept.extra_hosts = (service.extra_hosts ?? []).filter((entry: string) => !entry.endsWith("host-gateway"));

  const dockerfile = (path: string): string => (path.startsWith("/") ? path : `${build.context}/${path}`);
  const aliases = Object.values<Model | null>(networks).flatMap((network) => network?.aliases ?? []);
  return {
    name,
    kept,
    environment: valued(service.environment),
    aliases: [...new Set([...aliases, service.container_name, service.hostname].filter(Boolean))],
    image: service.image,
    build: build && {
      context: within(build.context, "builds from").path,
      dockerfile: build.dockerfile_inline
        ? undefined
        : within(dockerfile(build.dockerfile ?? "Dockerfile"), "builds from").path,
      inline: build.dockerfile_inline,
      args: valued(build.args),
      target: build.target,
    },
    mounts,
    ports: ports
      .filter(({ protocol = "tcp" }: Model) => protocol === "tcp")
      .map(({ target, published }: Model) => ({ port: target, published: Number(published) || undefined })),
  };
}
