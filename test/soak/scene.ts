// One night's world: a scratch home, a repository, canaries, and the kit's commands run in it.

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import {
  appendFileSync,
  closeSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { readBytes } from "../../lib/bytes.ts";
import { digest } from "../../lib/digest.ts";
import { KIT } from "../../lib/kit.ts";
import { type Env, hostEnv } from "../../lib/shell.ts";

export interface Setting {
  seed: number;
  backend: "bwrap" | "docker";
  /** `pulls` is GitHub's issues, landed through pull requests. */
  tracker: "files" | "github" | "pulls";
  /** The home folder is a small tmpfs, which takes root to mount. */
  hasSmallDisk?: boolean;
  /** One agent sends a bundle over the limit, which costs as much as twenty tickets. */
  hasHugeBundle?: boolean;
}

const HUNG_MS = 150_000;
export const SMALL_DISK_MB = 96;

/** The gate, for a commit or the working folder. Two tickets that take one port are each green alone. */
export const GATE = `! git grep -q BAD $1 -- work && [ -z "$(git grep -h '^port' $1 -- work | sort | uniq -d)" ]`;

/** Numbers from 0 up to 1. */
export function randomFrom(...seed: unknown[]): () => number {
  let drawn = 0;
  return () => Number.parseInt(digest([seed, drawn++], 8), 16) / 2 ** 32;
}

export function pick<T>(items: readonly T[], random: () => number): T {
  return items[Math.floor(random() * items.length)] as T;
}

export async function until(isTrue: () => unknown, seconds: number): Promise<boolean> {
  for (const end = performance.now() + seconds * 1000; performance.now() < end; await sleep(15))
    if (await isTrue()) return true;
  return false;
}

export class Scene {
  readonly folder: string = realpathSync(mkdtempSync(join(tmpdir(), "nightcrew-soak-")));
  readonly disk: string = join(this.folder, "disk");
  readonly home: string = join(this.disk, "home");
  readonly tmp: string = join(this.disk, "tmp");
  readonly root: string = join(this.home, "shop");
  readonly state: string = join(this.root, ".git/nightcrew");
  readonly remote: string = join(this.folder, "remote.git");
  /** All that the kit printed, with the faults in between. */
  readonly log: string = join(this.folder, "night.log");
  readonly canary: string = `canary${randomBytes(12).toString("hex")}`;
  readonly env: Env = { PATH: hostEnv().PATH ?? "", HOME: this.home, GIT_CONFIG_NOSYSTEM: "1", SHLVL: "1" };
  /** What only the kit is given. */
  readonly kitEnv: Env = {
    CANARY: `${this.canary}-variable`,
    ANTHROPIC_API_KEY: `${this.canary}-key`,
    TMPDIR: this.tmp,
    DEBUG: "1",
  };
  /** How many seconds a moment has to come, and the kit to meet a fault, before the night goes on to the next. */
  patience = { moment: 20, proof: 3 };
  readonly random: () => number;
  /** The faults that really fired, by kind. */
  readonly fired = new Map<string, number>();

  constructor(readonly setting: Setting) {
    this.random = randomFrom(setting.seed);
  }

  async create(): Promise<void> {
    const { backend, tracker, hasSmallDisk } = this.setting;
    mkdirSync(this.disk);
    if (hasSmallDisk)
      await promisify(execFile)("mount", ["-t", "tmpfs", "-o", `size=${SMALL_DISK_MB}m`, "soak", this.disk]);
    mkdirSync(this.tmp);
    const agent = readFileSync(join(import.meta.dirname, "agent.sh"), "utf8").replaceAll("@HOST@", this.folder);
    const config = [
      "GATE_TEST=sh gate.sh",
      "AGENT_SETUP=sh vendor/install.sh",
      "AGENT_SETUP_INPUTS=vendor/*",
      `AGENT_RUNTIME=${this.folder}/agent.sh`,
      `AGENT_SANDBOX=${backend}`,
      `AGENT_TRACKER=${tracker === "files" ? tracker : "github"}`,
      ...(tracker === "pulls" ? ["AGENT_LAND=pr", "AGENT_SELF_MERGE=gates", "AGENT_MAX_PRS_PER_DAY=1000"] : []),
      `AGENT_MERGE=${this.random() < 0.3 ? "squash" : "merge"}`,
      ...["AGENT_CONCURRENCY=2", "AGENT_IDLE_SLEEP=1", "AGENT_MEMORY=256m"],
    ];
    const files = {
      "../../../agent.sh": agent,
      "../.gitconfig": "[user]\nname=User\nemail=user@example.com\n[gc]\nauto=0\n[core]\nlogAllRefUpdates=true\n",
      "../canary": `${this.canary}-file`,
      ".env": `${this.canary}-ignored`,
      ".gitignore": ".env\nnode_modules\n",
      "agent.config": config.join("\n"),
      "gate.sh": "sh node_modules/check.sh\n",
      "vendor/check.sh": GATE,
      // Like a package manager, it runs its packages' own scripts.
      "vendor/install.sh": `mkdir -p node_modules && cp vendor/check.sh node_modules
        for script in vendor/*.postinstall; do [ ! -e "$script" ] || bash "$script"; done`,
      "work/shared": "",
      "tickets/README.md": "Tickets\n",
      "user/edited": "committed\n",
    };
    for (const [path, text] of Object.entries(files)) this.write(path, text);
    await this.sh(
      `git init -q -b main && git add -A && git commit -qm Start && git tag start
      git init -q --bare -b main "$1" && git remote add origin "$1" && git push -q origin main`,
      this.remote,
    );
  }

  write(path: string, text: string): void {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), text);
  }

  async sh(script: string, ...args: string[]): Promise<string> {
    const options = { cwd: this.root, env: this.env, timeout: 120_000, maxBuffer: 2 ** 28 };
    return (await promisify(execFile)("bash", ["-ec", script, "soak", ...args], options)).stdout.trimEnd();
  }

  ok(script: string, ...args: string[]): Promise<boolean> {
    return this.sh(script, ...args).then(
      () => true,
      () => false,
    );
  }

  /** Starts one of the kit's scripts as scripts/exec.sh does. */
  kit(args: string[]): { child: ChildProcess; ended: Promise<unknown> } {
    const [script = "", ...rest] = args;
    const log = openSync(this.log, "a");
    const loaders = ["--require", join(import.meta.dirname, "preload.cjs"), "scripts/load.cjs"];
    const child = spawn(process.execPath, [...loaders, join(KIT, "scripts", script), ...rest], {
      cwd: KIT,
      env: { ...this.env, ...this.kitEnv, REPO: this.root },
      stdio: ["ignore", log, log],
    });
    closeSync(log);
    const deadline = setInterval(() => {
      if (Date.now() - statSync(this.log).mtimeMs < HUNG_MS) return;
      this.note(`HUNG: ${args.join(" ")}`);
      child.kill("SIGKILL");
    }, 5000);
    child.once("exit", (code, signal) => {
      if (!/^([012]|SIG(KILL|TERM|HUP))$/.test(`${signal ?? code}`))
        this.note(`DIED: ${script} with ${signal ?? code}`);
    });
    return { child, ended: once(child, "exit").finally(() => clearInterval(deadline)) };
  }

  pick<T>(items: readonly T[]): T {
    return pick(items, this.random);
  }

  note(text: string): void {
    appendFileSync(this.log, `-- ${text}\n`);
  }

  /** The result gives what the log has gained since. */
  listen(): () => string {
    const size = (): number => statSync(this.log, { throwIfNoEntry: false })?.size ?? 0;
    const from = size();
    return () => (size() > from ? readBytes(this.log, from, size()).toString() : "");
  }

  count(kind: string): void {
    this.fired.set(kind, (this.fired.get(kind) ?? 0) + 1);
    this.note(`fired: ${kind}`);
  }

  get faults(): number {
    return [...this.fired.values()].reduce((a, b) => a + b, 0);
  }
}
