// A seeded night's work: a repository, its tickets, and the scripted agent and gate that both sides run.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { hostEnv } from "../../../lib/shell.ts";

export interface Job {
  id: number;
  /** Seconds for a writer's pass, and for a review. */
  write: number;
  review: number;
  isRedAtFirst?: boolean;
  blocker?: number;
  /** Two tickets with one of these both write the same new file. */
  clash?: number;
}

export interface Workload {
  seed: number;
  jobs: Job[];
  concurrency: number;
  files: number;
  installed?: number;
  commits?: number;
  gateSeconds?: number;
}

/** Numbers from 0 up to 1. */
export function randomFrom(seed: number): () => number {
  let drawn = 0;
  return () => createHash("sha1").update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

export function jobs(count: number, seconds: number = 0): Job[] {
  return Array.from({ length: count }, (_, i) => ({ id: i + 1, write: seconds, review: seconds }));
}

export function pick<T>(items: T[], count: number, random: () => number): T[] {
  const drawn = items.map((item) => ({ item, place: random() }));
  return drawn.sort((a, b) => a.place - b.place).flatMap(({ item }, i) => (i < count ? [item] : []));
}

export class Project implements Disposable {
  readonly home: string = mkdtempSync(join(tmpdir(), "nightcrew-bench-"));
  readonly root: string = join(this.home, "shop");
  readonly env: Record<string, string> = { ...hostEnv(/^(DOCKER_HOST|CONTAINERS_CONF)$/), HOME: this.home };
  readonly gate: string;

  constructor(readonly workload: Workload) {
    const { seed, files, installed, commits = 0, gateSeconds, concurrency } = workload;
    for (const name of Object.keys(this.env)) if (name.startsWith("XDG_")) delete this.env[name];
    const checks = [gateSeconds && `sleep ${gateSeconds}`, installed && "test -f node_modules/deps/0/0.js"];
    this.gate = [...checks.filter(Boolean), "! grep -rqs BAD work"].join(" && ");
    this.write("../.gitconfig", "[user]\nname=Bench\nemail=bench@example.com\n[gc]\nauto=0\n");
    this.write(".gitignore", "node_modules\n.sandcastle\n");
    this.sh("git init -q -b main");
    if (commits > 0) this.sh("git fast-import --quiet && git reset -q --hard", history(commits));

    const random = randomFrom(seed);
    const source = (): string => Array.from({ length: 5 + random() * 60 }, () => `use(${random()});\n`).join("");
    for (let n = 0; n < files; n++) this.write(`src/${Math.floor(n / 40)}/${n}.js`, source());
    for (const { id, blocker = "" } of workload.jobs)
      this.write(
        `tickets/${id}-work.md`,
        `---\ntitle: Work ${id}\nstatus: ready-for-agent\nblocked_by: [${blocker}]\n---\nDo it.\n`,
      );
    this.write("agent.sh", agent(workload.jobs));
    const setup = installed ? this.vendor(installed, source) : [];
    const settings = [`GATE_TEST=${this.gate}`, "AGENT_RUNTIME=./agent.sh", `AGENT_CONCURRENCY=${concurrency}`];
    this.write("agent.config", [...settings, ...setup].join("\n"));
    this.sh("git add -A && git commit -qm Start && git gc -q");
  }

  sh(command: string, input: string = "", env: Record<string, string> = {}): string {
    const options = { cwd: this.root, env: { ...this.env, ...env }, input, maxBuffer: 2 ** 28, stdio: "pipe" } as const;
    return execFileSync("bash", ["-c", command], options).toString();
  }

  /** Throws unless the base holds every ticket's finished work, and nothing else under work/. */
  checkLanded(): void {
    const landed = this.sh("git grep -h '' main -- work | sort").trim();
    const wanted = this.workload.jobs.flatMap(({ id, clash }) => [`done ${id}`, ...(clash ? [`shared ${id}`] : [])]);
    if (landed !== wanted.sort().join("\n")) throw new Error(`the wrong work landed in ${this.root}:\n${landed}`);
  }

  [Symbol.dispose](): void {
    this.sh('chmod -R u+rwX "$HOME"');
    rmSync(this.home, { recursive: true, force: true });
  }

  private write(path: string, text: string): void {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), text);
  }

  /** One package of many files, which npm really installs. The settings are those that `make agent-init` writes for npm. */
  private vendor(files: number, source: () => string): string[] {
    for (let n = 0; n < files; n++) this.write(`../package/${Math.floor(n / 20)}/${n}.js`, source());
    this.write("../package/package.json", '{"name": "deps", "version": "1.0.0"}');
    this.write("package.json", '{"name": "shop", "dependencies": {"deps": "file:deps.tgz"}}');
    this.sh("tar czf deps.tgz -C .. package && npm install --offline --no-audit");
    return ["AGENT_SETUP=npm ci --offline --no-audit", "AGENT_SETUP_INPUTS=package.json package-lock.json deps.tgz"];
  }
}

function agent(all: Job[]): string {
  const arm = ({ id, write, review, isRedAtFirst, clash = "" }: Job): string =>
    `  ${id}) write=${write} review=${review} first=${isRedAtFirst ? "BAD" : "done"} clash=${clash} ;;`;
  return `#!/bin/sh
cat >/dev/null
case $AGENT_TICKET in
${all.map(arm).join("\n")}
esac
pause() { [ "$1" = 0 ] || sleep "$1"; }
if [ "$AGENT_STEP" = review ]; then pause "$review"; else
  pause "$write"
  mkdir -p work
  [ "$AGENT_STEP" = implement ] || first=done
  echo "$first $AGENT_TICKET" >"work/$AGENT_TICKET.txt"
  if [ -n "$clash" ] && [ "$AGENT_STEP" = implement ]; then echo "shared $AGENT_TICKET" >>"work/shared-$clash"; fi
  if [ -n "$clash" ]; then grep '^shared' "work/shared-$clash" >work/kept && mv work/kept "work/shared-$clash"; fi
  git add work && git commit -qm "Work on $AGENT_TICKET"
fi
echo '{"status": "done"}' >"$AGENT_REPORT"
`;
}

function history(commits: number): string {
  const data = (text: string): string => `data ${text.length}\n${text}\n`;
  const commit = (n: number): string =>
    `commit refs/heads/main\ncommitter A <a@example.com> ${1_500_000_000 + n * 600} +0000\n${data(`Change ${n}`)}` +
    `M 100644 inline notes/${n % 50}.txt\n${data(`${n}`)}`;
  return Array.from({ length: commits }, (_, n) => commit(n)).join("");
}
