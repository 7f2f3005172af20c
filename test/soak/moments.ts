// Halts the night at a chosen moment, such as "after journal", until a fault has been injected there.
// The launcher's own writes are caught by preload.cjs. The fake model and the fake GitHub call `reach`.

import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Scene, until } from "./scene.ts";

export interface Halt extends Disposable {
  moment: string;
}

export const MID_PASS = ["agent began", "agent committed", "agent finished"];

export class Moments {
  /** For preload.cjs. `slept` is how far the clock has jumped. */
  readonly orders = { slept: 0, isGatewayDown: false };
  private wanted?: RegExp;
  private halt?: Halt;

  constructor(private readonly scene: Scene) {
    scene.kitEnv.SOAK_CONTROL = scene.folder;
    this.order({});
  }

  order(changes: Partial<Moments["orders"]>): void {
    this.put("orders", Object.assign(this.orders, changes));
  }

  async reach(moment: string): Promise<void> {
    if (!this.wanted?.test(moment)) return;
    this.wanted = undefined;
    await new Promise<void>((release) => {
      this.halt = { moment, [Symbol.dispose]: release };
    });
  }

  /** Nothing, if the moment did not come. `meanwhile` keeps the night going. */
  async next(pattern: string, meanwhile: () => Promise<void>): Promise<Halt | undefined> {
    if (pattern === "random") return sleep(this.scene.random() * 1200, { moment: pattern, [Symbol.dispose]() {} });
    const [trap, sprung] = [join(this.scene.folder, "trap"), join(this.scene.folder, "sprung")];
    [this.wanted, this.halt] = [new RegExp(`^${pattern}`), undefined];
    this.put("trap", `^${pattern}`);
    await until(() => this.halt || existsSync(sprung) || meanwhile(), this.scene.patience.moment);
    this.wanted = undefined;
    rmSync(trap, { force: true });
    if (!existsSync(sprung)) return this.halt;
    return { moment: readFileSync(`${sprung}.text`, "utf8"), [Symbol.dispose]: () => rmSync(sprung) };
  }

  private put(name: string, value: unknown): void {
    const path = join(this.scene.folder, name);
    writeFileSync(`${path}.new`, JSON.stringify(value));
    renameSync(`${path}.new`, path);
  }
}
