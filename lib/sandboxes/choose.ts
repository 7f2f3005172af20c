// Picks the backend, and proves that it works by starting a sandbox.

import { adaptersInUse } from "../agent/adapter.ts";
import { Failure, Fatal, messageOf } from "../failure.ts";
import { Gateway } from "../gateway/gateway.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { type Backend, projectId } from "./backend.ts";
import { bwrapBackend } from "./bwrap.ts";
import { containerBackend } from "./container.ts";
import { ensureImage } from "./image.ts";
import { Layers } from "./layer.ts";
import { noneBackend } from "./none.ts";
import { Sandbox } from "./sandbox.ts";

export interface Sandboxes {
  backend: Backend;
  layers: Layers;
  /** The agent CLIs that sandboxes lack. Gates can run without them. */
  missing: string[];
}

// `none` is not here: a failed sandbox never falls back to no sandbox.
const AUTO = ["docker", "podman", "bwrap"] as const;

export async function chooseBackend(run: Run, rebuild: boolean = false): Promise<Sandboxes> {
  const { AGENT_SANDBOX } = run.config;
  const gateway = new Gateway(run.config);
  const failures: string[] = [];
  for (const name of AGENT_SANDBOX === "auto" ? AUTO : [AGENT_SANDBOX]) {
    try {
      const backend = await createBackend(run, name, rebuild);
      const missing = await probe(run, backend, gateway);
      for (const failure of failures.filter((text) => !text.endsWith("is not installed")))
        say(`passed over ${failure}`);
      return { backend, missing, layers: new Layers(run, backend) };
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      failures.push(`${name}: ${messageOf(error)}`);
    }
  }
  throw new Fatal(`no sandbox can start (${failures.join("; ")}); start Docker or Podman, or install bubblewrap`);
}

export async function createBackend({ repo, config }: Run, name: string, rebuild: boolean = false): Promise<Backend> {
  const project = projectId(repo.gitDir);
  const adapters = adaptersInUse(repo.root, config);
  if (name === "none") return noneBackend(project);
  if (name === "bwrap")
    return bwrapBackend(repo, project, [...adapters.flatMap(({ command }) => command ?? []), ...config.AGENT_TOOLS]);
  const engine = name === "podman" ? name : "docker";
  const packages = adapters.flatMap(({ install }) => install ?? []);
  const image = await ensureImage(engine, { config, project, state: repo.state, packages }, rebuild);
  return containerBackend(engine, image, project, config.AGENT_MEMORY);
}

async function probe({ repo, config }: Run, backend: Backend, gateway: Gateway): Promise<string[]> {
  await using sandbox = await Sandbox.start(backend, gateway);
  const args = ["git", ...adaptersInUse(repo.root, config).flatMap(({ command }) => command ?? [])];
  const missing = await sandbox.sh('for tool; do command -v "$tool" >/dev/null || echo "$tool"; done', { args });
  if (missing.startsWith("git\n")) throw new Failure("git is missing inside the sandbox");
  return missing.split("\n").filter(Boolean);
}
