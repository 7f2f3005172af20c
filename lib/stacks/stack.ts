// One workspace's stack: a network with no way out, the project's services, and a hub.
// The hub is a sandbox with no model token. It is the services' proxy, fills their volumes, and carries their ports.

import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Red } from "../events.ts";
import { Failure, messageOf, Outage } from "../failure.ts";
import { Gateway } from "../gateway/gateway.ts";
import { scratchFolder } from "../git/merge.ts";
import { kitFile } from "../kit.ts";
import { SELF } from "../lock.ts";
import { excerptOf, logPath } from "../log.ts";
import type { Run } from "../run.ts";
import type { Backend } from "../sandboxes/backend.ts";
import { containerBackend, engineShell } from "../sandboxes/container.ts";
import { engineId } from "../sandboxes/engine.ts";
import { type Forward, forwardPort } from "../sandboxes/forward.ts";
import { inBackground } from "../sandboxes/removal.ts";
import { Sandbox } from "../sandboxes/sandbox.ts";
import { type LiveStack, type Port, type Stack, serviceLogName, stacksFolder } from "../sandboxes/services.ts";
import type { Checkout } from "../sandboxes/workspace.ts";
import type { Env } from "../shell.ts";
import { keepCache, restoreCache } from "./cache.ts";
import { createNetwork, LABEL, prefixOf, removeStack } from "./engine.ts";
import { withPorts } from "./env-files.ts";
import { inService } from "./in-service.ts";
import { containerOf, HUB, hubPaths, volumeAt } from "./layout.ts";
import type { Plan } from "./plan.ts";
import { type Parts, startServices } from "./services.ts";
import { Source } from "./source.ts";
import { checkedPlan } from "./stacks.ts";

/** How often running services are given the sandbox's edits. `in-service` does not wait for it. */
const PUSH_MS = 1000;
let serial = 0;

export async function openStack(run: Run, checkout: Checkout): Promise<Stack> {
  const stack = new ComposeStack(
    run,
    await checkedPlan(run, checkout.base),
    checkout,
    (await run.sandboxes()).backend.tools,
  );
  await createNetwork(stack.name, stack.labels).catch((error) => {
    throw new Outage(`a stack did not start: ${messageOf(error)}`);
  });
  return stack;
}

class ComposeStack implements Stack {
  readonly name: string;
  readonly labels: Env;
  readonly services: string[];
  readonly backend: Backend;
  readonly ports: Port[] = [];
  private readonly forwards: Forward[] = [];
  private readonly moved = new Map<number, number>();
  private sandbox?: Sandbox;
  private hub?: Sandbox;
  /** The latest try at starting the services. */
  private started?: Promise<Red | undefined>;
  private timer?: NodeJS.Timeout;
  private isClosed = false;

  constructor(
    private readonly run: Run,
    private readonly plan: Plan,
    private readonly checkout: Checkout,
    private readonly image: string,
  ) {
    this.name = `${prefixOf(run)}${SELF}-${serial++}`;
    this.labels = { "nightcrew.project": engineId(run.repo.gitDir), [LABEL]: this.name };
    this.services = plan.services.map(({ name }) => name);
    this.backend = this.onNetwork([]);
  }

  async join(sandbox: Sandbox): Promise<void> {
    const { run, plan } = this;
    this.sandbox = sandbox;
    sandbox.neighbours = plan.services.flatMap(({ name, aliases }) => [name, ...aliases]);
    for (const { name: service, ports } of plan.services) {
      for (const { port, published } of ports) {
        const forward = await forwardPort(() => this.hub as Sandbox, service, port);
        this.forwards.push(forward);
        this.ports.push({ service, port, url: `http://127.0.0.1:${forward.port}` });
        if (published) this.moved.set(published, forward.port);
        // So that a rewritten env file is right both for the user's browser and in the sandbox.
        await sandbox.mirror(forward.port, service, port);
      }
    }
    using scratch = scratchFolder(run.repo);
    const client = join(scratch.path, "in-service");
    writeFileSync(client, kitFile("lib/stacks/inside/in-service.cjs"));
    const to = `nightcrew-${engineId(run.repo.gitDir)}-${sandbox.name}:/usr/local/bin/in-service`;
    await engineShell()`chmod 755 ${client} && docker cp ${client} ${to}`;
  }

  async copyEnvFiles(): Promise<void> {
    for (const [path, text] of Object.entries(this.plan.envFiles)) {
      await this.sandbox?.sh(kitFile("lib/stacks/inside/env-file.sh"), {
        args: [path],
        stdin: withPorts(text, this.moved),
      });
    }
  }

