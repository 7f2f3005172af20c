// The Compose file that one stack really runs, and where its volumes go. Nothing here touches an engine.

import { posix } from "node:path";
import { parse } from "dotenv";
import { digest } from "../digest.ts";
import { ROOT } from "../sandboxes/backend.ts";
import type { Env } from "../shell.ts";
import { withPorts } from "./env-files.ts";
import type { Model, Service } from "./isolate.ts";
import type { Plan } from "./plan.ts";

export const HUB = "nightcrew-hub";
export const CACHE = "/var/cache/nightcrew";
const TOOL_SETTINGS = `${ROOT}/network`;
const CACHE_VARIABLES =
  "npm_config_cache YARN_CACHE_FOLDER BUN_INSTALL_CACHE_DIR PIP_CACHE_DIR UV_CACHE_DIR POETRY_CACHE_DIR BUNDLE_USER_CACHE COMPOSER_CACHE_DIR GOMODCACHE";

export interface Site {
  /** The Compose project and its network. Its containers and volumes begin with it. */
  name: string;
  labels: Env;
  memory: string;
  images: Env;
  /** Leads a service's tools to the gateway. */
  proxy: Env;
  /** From each port that the file publishes to this stack's. */
  moved: Map<number, number>;
}

export const containerOf = (stack: string, service: string): string => `${stack}-${service}`;
export const volumeAt = (stack: string, hubPath: string): string => `${stack}-${digest(hubPath, 8)}`;
const inHub = (path: string): string => posix.join(ROOT, "workspace", path);

/** Engines before Docker 26 cannot mount part of a volume, so each folder that is mounted is a volume of its own. */
export function sourceFolders({ services }: Plan): string[] {
  return [...new Set(services.flatMap(({ mounts }) => mounts.filter(({ isFile }) => !isFile).map(({ path }) => path)))];
}

/** Where the hub has the volumes that it shares with the services. */
export function hubPaths(plan: Plan): string[] {
  return [CACHE, TOOL_SETTINGS, ...sourceFolders(plan).map(inHub)];
}

export function composeFile(plan: Plan, site: Site): Model {
  const { name, labels } = site;
  return {
    services: Object.fromEntries(plan.services.map((service) => [service.name, serviceIn(plan, site, service)])),
    networks: { default: { name, external: true } },
    volumes: Object.fromEntries([
      ...plan.volumes.map((volume) => [volume, { labels }]),
      ...hubPaths(plan).map((path) => [volumeAt(name, path), { external: true }]),
    ]),
    configs: plan.configs,
  };
}

function serviceIn(plan: Plan, site: Site, { name, kept, environment, aliases, mounts }: Service): Model {
  const shared = (hubPath: string, target: string, readOnly: boolean): [string, Model] => [
    target,
    { type: "volume", source: volumeAt(site.name, hubPath), target, read_only: readOnly, volume: { nocopy: true } },
  ];
  const folders = mounts.filter(({ isFile }) => !isFile);
  // By target, so that the last one wins: the file's own mounts over the folders inside a mounted folder.
  const volumes = new Map([
    ...folders.flatMap(({ path, target, readOnly }) =>
      sourceFolders(plan)
        .filter((inner) => path === "." || inner.startsWith(`${path}/`))
        .map((inner) => shared(inHub(inner), posix.join(target, posix.relative(inHub(path), inHub(inner))), readOnly)),
    ),
    ...folders.map(({ path, target, readOnly }) => shared(inHub(path), posix.join(target, "."), readOnly)),
    ...kept.volumes.map((volume: Model): [string, Model] => [volume.target, volume]),
    shared(CACHE, CACHE, false),
    shared(TOOL_SETTINGS, TOOL_SETTINGS, true),
  ]);
  const listed = parse(Object.values(plan.envFiles).join("\n"));
  const own = Object.entries(environment).map(([key, value]) => [
    key,
    key in listed ? withPorts(value, site.moved) : value,
  ]);
  return {
    ...kept,
    image: site.images[name],
    pull_policy: "never",
    container_name: containerOf(site.name, name),
    labels: site.labels,
    environment: {
      ...Object.fromEntries(CACHE_VARIABLES.split(" ").map((key) => [key, `${CACHE}/${name}/${key.toLowerCase()}`])),
      BUNDLE_GLOBAL_GEM_CACHE: "true",
      // Compose would copy these from ~/.docker/config.json, password and all.
      ...{ FTP_PROXY: "", ftp_proxy: "", ALL_PROXY: "", all_proxy: "" },
      ...Object.fromEntries(own),
      ...Object.fromEntries(Object.entries(site.proxy).map(([key, value]) => [key, value.split("$").join("$$")])),
    },
    volumes: [...volumes.values()],
    networks: { default: { aliases } },
    // Otherwise the engine passes on questions about other names, and data with them.
    dns: ["127.0.0.1"],
    // A raw socket could address the engine's host without a route.
    cap_drop: [...new Set([...(kept.cap_drop ?? []), "NET_RAW", "MKNOD"])],
    security_opt: ["no-new-privileges:true"],
    mem_limit: site.memory,
    memswap_limit: site.memory,
    pids_limit: 4096,
    logging: { driver: "json-file", options: { "max-size": "20m" } },
  };
}
