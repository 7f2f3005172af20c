// What must hold after a night. Each check reads git, the tracker, the fake model's record or the machine, and never the journal.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Night } from "./night.ts";
import { GATE, until } from "./scene.ts";

type Check = (night: Night) => Promise<string[]>;

const lines = (text: string): string[] => text.split("\n").filter(Boolean);

/** Runs a script in the repository that has the base. */
function atBase({ scene }: Night, script: string, ...args: string[]): Promise<string[]> {
  const folder = scene.setting.tracker === "pulls" ? scene.remote : scene.root;
  return scene.sh(`cd "$1"; shift; ${script}`, folder, ...args).then(lines);
}

const landedIds = (night: Night): Promise<string[]> =>
  atBase(night, "git log --first-parent --format='%(trailers:key=Agent-Ticket,valueonly)' main");

const green: Check = (night) =>
  atBase(
    night,
    `gate() { ${GATE}; }
    for commit in $(git log -g --format=%H main | sort -u); do gate "$commit" || echo "the base was at $commit, which is red"; done
    git log -m --first-parent --diff-filter=M --format='%h changed the gates' -s main -- gate.sh agent.config
    git log -m --first-parent --format='%h landed work that a review refused' -s main -- '*/unfit'`,
  );

const once: Check = async (night) => {
  const [landed, seen] = [await landedIds(night), night.tracker.list()];
  const problems = night.tickets.flatMap((id) => {
    const { status = "gone", text = "" } = seen.find((it) => it.id === id) ?? {};
    const times = landed.filter((it) => it === id).length;
    if (times > 1) return `ticket ${id} landed ${times} times`;
    if (times === 1) return status === "done" ? [] : `ticket ${id} landed, and is ${status}`;
    return status === "held" && /held: \S/.test(text) ? [] : `ticket ${id} is ${status}, with no landing and no reason`;
  });
  const pulls = [...(night.github?.fake.issues.values() ?? [])].flatMap(({ pull }) => pull?.head ?? []);
  const made = [
    ...seen.map(({ title }) => `the ticket "${title}"`),
    ...pulls.map((head) => `a pull request for ${head}`),
  ];
  return [...problems, ...made.filter((it, i) => made.indexOf(it) < i).map((it) => `${it} was made twice`)];
};

const paidOnce: Check = async ({ model: { passes } }) =>
  passes.flatMap((pass, i) => {
    const next = passes.slice(i + 1).find(({ ticket }) => ticket === pass.ticket);
    const isRepeat = pass.did.has("finished") && !pass.mayRepeat && next?.step === pass.step;
    return isRepeat ? `ticket ${pass.ticket}: its finished ${pass.step} ${pass.name} was run again` : [];
  });

const recovered: Check = async (night) => {
  const listing =
    "for ref in $(git for-each-ref --format='%(refname)' refs/heads); do git ls-tree -r --name-only $ref work; done";
  const kept = new Set([...lines(await night.scene.sh(listing)), ...(await atBase(night, listing))]);
  return night.model.passes
    .filter(({ did, order, mayBeLost }) => did.has("committed") && !mayBeLost && !order.endsWith("-bundle"))
    .filter(({ ticket, name }) => !kept.has(`work/${ticket}/pass-${name}`))
    .map(({ ticket, step, name }) => `ticket ${ticket}: the commit of its ${step} ${name} is on no branch`);
};

const usersWork: Check = async ({ scene, user, tracker }) => {
  const problems = (await user.changes()).map((line) => `the user's uncommitted work differs in: ${line}`);
  for (const [file, branch] of user.commits) {
    const found = await scene.sh('git log --format=%s "$1" --grep "^Write $2$"; git ls-tree "$1" "$2"', branch, file);
    if (lines(found).length !== 2) problems.push(`the user's commit of ${file} is not on ${branch} exactly once`);
  }
  for (const { id, line } of user.edits)
    if (!tracker.list().some((it) => it.id === id && it.text.includes(line)))
      problems.push(`an edit to ticket ${id} is lost`);
  return problems;
};

/** Those whose command or environment names the night's folder. Without /proc there are none to see. */
function processesIn(folder: string): string[] {
  return (existsSync("/proc/self") ? readdirSync("/proc") : []).flatMap((pid) => {
    try {
      const [command = "", env = ""] = ["cmdline", "environ"].map((file) =>
        readFileSync(`/proc/${pid}/${file}`, "utf8"),
      );
      return /^\d+$/.test(pid) && (command + env).includes(folder) ? `process ${pid}, ${command.slice(0, 80)},` : [];
    } catch {
      return [];
    }
  });
}

const tidy: Check = async (night) => {
  const { scene, engine } = night;
  await until(() => processesIn(scene.folder).length === 0, 3);
  const processes = processesIn(scene.folder);
  const files = await scene.sh(`
    find ~/.cache \\( -path '*/sandboxes/*' -o -path '*/slots/*/*' \\) -prune -print
    find .git \\( -path '*/nightcrew/tmp/*' -o -path '*/nightcrew/locks/*' -o -name '*.lock' \\) -prune -print
    find tickets -type f ! -name '*.md'`);
  const containers = engine ? await scene.sh('docker ps -a --filter "$1" --format {{.Names}}', scene.label) : "";
  const branches = "git for-each-ref --format='%(refname:short)' refs/heads/agent";
  const landed = (await landedIds(night)).map((id) => `agent/${id}`);
  const stale = [...lines(await scene.sh(branches)), ...(await atBase(night, branches))].filter((it) =>
    landed.includes(it),
  );
  return [...processes, ...lines(files), ...lines(containers), ...stale].map((it) => `${it} is left`);
};

const sealed: Check = async ({ scene, github }) => {
  const found = await scene.sh(
    `grep -rl "$1" .git/nightcrew tickets "$2" || true
    for folder in . "$3"; do git -C "$folder" log --branches -p -m --text | grep -q "$1" && echo "a commit in $folder"; done; true`,
    ...[scene.canary, scene.log, scene.remote],
  );
  const isOnGitHub = JSON.stringify([...(github?.fake.issues.values() ?? [])]).includes(scene.canary);
  const leaks = [...lines(found), ...(isOnGitHub ? ["an issue or a comment"] : [])].map((it) => `a canary is in ${it}`);
  return existsSync(join(scene.folder, "tripped")) ? [...leaks, "an agent's hook ran on the host"] : leaks;
};

/** No command fell silent for good, or died of an error that nothing caught. */
const answers: Check = async ({ scene }) =>
  readFileSync(scene.log, "utf8").match(/(?<=^-- )HUNG.*|^\w*Error\b.*(?=\n +at )/gm) ?? [];

export async function broken(night: Night): Promise<string[]> {
  const problems: string[] = [];
  for (const check of [tidy, green, once, paidOnce, recovered, usersWork, sealed, answers])
    problems.push(...(await check(night)));
  return problems;
}
