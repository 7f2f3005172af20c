// Docker and Podman. A container has no mounts and no network but its stack's, and a layer is an image.

import { hostEnv, type Shell, shell } from "../shell.ts";
import { type Backend, ROOT, relayArgs } from "./backend.ts";

export type Engine = "docker" | "podman";

// Docker would copy these from ~/.docker/config.json, password and all.
const PROXIES = ["HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [
  name,
  name.toLowerCase(),
]);

export function engineShell(): Shell {
  return shell({
    env: hostEnv(/^(DOCKER_|BUILDX_|CONTAINERS?_|PODMAN_|STORAGE_|REGISTRY_AUTH_FILE$|SSH_AUTH_SOCK$|DBUS_SESSION)/),
    seconds: 120,
  });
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
  const lines = (text: string): string[] => text.split("\n").filter(Boolean);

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
      };
    },

    async reopen(sandbox) {
      await sh.try`${engine} stop -t 0 ${prefix + sandbox}`;
      return { argv: [engine, "start", "-ai", prefix + sandbox], env: sh.env };
    },

    async freeze(sandbox, layer) {
      await sh.with({ seconds: 1800 })`${engine} commit ${prefix + sandbox} ${`${layers}:${layer}`}`;
    },

    async remove(sandboxes) {
      const names = sandboxes.map((sandbox) => prefix + sandbox);
      await sh.try`${engine} rm -f -v ${engine === "podman" ? ["-t", "0"] : []} ${names}`;
    },

    async removeLayer(layer) {
      await sh.try`${engine} rmi ${`${layers}:${layer}`}`;
    },

    async sandboxes() {
      const names = await sh`${engine} ps -a --filter ${`label=nightcrew.project=${project}`} --format {{.Names}}`;
      return lines(names)
        .filter((name) => name.startsWith(prefix))
        .map((name) => name.slice(prefix.length));
    },

    layers: async () => lines(await sh`${engine} images --filter ${`reference=${layers}`} --format {{.Tag}}`),
  };
}