  async start(): Promise<Red | undefined> {
    const { run, plan, name, labels, moved, services, checkout } = this;
    const sandbox = this.sandbox as Sandbox;
    const hub = await this.startHub();
    hub.neighbours = sandbox.neighbours;
    const source = new Source(run.repo, plan, name, sandbox, hub);
    await restoreCache(run, hub);
    const logs = Object.fromEntries(services.map((it) => [it, logPath(run.repo.state, serviceLogName(checkout, it))]));
    const site = { name, labels, moved, memory: run.config.AGENT_MEMORY, proxy: hub.proxyEnv(HUB) };
    const parts: Parts = { plan, site, hub, source, logs };

    this.started = startServices(run, parts);
    const red = await this.started;
    if (!red && checkout.commit === checkout.base && !checkout.catchUp) await keepCache(run, plan, hub, false);
    sandbox.gateway.inService = inService(services, run.config.AGENT_GATE_TIMEOUT, async (service, command) => {
      await this.revive(parts);
      return source.around(() => command(containerOf(name, service)));
    });
    const push = async (): Promise<void> => {
      // A failure shows at the next `in-service`.
      if (!(await this.started?.catch(() => true))) await source.push().catch(() => {});
      if (!this.isClosed) this.timer = setTimeout(push, PUSH_MS).unref();
    };
    if (source.isMounted) this.timer = setTimeout(push, PUSH_MS).unref();

    const live: LiveStack = {
      name: sandbox.name,
      branch: checkout.branch,
      tickets: checkout.gating ?? [],
      services,
      ports: this.ports,
      logs,
    };
    mkdirSync(join(stacksFolder(run.repo), sandbox.name), { recursive: true });
    writeFileSync(join(stacksFolder(run.repo), sandbox.name, "stack.json"), JSON.stringify(live));
    return red;
  }

  /** A repair begins with a red stack, and needs to see whether its edits have mended it. */
  private async revive(parts: Parts): Promise<void> {
    const again = async (): Promise<Red | undefined> => {
      if (this.isClosed) throw new Failure("the stack has been removed");
      return startServices(this.run, parts);
    };
    this.started = this.started?.then((red) => red && again(), again);
    const red = await this.started;
    if (red) throw new Failure(`${red.reason}\n${excerptOf(red.log)}`);
  }

  private async startHub(): Promise<Sandbox> {
    const label = `${LABEL}=${this.name}`;
    const mounts = hubPaths(this.plan).map((path) => {
      const fields = ["type=volume", `src=${volumeAt(this.name, path)}`, `"dst=${path.replaceAll('"', '""')}"`];
      return `--mount=${[...fields, "volume-nocopy", `volume-label=${label}`].join(",")}`;
    });
    // Services write as any user, and the hub has to replace what they wrote.
    const powers = ["--user=0:0", "--cap-add=CHOWN", "--cap-add=DAC_OVERRIDE", "--cap-add=FOWNER"];
    const flags = [
      ...mounts,
      ...powers,
      `--label=${label}`,
      `--network-alias=${HUB}`,
      "--env=NIGHTCREW_LISTEN=0.0.0.0",
    ];
    this.hub = await Sandbox.start(this.onNetwork(flags), new Gateway(this.run.config));
    return this.hub;
  }

  private onNetwork(flags: string[]): Backend {
    const { repo, config } = this.run;
    const place = [`--network=${this.name}`, "--dns=127.0.0.1", ...flags];
    return containerBackend("docker", this.image, engineId(repo.gitDir), config.AGENT_MEMORY, place);
  }

  /** It takes the sandbox along. */
  async [Symbol.asyncDispose](): Promise<void> {
    const { run, sandbox, hub, checkout } = this;
    this.isClosed = true;
    clearTimeout(this.timer);
    for (const forward of this.forwards) forward[Symbol.dispose]();
    if (sandbox) rmSync(join(stacksFolder(run.repo), sandbox.name), { recursive: true, force: true });
    const remove = async (): Promise<void> => {
      const isWell = this.started && !(await this.started.catch(() => true));
      // A service with no health check may have gone on installing while the base's gates ran.
      if (hub && isWell && checkout.gating && checkout.commit === checkout.base)
        await keepCache(run, this.plan, hub, true).catch(() => {});
      await hub?.remove();
    };
    const spared = sandbox?.precious ? [sandbox.name] : [];
    const removal = Promise.all([remove(), sandbox?.remove()]).then(
      async () => void (await removeStack(this.name, spared)),
    );
    inBackground(removal);
    // Only a verdict goes ahead of the removal.
    if (!checkout.gating) await removal;
  }
}
