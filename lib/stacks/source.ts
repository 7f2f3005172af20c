// Keeps the services' copy of the source in step with the sandbox's. Both ends are containers: the host only pipes.

import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import pLimit from "p-limit";
import { scratchFolder } from "../git/merge.ts";
import type { Repo } from "../git/repo.ts";
import { kitFile } from "../kit.ts";
import { ROOT } from "../sandboxes/backend.ts";
import { engineShell } from "../sandboxes/container.ts";
import type { Sandbox } from "../sandboxes/sandbox.ts";
import { CACHE, containerOf, sourceFolders } from "./layout.ts";
import type { Plan } from "./plan.ts";

const script = (name: string): string => kitFile(`lib/stacks/inside/${name}.sh`);
/** The hub's git folder is out of the services' reach. */
const HUB_GIT = { GIT_DIR: `${ROOT}/home/git`, GIT_WORK_TREE: `${ROOT}/workspace` };
const PACK_FILE = `set -eo pipefail; to=$(mktemp -d); trap 'rm -rf "$to"' EXIT
  install -D -m "$(stat -L -c %a -- "$1")" -o 1000 -g 1000 -- "$1" "$to/$2"; tar -C "$to" -c "./$2" | head -c 256M`;

export class Source {
  private sent = "";
  /** The checksum of each single file that a service has been given. */
  private readonly copied = new Map<string, string>();
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly repo: Repo,
    private readonly plan: Plan,
    private readonly stack: string,
    private readonly sandbox: Sandbox,
    private readonly hub: Sandbox,
  ) {}

  get isMounted(): boolean {
    return this.plan.services.some(({ mounts }) => mounts.length > 0);
  }

  /** For when no service is running. */
  ready(): Promise<void> {
    return this.inTurn(() => (this.sent ? this.send() : this.fill()));
  }

  /** What setup installed goes along, as it would through a bind mount. */
  private async fill(): Promise<void> {
    const { sandbox, hub, plan } = this;
    const caches = plan.services.map(({ name }) => `${CACHE}/${name}`);
    await hub.sh('mkdir -p "$@" && chmod 777 "$@"', { args: caches });
    if (!this.isMounted) return;
    const [excluded, tree] = [
      await sandbox.sh("cat .git/info/exclude 2>/dev/null || true"),
      await this.snapshot(sandbox),
    ];
    const files = plan.services.flatMap(({ mounts }) => mounts.filter(({ isFile }) => isFile).map(({ path }) => path));
    await this.carry(sandbox, hub, ["", tree, ...sourceFolders(plan), ...files]);
    await hub.sh('chown -Rh 1000:1000 . && git init -q && cat >"$GIT_DIR/info/exclude"', {
      env: HUB_GIT,
      stdin: excluded,
    });
    this.sent = tree;
  }

  /** Gives the services the sandbox's present edits. */
  push(): Promise<void> {
    return this.inTurn(() => this.send(() => this.copyFiles()));
  }

  private async send(then?: () => Promise<void>): Promise<void> {
    const tree = await this.snapshot(this.sandbox);
    if (tree === this.sent) return;
    await this.carry(this.sandbox, this.hub, [this.sent, tree]);
    await then?.();
    this.sent = tree;
  }

  /** Runs a service's command on the present edits, and brings back what changes in the services' copy meanwhile. */
  async around<T>(command: () => Promise<T>): Promise<T> {
    if (!this.isMounted) return command();
    await this.push();
    const before = await this.inTurn(() => this.snapshot(this.hub));
    const result = await command();
    await this.inTurn(async () => {
      const after = await this.snapshot(this.hub);
      if (after === before) return;
      const edited = await this.changed(this.sandbox, this.sent, await this.snapshot(this.sandbox));
      await this.carry(this.hub, this.sandbox, [before, after], edited);
      // At once: if the sandbox undid those changes first, it would seem to have nothing to send.
      await this.send(() => this.copyFiles());
    });
    return result;
  }

  /** A volume cannot be one file, so those are copied into the containers, which must exist. */
  async copyFiles(areNew: boolean = false): Promise<void> {
    if (areNew) this.copied.clear();
    for (const { name, mounts } of this.plan.services) {
      for (const { path, target } of mounts.filter(({ isFile }) => isFile)) {
        const sum = await this.hub.sh('[ ! -f "$1" ] || cksum <"$1"', { args: [path] });
        if (!sum || this.copied.get(name + target) === sum) continue;
        using scratch = scratchFolder(this.repo);
        const archive = join(scratch.path, "file.tar");
        await this.hub.must(PACK_FILE, { args: [path, target.slice(1)] }, createWriteStream(archive));
        await engineShell()`docker cp - ${`${containerOf(this.stack, name)}:/`} <${archive}`;
        this.copied.set(name + target, sum);
      }
    }
  }

  private async snapshot(side: Sandbox): Promise<string> {
    return (await side.sh(script("snapshot"), { env: side === this.hub ? HUB_GIT : {} })).trim();
  }

  private async changed(side: Sandbox, from: string, to: string): Promise<string[]> {
    const listed = await side.sh('git diff-tree -r -z --name-only "$@"', { args: [from, to] });
    return listed.split("\0").filter(Boolean);
  }

  /** `spared` are paths that the receiver has edited since, and keeps. */
  private async carry(from: Sandbox, to: Sandbox, args: string[], spared: string[] = []): Promise<void> {
    const [pipe, stop] = [new PassThrough(), new AbortController()];
    await Promise.all([
      from.must(script("send"), { args, env: from === this.hub ? HUB_GIT : {}, signal: stop.signal }, pipe),
      to.sh(script("take"), { args: spared, stdin: pipe, signal: stop.signal }),
    ]).finally(() => stop.abort());
  }
}
