// Picks the backend, and proves that it works by starting a sandbox.

import { adaptersInUse } from "../agent/adapter.ts";
import { Failure, Fatal } from "../failure.ts";
import { Gateway } from "../gateway/gateway.ts";
import type { Run } from "../run.ts";
import type { Env } from "../shell.ts";
import { say } from "../terminal.ts";
import { adviceFor } from "./advice.ts";
import { type Backend, NotInstalled, projectId } from "./backend.ts";
import { bwrapBackend } from "./bwrap.ts";
import { containerBackend } from "./container.ts";
import { reachEngine } from "./engine.ts";
import { ensureImage } from "./image.ts";
import { toolchainsOf } from "./image-parts.ts";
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

const HOW_TO_INSTALL =
  process.platform === "darwin" ? "on macOS: brew install podman" : "on Debian or Ubuntu: sudo apt install bubblewrap";

export async function chooseBackend(run: Run, rebuild: boolean = false): Promise<Sandboxes> {
  const { AGENT_SANDBOX } = run.config;
  const commands = commandsInUse(run);
  const failures: string[] = [];
  for (const name of AGENT_SANDBOX === "auto" ? AUTO : [AGENT_SANDBOX]) {
    try {
      const backend = await createBackend(run, name, rebuild);
      const missing = await probe(run, backend, commands);
      for (const failure of failures) say(`passed over ${failure}`);
      if (name === "docker" && run.config.AGENT_COMPOSE.length > 0)
        await (await import("../stacks/stacks.ts")).recoverStacks(run);
      return { backend, missing, layers: new Layers(run, backend) };
    } catch (error) {
      if (!(error instanceof Failure) || error instanceof Fatal || run.signal.aborted) throw error;
      const isAbsent = error instanceof NotInstalled;
      const why = [error.message, adviceFor(name, error.message)].filter(Boolean).join("; ");
      if (AGENT_SANDBOX !== "auto")
        throw new Fatal(
          isAbsent ? `${why}; install it, or change AGENT_SANDBOX` : `the ${name} sandbox cannot start: ${why}`,
        );
      if (!isAbsent) failures.push(`${name}: ${why}`);
    }
  }
  const tried = failures.length > 0 ? ` (${failures.join("; ")})` : "";
  throw new Fatal(`no sandbox can start${tried}; start Docker or Podman, or install bubblewrap (${HOW_TO_INSTALL})`);
}

function commandsInUse({ repo, config }: Run): string[] {
  return adaptersInUse(repo.root, config).flatMap(({ command }) => command ?? []);
}

export async function createBackend(run: Run, name: string, rebuild: boolean = false): Promise<Backend> {
  const { repo, config } = run;
  const project = projectId(repo.gitDir);
  if (name === "none") return noneBackend(project);
  if (name === "kubernetes") return (await import("../kubernetes/backend.ts")).kubernetesBackend(run);
  if (name === "bwrap")
    return bwrapBackend(repo, project, {
      commands: commandsInUse(run),
      tools: config.AGENT_TOOLS,
      toolchains: toolchainsOf(config).map(({ name }) => name),
    });
  const engine = name === "podman" ? name : "docker";
  const packages = adaptersInUse(repo.root, config).flatMap(({ install }) => install ?? []);
  const site = await reachEngine(run, engine);
  const image = await ensureImage(engine, { config, repo, ...site, signal: run.whole.signal, packages }, rebuild);
  return containerBackend(engine, image, site.project, config.AGENT_MEMORY);
}

/** Returns the commands that a sandbox lacks. */
async function probe({ config }: Run, backend: Backend, commands: string[]): Promise<string[]> {
  await using sandbox = await Sandbox.start(backend, new Gateway(config));
  const missing = await missingIn(sandbox, ["git", ...commands]);
  if (missing.includes("git")) throw new Failure("git is missing inside it");
  return missing;
}

export async function missingIn(sandbox: Sandbox, programs: string[], env: Env = {}): Promise<string[]> {
  const script = 'for tool; do command -v "$tool" >/dev/null || echo "$tool"; done';
  const missing = await sandbox.sh(script, { args: programs, env });
  return missing.split("\n").filter(Boolean);
}
