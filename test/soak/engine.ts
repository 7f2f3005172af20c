// A Docker daemon of the night's own, so that it can really be stopped and killed. The machine's Docker is only asked
// for a copy of the image.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { engineShell } from "../../lib/sandboxes/container.ts";
import { type Scene, until } from "./scene.ts";

export const IMAGE: string | undefined = process.env.AGENT_IMAGE ?? process.env.TEST_IMAGE;

export class Engine {
  /** Outside the night's folder, since a process that names that one counts as left behind. */
  private readonly folder = mkdtempSync(join(tmpdir(), "nightcrew-engine-"));
  private readonly host = `unix://${this.folder}/docker.sock`;
  private readonly starved = new Set<string>();
  private daemon?: ChildProcess;

  constructor(private readonly scene: Scene) {
    scene.env.DOCKER_HOST = this.host;
    scene.kitEnv.AGENT_IMAGE = IMAGE ?? "";
    writeFileSync(join(this.folder, "daemon.json"), "{}");
  }

  private get flags(): string[] {
    const { folder, host } = this;
    return [
      `--config-file=${folder}/daemon.json`,
      ...[`--data-root=${folder}/data`, `--exec-root=${folder}/exec`, `--pidfile=${folder}/pid`, `--host=${host}`],
      ...["--bridge=none", "--iptables=false", "--default-ulimit=nofile=4096:4096"],
      // Where the machine runs a containerd, every daemon uses that one.
      ...[`--containerd-namespace=${basename(folder)}`, `--containerd-plugins-namespace=${basename(folder)}-plugins`],
    ];
  }

  async start(): Promise<void> {
    await this.up();
    await engineShell()`docker save ${IMAGE ?? ""} | env -u DOCKER_CONTEXT docker -H ${this.host} load -q`;
  }

  /** In a network namespace of its own, so that it changes no route or firewall rule of the machine. */
  async up(): Promise<void> {
    const { scene } = this;
    const env = { PATH: `${scene.env.PATH}:/usr/sbin:/sbin` };
    const isUp = await until(() => {
      // One that starts while a killed one's containerd is still ending gives up.
      if (!this.daemon) {
        const log = openSync(join(scene.folder, "dockerd.log"), "a");
        const args = ["--net", "dockerd", ...this.flags];
        this.daemon = spawn("unshare", args, { env, stdio: ["ignore", log, log], detached: true });
        this.daemon.once("exit", () => (this.daemon = undefined));
        closeSync(log);
      }
      return scene.ok("sleep 0.2 && docker ps");
    }, 30);
    if (!isUp) throw new Error(`Docker did not start; see ${scene.folder}/dockerd.log`);
    this.countStarved();
  }

  async down(signal: NodeJS.Signals): Promise<boolean> {
    const { daemon } = this;
    return Boolean(daemon?.kill(signal) && (await once(daemon, "exit")));
  }

  /** An agent cannot tell of its own death, so this takes the kernel's word. It ends with the daemon. */
  private countStarved(): void {
    const args = ["events", "--filter", "event=oom", "--format", "{{.Actor.ID}}"];
    const env = { PATH: this.scene.env.PATH, DOCKER_HOST: this.host };
    const { stdout } = spawn("docker", args, { env, stdio: ["ignore", "pipe", "ignore"] });
    createInterface(stdout).on("line", (container) => {
      if (!this.starved.has(container)) this.scene.count("sandbox out of memory");
      this.starved.add(container);
    });
  }

  async killOne(): Promise<boolean> {
    const container = this.scene.pick((await this.scene.sh("docker ps -q")).match(/\w+/g) ?? []);
    return container !== undefined && this.scene.ok('docker kill "$1"', container);
  }

  async clean(): Promise<void> {
    await this.scene.ok("docker ps -aq | xargs -r docker rm -f");
    await this.down("SIGTERM");
    await this.scene.ok(
      `findmnt -rn -o TARGET | grep "^$1/" | sort -r | xargs -r umount -l; rm -rf --one-file-system "$1"`,
      this.folder,
    );
  }
}
