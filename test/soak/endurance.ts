// One launcher works a long queue, with no faults, while its memory, open files and disk use are sampled.

import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { print } from "../../lib/terminal.ts";
import { broken } from "./checks.ts";
import { Night } from "./night.ts";

export interface Sample {
  landed: number;
  memoryMb: number;
  openFiles: number;
  /** Sandboxes, layers and slots. */
  cacheMb: number;
  logsMb: number;
  /** The rest of the state folder, which is mostly the journal. */
  stateMb: number;
}

/** The journal is only ever appended to, so this part has no other bound. */
const STATE_KB_A_TICKET = 5;

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** The last quarter of the tickets against the second, since the first has Node's heap still warming up. */
export function growth(samples: Sample[], tickets: number): string[] {
  const inQuarter = (n: number, key: keyof Sample): number =>
    median(samples.filter(({ landed }) => Math.ceil((4 * landed) / tickets) === n).map((sample) => sample[key]));
  const limits: [keyof Sample, number][] = [
    ["memoryMb", inQuarter(2, "memoryMb") * 1.15],
    ["openFiles", inQuarter(2, "openFiles") + 15],
    // A layer is a checkout with its history, which the tickets themselves make larger.
    ["cacheMb", inQuarter(2, "cacheMb") * 3 + 10],
    ["stateMb", 1 + (tickets * STATE_KB_A_TICKET) / 1024],
  ];
  return limits
    .filter(([key, limit]) => !(inQuarter(4, key) <= limit))
    .map(([key, limit]) => `${key} reached ${inQuarter(4, key).toFixed(1)}, over its limit of ${limit.toFixed(1)}`);
}

export async function endure(seed: number, tickets: number): Promise<boolean> {
  await using night = new Night({ seed, backend: "bwrap", tracker: "files" });
  const { scene } = night;
  await night.begin();
  night.model.isCalm = true;
  while (night.tickets.length < tickets) night.addTicket();
  await scene.sh("git add tickets && git commit -qm Tickets -- tickets && git tag -f start");
  scene.kitEnv.AGENT_CONCURRENCY = "4";
  const { pid } = night.launch(["start.ts", "FOREGROUND=1"]).child;
  const megabytes = async (path: string): Promise<number> =>
    Number.parseInt(await scene.sh(`du -sk ${path} 2>/dev/null || true`), 10) / 1024;

  const samples: Sample[] = [];
  print(["landed", "memory MB", "open files", "cache MB", "logs MB", "state MB"].map((it) => it.padStart(11)).join(""));
  for (let [landed, shown] = [0, 0]; landed < tickets; ) {
    await sleep(Math.min(5 * tickets, 5000));
    if (!night.launcher) break;
    landed = Number(await scene.sh("git rev-list --first-parent --count start..main"));
    const sample: Sample = {
      landed,
      memoryMb: Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024,
      openFiles: readdirSync(`/proc/${pid}/fd`).length,
      cacheMb: await megabytes("~/.cache"),
      logsMb: await megabytes(".git/nightcrew/logs"),
      stateMb: await megabytes("--exclude=logs .git/nightcrew"),
    };
    samples.push(sample);
    if (Math.floor((10 * landed) / tickets) === shown) continue;
    shown = Math.floor((10 * landed) / tickets);
    print(
      Object.values(sample)
        .map((value) => String(Number(value.toFixed(1))).padStart(11))
        .join(""),
    );
  }

  const problems = night.launcher ? growth(samples, tickets) : ["the launcher ended by itself"];
  night.launcher?.child.kill();
  await night.launcher?.ended;
  problems.push(...(await broken(night)));

  await scene.sh("find .git/nightcrew -type f -exec touch -d '31 days ago' {} +");
  await night.settle();
  const oldLogs = Number(await scene.sh("find .git/nightcrew/logs -type f -mtime +30 | wc -l"));
  const left = await megabytes(".git/nightcrew");
  print(`a month later, ${oldLogs} of the logs are left, and the state folder takes ${left.toFixed(1)} MB`);
  if (oldLogs > 0) problems.push("logs outlast their 30 days");
  for (const problem of problems) print(`BROKEN: ${problem}`);
  night.isKept = problems.length > 0;
  const objects = await megabytes(".git/objects");
  print(night.isKept ? `see ${scene.log}` : `${tickets} tickets landed; git's objects take ${objects.toFixed(0)} MB`);
  return !night.isKept;
}
