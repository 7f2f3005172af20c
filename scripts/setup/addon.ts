// Summary: Add a recipe's toolchain, gates and rules, and a ticket that scaffolds it
// Usage: make agent-addon NAME=<add-on> [FOLDER=<path>]
// The recipes are in templates/addons/. It only adds, so a second run changes nothing.

import { appendFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { command } from "../../lib/command.ts";
import { Failure } from "../../lib/failure.ts";
import type { Run } from "../../lib/run.ts";
import { type Addon, gatesOf, loadAddon, ticketOf, withAddon } from "../../lib/setup/addon.ts";
import { configText, settingsIn, withValue } from "../../lib/setup/config-text.ts";
import { print } from "../../lib/terminal.ts";
import { readTextFile } from "../../lib/text-file.ts";
import { findLayouts } from "../../lib/trackers/layouts/find.ts";

const RULES = "agent-rules.md";

async function addAddon(run: Run, addon: Addon): Promise<string[]> {
  const { root, sh } = run.repo;
  const { folder } = addon;
  const set = settingsIn(root, "agent.config");
  const isUsed = existsSync(join(root, folder)) || Boolean((await sh.try`git rev-list -1 HEAD -- ${folder}`).stdout);
  const heading = `## ${addon.summary}, in ${folder}/`;
  const isApplied = Object.entries(gatesOf(addon)).some(([key]) => set.get(key)?.includes(`[ -e ${folder} ]`));
  if (isUsed && !isApplied) throw new Failure(`${folder}/ is in use, or once was; name a new folder with FOLDER=`);
  const clash = Object.keys(gatesOf(addon)).find((key) => set.has(key) && !isApplied);
  if (clash) throw new Failure(`${clash} is already a gate; name another folder with FOLDER=`);

  const before = configText(root);
  let { text, byHand } = withAddon(before, set, addon);
  const rules = run.config.AGENT_RULES || RULES;
  if (!run.config.AGENT_RULES && !set.get("AGENT_RULES")) text = withValue(text, "AGENT_RULES", rules);
  const local = settingsIn(root, "agent.config.local");
  const overridden = ["AGENT_SETUP", "AGENT_TOOLCHAINS"].filter((key) => local.has(key));

  const done = [addRules(resolve(root, rules), heading, addon.rules) ? [`Added rules to ${rules}.`] : []];
  if (text !== before) {
    writeFileAtomic.sync(join(root, "agent.config"), text);
    done.push([`Added to agent.config. The gates pass until ${folder}/ exists, and check it from then on.`]);
  }
  if (!isUsed) done.push(await addTicket(run, `${addon.title} in ${folder}`, ticketOf(addon)));
  return [
    done.flat().length > 0 ? done.flat() : "It is already there, and nothing was changed.",
    byHand,
    overridden.map((key) => `agent.config.local overrides ${key}, so add the same there.`),
    addon.limits ?? [],
  ].flat();
}

function addRules(path: string, heading: string, rules: string): boolean {
  const text = existsSync(path) ? readTextFile(path) : "";
  if (text.includes(heading)) return false;
  const section = `${text && "\n"}${/[^\n]$/.test(text) ? "\n" : ""}${heading}\n\n${rules}`;
  mkdirSync(dirname(path), { recursive: true });
  appendFileSync(path, text.includes("\r\n") ? section.replaceAll("\n", "\r\n") : section);
  return true;
}

async function addTicket({ repo, config, tracker }: Run, title: string, body: string): Promise<string[]> {
  // A ticket file would turn AGENT_TRACKER=auto away from GitHub, and filing an issue is the user's to do.
  if (tracker.name !== "files")
    return [`File this ticket, and label it ${config.AGENT_LABEL}:\n\n# ${title}\n\n${body}\n`];
  const { tickets, problems } = await tracker.list();
  const [layout] = findLayouts(repo.root, config);
  if (!layout || tickets.some((ticket) => ticket.title === title)) return [];
  const numbers = [...tickets, ...problems].map(({ id = "" }) => Number(/(\d{1,15})\D*$/.exec(id)?.[1] ?? 0));
  const { name, text } = layout.draft(numbers.reduce((a, b) => Math.max(a, b), 0) + 1, title, body);
  const file = join(layout.folders[0], name);
  mkdirSync(resolve(repo.root, layout.folders[0]), { recursive: true });
  writeFileSync(resolve(repo.root, file), layout.withStatus(text, "queued"), { flag: "wx" });
  return [`Queued ${file}, which make agent-run will work.`];
}

command(import.meta, async (run, { NAME = "", FOLDER }) => {
  print((await addAddon(run, loadAddon(NAME, FOLDER))).join("\n"));
});
