// One night: the real launcher works a queue that never runs dry, and is started again whenever it ends. Faults fall
// one after another. Then it runs undisturbed until the queue is empty, and the checks look at what it left.

import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { Engine } from "./engine.ts";
import { FAULTS, type Fault, momentsOf } from "./faults.ts";
import { listen, Model } from "./model.ts";
import { Moments } from "./moments.ts";
import { pick, randomFrom, Scene, type Setting, until } from "./scene.ts";
import { fileTracker, GitHub, type Tracker } from "./tracker.ts";
import { User } from "./user.ts";

const CALM_RUNS = 4;

const underWay = new Set<Night>();

/** For Ctrl-C, which would otherwise leave mounts and containers. */
export async function endNights(): Promise<void> {
  await Promise.allSettled([...underWay].map((night) => night[Symbol.asyncDispose]()));
}

export class Night implements AsyncDisposable {
  readonly scene: Scene;
  readonly moments: Moments;
  readonly model: Model;
  readonly user: User;
  readonly tracker: Tracker;
  readonly github?: GitHub;
  readonly engine?: Engine;
  readonly tickets: string[] = [];
  /** How many faults fell at each kind of moment. */
  readonly fellAt = new Map<string, number>();
  launcher?: ReturnType<Scene["kit"]>;
  /** How many tickets are kept in the queue while faults fall. */
  queued = 3;
  /** Its folder then stays, for a person to look at. */
  isKept = false;
  private suppliedAt = 0;

  constructor(setting: Setting) {
    underWay.add(this);
    this.scene = new Scene(setting);
    this.moments = new Moments(this.scene);
    this.model = new Model(this.scene, this.moments, () => this.launcher);
    this.user = new User(this.scene);
    if (setting.tracker !== "files") this.github = new GitHub(this.scene, this.moments);
    if (setting.backend === "docker") this.engine = new Engine(this.scene);
    this.tracker = this.github ?? fileTracker(this.scene);
  }

  async begin(): Promise<void> {
    await this.scene.create();
    this.scene.kitEnv.ANTHROPIC_BASE_URL = await listen(this.model.server);
    await Promise.all([this.github?.start(), this.engine?.start(), this.user.begin()]);
  }

  async suffer(faults: number): Promise<void> {
    const { scene } = this;
    const deck = FAULTS.filter((it) => !it.suits || it.suits(this)).flatMap((it): Fault[] => Array(it.weight).fill(it));
    // The plan has numbers of its own, so that it does not depend on how fast things happen.
    const random = randomFrom("plan", scene.setting.seed);
    for (let tries = 0; scene.faults < faults && tries < 3 * faults; tries++) {
      const fault = pick(deck, random);
      await this.inject(fault, pick(fault.at ?? momentsOf(this), random));
    }
    // Last, so that no kill makes it again.
    if (scene.setting.hasHugeBundle) this.model.orders.set(this.addTicket(), "huge-bundle");
  }

  /** Resolves to whether the moment came and the fault fired. */
  async inject(fault: Fault, at: string): Promise<boolean> {
    const { scene } = this;
    await fault.prepare?.(this);
    await this.keepGoing();
    const halt = await this.moments.next(at, () => this.keepGoing());
    scene.note(`${fault.name} at ${halt?.moment.slice(0, 160) ?? `${at}, which did not come`}`);
    if (!halt) return false;
    const said = scene.listen();
    const isMet = (): boolean => fault.proof?.test(said()) ?? true;
    let injected: Awaited<ReturnType<Fault["fire"]>>;
    {
      using _halt = halt;
      injected = await fault.fire(this, halt.moment);
    }
    if (typeof injected === "function") await injected(() => until(isMet, scene.patience.proof));
    if (!injected || !isMet()) return false;
    const kind = halt.moment.split(" ", 2).join(" ");
    this.fellAt.set(kind, (this.fellAt.get(kind) ?? 0) + 1);
    scene.count(fault.name);
    return true;
  }

  async settle(): Promise<void> {
    const { scene, github, launcher } = this;
    this.model.isCalm = true;
    if (github) github.trouble = undefined;
    scene.note("calm");
    if (launcher?.child.spawnargs.includes("FOREGROUND=1")) launcher.child.kill();
    await launcher?.ended;
    if (this.user.branch !== "main") await this.user.switchBranch();
    for (let runs = 1; ; runs++) {
      const { child, ended } = this.launch(["run.ts"]);
      await ended;
      if (child.exitCode === 0 && !this.tracker.list().some(({ status }) => status === "queued")) return;
      if (runs === CALM_RUNS) return scene.note(`STUCK: undisturbed run ${runs} ended with ${child.exitCode}`);
    }
  }

  addTicket(): string {
    const id = this.tracker.add(`Work ${this.tickets.length + 1}`, `Do part ${this.tickets.length + 1}.`);
    this.tickets.push(id);
    return id;
  }

  private async keepGoing(): Promise<void> {
    const { scene, tracker, tickets } = this;
    if (performance.now() - this.suppliedAt > 250) {
      this.suppliedAt = performance.now();
      for (
        let queued = tracker.list().filter(({ status }) => status === "queued").length;
        queued < this.queued;
        queued++
      ) {
        const id = this.addTicket();
        if (!this.github && tickets.length % 2) await this.user.commitTicket(id);
      }
    }
    if (!this.launcher && underWay.has(this))
      this.launch(scene.random() < 0.3 ? ["start.ts", "FOREGROUND=1"] : ["run.ts"]);
  }

  launch(args: string[]): ReturnType<Scene["kit"]> {
    this.scene.note(`starting ${args.join(" ")}`);
    const { child, ended } = this.scene.kit(args);
    const forget = (): boolean => {
      this.scene.note(`it ended with ${child.signalCode ?? child.exitCode}`);
      this.launcher = undefined;
      return true;
    };
    this.launcher = { child, ended: ended.then(forget) };
    return this.launcher;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const { scene, launcher, github } = this;
    if (!underWay.delete(this)) return;
    launcher?.child.kill("SIGKILL");
    await launcher?.ended;
    for (const server of [this.model.server, github?.proxy]) server?.close().closeAllConnections();
    github?.fake.stop();
    await this.engine?.clean();
    await scene.ok('chmod -R u+rwX "$HOME"');
    if (scene.setting.hasSmallDisk) {
      if (this.isKept) await scene.ok('cp -a "$1" "$1.kept"', scene.disk);
      execFileSync("umount", ["-l", scene.disk]);
    }
    if (!this.isKept) rmSync(scene.folder, { recursive: true, force: true });
  }
}
