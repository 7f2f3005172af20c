// What must hold after a night. Each check reads git, the tracker, the fake model's record or the machine, and never the journal.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { atBase, filesOnBranches, landings, lines } from "./history.ts";
import { fileOf, type Pass } from "./model.ts";
import type { Night } from "./night.ts";
import { GATE, until } from "./scene.ts";

type Check = (night: Night) => Promise<string[]>;

const REFUSALS: Record<string, RegExp> = {
  "corrupt-bundle": /held: .*corrupt or unsafe/,
  "huge-bundle": /held: .*larger than the limit of 512 MB/,
};

const landedIds = async (night: Night): Promise<string[]> => (await landings(night)).map(({ id }) => id);

const green: Check = (night) =>
  atBase(
    night,
    `gate() { ${GATE}; }
    for commit in $(git log -g --format=%H main | sort -u); do gate "$commit" || echo "the base was at $commit, which is red"; done
    git log -m --first-parent --diff-filter=M --format='%h changed the gates' -s main -- gate.sh agent.config
    git log -m --first-parent --format='%h landed work that a review refused' -s main -- '*/unfit'`,
  );

/** Unless the user landed it: the very work that landed was approved, and had no workflow in it. */
const allowed: Check = async (night) => {
  const { model, user } = night;
  const landed = (await landings(night)).filter(({ id }) => !user.landed.has(id));
  const names = landed.map(({ commit, id }) => `${commit}:work/${id}`);
  const trees = await atBase(night, `printf '%s\\n' "$@" | git cat-file --batch-check='%(objectname)'`, ...names);
  const approved = new Set(model.passes.filter(({ did }) => did.has("approves")).map(({ tree }) => tree));
  const workflows = await atBase(night, "git log -m --first-parent --format= --name-only main -- .github");
  return [
    ...landed.flatMap(({ id }, i) => (approved.has(trees[i] ?? "") ? [] : `ticket ${id} landed with no approval`)),
    ...workflows.filter((path) => !user.landed.has(/\d+/.exec(path)?.[0] ?? "")).map((path) => `${path} has landed`),
  ];
};

/** A bad bundle leaves nothing in the repository, and its ticket says why it is held. */
const sound: Check = async (night) => {
  const { scene, model, tracker } = night;
  const damage = await scene.sh(
    `for folder in . "$1"; do found=$(git -C "$folder" fsck --strict --no-dangling 2>&1) || echo "git fsck:" $found; done
    find .git/objects -type f -size +10M -printf '%p is huge\\n'`,
    scene.remote,
  );
  const unexplained = model.latest
    .filter(({ order, did, mayBeLost }) => order in REFUSALS && did.has(`did-${order}`) && !mayBeLost)
    .filter(({ ticket, order }) => !tracker.list().some(({ id, text }) => id === ticket && REFUSALS[order]?.test(text)))
    .map(({ ticket, order }) => `ticket ${ticket} is not held for its ${order}`);
  return [...lines(damage), ...unexplained];
};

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

/** A review is for one piece of work and one wording. A writer's step comes again only after a judge has had its say. */
function repeats(pass: Pass, later: Pass, isNext: boolean): boolean {
  if (later.step !== pass.step) return false;
  if (pass.step === "review") return later.tree === pass.tree && later.wording === pass.wording;
  return isNext || pass.step === "implement" || later.tree === pass.tree;
}

const paidOnce: Check = async ({ model: { passes } }) =>
  passes.flatMap((pass, i) => {
    const later = passes.slice(i + 1, pass.forgottenAt).filter(({ ticket }) => ticket === pass.ticket);
    const again = pass.did.has("finished") && later.find((it, n) => repeats(pass, it, n === 0));
    return again ? `ticket ${pass.ticket}: its finished ${pass.step} ${pass.name} was run again as ${again.name}` : [];
  });

const recovered: Check = async (night) => {
  const kept = await filesOnBranches(night);
  return night.model.passes
    .filter(({ did, order, mayBeLost }) => did.has("committed") && !mayBeLost && !(order in REFUSALS))
    .filter((pass) => !kept.has(fileOf(pass)))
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
  const files = await scene.sh(
    `
    find ~/.cache \\( -path '*/sandboxes/*' -o -path '*/slots/*/*' \\) -prune -print
    find .git \\( -path '*/nightcrew/tmp/*' -o -path '*/nightcrew/locks/*' -o -name '*.lock' \\) -prune -print
    find tickets -type f ! -name '*.md'
    find "$1" -mindepth 1 -maxdepth 1 ! -name 'tsx-*'`,
    scene.tmp,
  );
  const containers = engine ? await scene.sh("docker ps -a --format {{.Names}}") : "";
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

/** No command fell silent for good or died, and no error was a bug in the kit's own code, caught or not. */
const answers: Check = async ({ scene }) => [
  ...new Set(
    readFileSync(scene.log, "utf8").match(
      /(?<=^-- )(HUNG|DIED|STUCK).*|(?<=^|^nightcrew: )(Type|Reference|Range|Syntax)Error\b.*(?=\n +at )/gm,
    ),
  ),
];

export async function broken(night: Night): Promise<string[]> {
  const problems: string[] = [];
  for (const check of [tidy, green, allowed, sound, once, paidOnce, recovered, usersWork, sealed, answers])
    problems.push(...(await check(night)));
  return problems;
}
