// An add-on is a recipe in templates/addons/. This reads one, and works out its settings, its rules and its first ticket.

import { join } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { didYouMean } from "../config/spelling.ts";
import { Failure, messageOf } from "../failure.ts";
import { KIT, kitFile } from "../kit.ts";
import { entriesOf } from "../trackers/layouts/layout.ts";
import { withExtended, withSettings } from "./config-text.ts";
import { gateKey, inFolder } from "./detect.ts";

const RECIPES = "templates/addons";

const RECIPE = z.strictObject({
  summary: z.string(),
  folder: z.string(),
  toolchains: z.array(z.string()).default([]),
  /** It may depend on manifests alone, since the project may have set AGENT_SETUP_INPUTS. */
  setup: z.string().optional(),
  gates: z.record(z.string(), z.string()),
  limits: z.string().optional(),
  rules: z.string(),
  title: z.string(),
  scaffold: z.string(),
  finish: z.string(),
});

export type Addon = z.infer<typeof RECIPE>;

export function addonNames(): string[] {
  return entriesOf(join(KIT, RECIPES)).flatMap(({ name }) => /^(.*)\.yml$/.exec(name)?.[1] ?? []);
}

export function loadAddon(typed: string, chosenFolder?: string): Addon {
  const [name, names] = [typed.trim().toLowerCase(), addonNames()];
  if (names.length === 0) throw new Failure(`there are no add-ons, since ${join(KIT, RECIPES)} has no recipes`);
  if (!names.includes(name))
    throw new Failure(`there is no add-on ${typed}${didYouMean(name, names)}; NAME= takes ${names.join(", ")}`);
  const file = `${RECIPES}/${name}.yml`;
  const read = (text: string): Addon => {
    try {
      return RECIPE.parse(parse(text));
    } catch (error) {
      throw new Failure(`${file}: ${error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error)}`);
    }
  };
  const folder = chosenFolder?.replace(/^\.\/|\/$/g, "") ?? read(kitFile(file)).folder;
  if (!/^[a-z\d][\w-]*(\/[a-z\d][\w-]*)*$/i.test(folder))
    throw new Failure(`FOLDER must be a new folder in the repository, such as apps/web, and not "${folder}"`);
  return { ...read(kitFile(file).replaceAll("{{folder}}", folder)), folder };
}

/** Passes until the folder first exists. History counts too, so that deleting the folder cannot switch a gate off. */
function onceScaffolded(folder: string, command: string): string {
  return `if [ -e ${folder} ] || [ -n "$(git rev-list -1 HEAD -- ${folder})" ]; then ${inFolder(folder, command)}; fi`;
}

export function gatesOf({ folder, gates }: Addon): Record<string, string> {
  return Object.fromEntries(
    Object.entries(gates).map(([name, command]) => [gateKey(folder, name), onceScaffolded(folder, command)]),
  );
}

/** `set` is what `text` sets. What cannot safely be added to a line of the user's is left for them, in `byHand`. */
export function withAddon(text: string, set: Map<string, string>, addon: Addon): { text: string; byHand: string[] } {
  const byHand: string[] = [];
  const extend = (key: string, joint: string, more: string): void => {
    const value = set.get(key);
    if (!more || value?.includes(more)) return;
    const extended =
      value === undefined
        ? withSettings(text, { [key]: more })
        : withExtended(text, key, value, more + (value && joint));
    if (extended) text = extended;
    else byHand.push(`Add this to the front of ${key}: ${more}${joint}`);
  };
  const listed = (set.get("AGENT_TOOLCHAINS") ?? "")
    .toLowerCase()
    .split(/[\s,]+/)
    .map((item) => item.replace(/@.*/, ""));
  extend("AGENT_TOOLCHAINS", " ", addon.toolchains.filter((name) => !listed.includes(name)).join(" "));
  // Setup is extended once, so that the user can then edit it.
  const isApplied = set.get("AGENT_SETUP")?.includes(`[ -e ${addon.folder} ]`);
  if (addon.setup && !isApplied)
    extend("AGENT_SETUP", " && ", `if [ -e ${addon.folder} ]; then ${inFolder(addon.folder, addon.setup)}; fi`);
  const gates = Object.entries(gatesOf(addon)).filter(([key]) => !set.has(key));
  return { text: withSettings(text, Object.fromEntries(gates)), byHand };
}

export function ticketOf({ folder, summary, scaffold, finish }: Addon): string {
  return `${summary}, in \`${folder}/\`. Start from the ecosystem's own generator, at the repository's root:

\`\`\`sh
${scaffold}\`\`\`

If a flag has changed, see the generator's --help. Then:

${finish}- Delete any \`.git\`, \`.github\`, \`.vscode\`, \`.claude\`, \`.gitattributes\`, \`AGENTS.md\` or \`CLAUDE.md\` that the generator wrote in \`${folder}/\`.
- Commit the lockfiles, and no dependencies or build output.

It is done when \`${folder}/\` is committed and every gate passes, with no test skipped and no check loosened.`;
}
