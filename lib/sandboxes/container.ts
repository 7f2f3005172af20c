// Docker and Podman. A container has no mounts and no network but its stack's, and a layer is an image.

import pLimit from "p-limit";
import { lastLine, Outage } from "../failure.ts";
import { hostEnv, type Shell, shell } from "../shell.ts";
import { type Backend, ROOT, relayArgs } from "./backend.ts";

export type Engine = "docker" | "podman";

// Docker would copy these from ~/.docker/config.json, password and all.
const PROXIES = ["HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [
  name,
  name.toLowerCase(),
]);

/** Docker opens a connection for each name, and sshd refuses too many logins at once. */
const REMOVED_AT_ONCE = 4;
const inTurn = pLimit(1);

export function engineShell(): Shell {
  return shell({
    env: hostEnv(/^(DOCKER_|BUILDX_|CONTAINERS?_|PODMAN_|STORAGE_|REGISTRY_AUTH_FILE$|SSH_AUTH_SOCK$|DBUS_SESSION)/),
    seconds: 120,
  });
}

const addresses = new Map<Engine, Promise<string | undefined>>();

/** The engine's address, unless it is a socket on this machine. Only Docker can say which of its settings wins. */
export function remoteAddress(engine: Engine): Promise<string | undefined> {
  const find = async (): Promise<string | undefined> => {
    const { CONTAINER_HOST, DOCKER_HOST } = process.env;
    const told =
      engine === "docker"
        ? await engineShell().try`docker context inspect --format {{.Endpoints.docker.Host}}`
        : undefined;
    const address = told ? told.stdout.trim() || DOCKER_HOST : CONTAINER_HOST;
    return /^(tcp|ssh):/.test(address ?? "") ? address?.replace(/(\/\/[^/:@]*):[^/]*@/, "$1@") : undefined;
  };
  if (!addresses.has(engine)) addresses.set(engine, find());
  return addresses.get(engine) as Promise<string | undefined>;
}

/** For builds and pulls, which may need the user's proxy. The engine is reached without it, as in every other call. */
export async function buildShell(engine: Engine, signal: AbortSignal): Promise<Shell> {
  const env = hostEnv(/^(https?|no)_proxy$/i);
  const host = /^tcp:\/\/([^/]+)/.exec((await remoteAddress(engine)) ?? "")?.[1];
  if (host) env.NO_PROXY = [env.NO_PROXY || env.no_proxy, host].filter(Boolean).join(",");
  return engineShell().with({ seconds: 3600, signal, env });
}

/** What ssh said, without Docker's long preamble, or else the engine's last line. */
export function complaintIn(stderr: string): string {
  return lastLine(/ stderr=(.*\S)/s.exec(stderr)?.[1] ?? stderr);
}

/** `place` has the flags that put a container on a stack's network, in place of none. */
export function containerBackend(
  engine: Engine,
  image: string,
  project: string,
  memory: string,
  place: string[] = ["--network", "none"],
): Backend {
  const sh = engineShell();
  const prefix = `nightcrew-${project}-`;
  const layers = `localhost/nightcrew-layer-${project}`;
  const confinement = [
    ["--user", "1000:1000"],
    place,
    ["--cap-drop", "ALL"],
    ["--security-opt", "no-new-privileges"],
    ["--memory", memory, "--memory-swap", memory],
    ["--pids-limit", "4096"],
    ["--shm-size", "1g"],
    ["--tmpfs", "/tmp:exec,mode=1777"],
    // The engine's log would keep a copy of everything on the relay's streams.
    ["--log-driver", "none"],
    ["--init", "--no-healthcheck", "--pull", "never"],
    engine === "podman" ? ["--http-proxy=false", "--passwd"] : PROXIES.flatMap((name) => ["--env", `${name}=`]),
  ].flat();
  const isRemote = async (): Promise<boolean> => Boolean(await remoteAddress(engine));
  const listed = async (args: string[]): Promise<string[]> => {
    const { code, stdout, stderr } = await sh.try`${engine} ${args}`;
    if (code !== 0) throw new Outage(`${engine} ${args[0]} failed: ${complaintIn(stderr)}`);
    return stdout.split("\n").filter(Boolean);
  };

  return {
    name: engine,
    tools: image,
    root: () => ROOT,

    async start(sandbox, layer) {
      const labels = ["--name", prefix + sandbox, "--label", `nightcrew.project=${project}`, "--hostname", "sandbox"];
      const from = layer ? `${layers}:${layer}` : image;
      return {
        argv: [engine, "run", "-i", ...labels, ...confinement, "--entrypoint", "node", from, ...relayArgs(ROOT)],
        env: sh.env,
        isRemote: await isRemote(),
      };
    },

    async reopen(sandbox) {
      await sh.try`${engine} stop -t 0 ${prefix + sandbox}`;
      return { argv: [engine, "start", "-ai", prefix + sandbox], env: sh.env, isRemote: await isRemote() };
    },

    // The relay exits with 0 only when its stdin ends. It runs on if the engine has not noticed the drop, and a
    // container that has just died takes a moment to show it.
    async wasDropped(sandbox) {
      await sh.with({ seconds: 3 }).try`${engine} wait ${prefix + sandbox}`;
      const [state] = await listed(["inspect", "--format", "{{.State.Running}} {{.State.ExitCode}}", prefix + sandbox]);
      return /^true | 0$/.test(state ?? "");
    },

    async freeze(sandbox, layer) {
      await sh.with({ seconds: 1800 })`${engine} commit ${prefix + sandbox} ${`${layers}:${layer}`}`;
    },

    async remove(sandboxes) {
      const names = sandboxes.map((sandbox) => prefix + sandbox);
      const rm = (some: string[]): Promise<unknown> =>
        sh.try`${engine} rm -f -v ${engine === "podman" ? ["-t", "0"] : []} ${some}`;
      if (!(await isRemote())) return void (await rm(names));
      for (let i = 0; i < names.length; i += REMOVED_AT_ONCE) await inTurn(rm, names.slice(i, i + REMOVED_AT_ONCE));
    },

    async removeLayer(layer) {
      await sh.try`${engine} rmi ${`${layers}:${layer}`}`;
    },

    async sandboxes() {
      return (await listed(["ps", "-a", "--filter", `name=${prefix}`, "--format", "{{.Names}}"]))
        .filter((name) => name.startsWith(prefix))
        .map((name) => name.slice(prefix.length));
    },

    layers: () => listed(["images", "--filter", `reference=${layers}`, "--format", "{{.Tag}}"]),
  };
}
