// Keeps the machine awake while there is work. The system's tool runs `cat` on a pipe from the launcher, so the machine
// is released when the pipe closes, however the launcher ends.

import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { hostEnv } from "../shell.ts";

export const CAFFEINATE = "exec caffeinate -i cat";

// From version 257 it would ask for a password, and earlier ones refuse the option that stops that.
// Outside a local session, as over ssh, a user may usually block idling but not sleep.
export const INHIBIT = `quiet=$(systemd-inhibit --help | grep -o -e --no-ask-password)
for what in idle:sleep idle; do
  systemd-inhibit $quiet --what=$what --who=Nightcrew --why="Agents are at work" cat && break
done`;

function scriptForThisMachine(): string | undefined {
  if (process.platform === "darwin") return CAFFEINATE;
  if (existsSync("/run/systemd/system")) return INHIBIT;
}

export class Awake {
  private child?: ChildProcess;

  constructor(private readonly script: string | undefined = scriptForThisMachine()) {}

  set(isWanted: boolean): void {
    if (isWanted && this.script && !this.child) {
      const env = hostEnv(/^DBUS_SYSTEM_BUS_ADDRESS$/);
      this.child = spawn("/bin/sh", ["-c", this.script], {
        cwd: "/",
        env,
        detached: true,
        stdio: ["pipe", "ignore", "ignore"],
      });
      this.child.on("error", () => {}).unref();
    } else if (!isWanted) {
      this.child?.stdin?.destroy();
      this.child = undefined;
    }
  }
}
