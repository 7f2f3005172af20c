// Which layouts a repository has. With no setting, all that it has make one queue, so that no queued ticket is passed over.

import { existsSync, lstatSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { Config } from "../../config/config.ts";
import { literal } from "../../globs.ts";
import { backlogLayout, backlogSetting } from "./backlog.ts";
import { entriesOf, isFolder, type Layout, readSettings, ticketFiles } from "./layout.ts";
import { plainLayout } from "./plain.ts";
import { skillsLayouts } from "./skills.ts";

const ROOT_CONFIG = "backlog.config.yml";

/** Where the layouts and their settings are, unless a setting moves them. */
export const TICKET_GLOBS: string[] = [
  "/tickets/*.{md,markdown}",
  "/.scratch/*/issues/*.{md,markdown}",
  "/.scratch/*/{spec,map}.md",
  "/docs/agents/triage-labels.md",
  "/{,.}backlog/{tasks,completed,drafts}/*.{md,markdown}",
  "/{,.}backlog/config.y*ml",
  `/${ROOT_CONFIG}`,
];

/** There is always one, if only to say where a first ticket goes. */
export function findLayouts(root: string, { AGENT_TICKETS, AGENT_LABEL }: Config): Layout[] {
  const exists = (path: string): boolean => existsSync(resolve(root, path));
  const fromRoot = (path: string): string => relative(root, resolve(root, path)) || ".";
  const skills = (features: string[]): Layout[] => skillsLayouts(root, features, AGENT_LABEL);
  // Links to features are not followed, or a branch could bring in tickets from a path that is not held.
  const isFeature = (folder: string): boolean =>
    lstatSync(resolve(root, folder, "issues"), { throwIfNoEntry: false })?.isDirectory() ?? false;
  const featuresIn = (folder: string): string[] =>
    entriesOf(resolve(root, folder))
      .filter((entry) => entry.isDirectory() && !entry.name.startsWith("."))
      .map(({ name }) => join(folder, name))
      .filter(isFeature);

  const moved = backlogDirectory(root);
  const usual = moved ? [fromRoot(moved)] : ["backlog", ".backlog"];
  const backlog = (folder: string): Layout[] => {
    const own = ["config.yml", "config.yaml"].map((name) => join(folder, name));
    const settings = [...(usual.includes(folder) ? [ROOT_CONFIG] : []), ...own].find(exists);
    const hasTasks = ["tasks", "completed"].some((name) => isFolder(resolve(root, folder, name)));
    const isNamed = usual.includes(folder) || /^\.?backlog$/.test(basename(folder));
    // A fresh clone has no empty folders, and a config.yml alone may be any program's.
    const isBacklog = isNamed ? hasTasks || (settings && exists(folder)) : hasTasks && settings;
    return isBacklog ? [backlogLayout(root, folder, settings ?? join(folder, "config.yml"), AGENT_LABEL)] : [];
  };

  if (!AGENT_TICKETS)
    return [...usual.flatMap(backlog), ...skills(featuresIn(".scratch")), plainLayout("tickets", AGENT_LABEL)];

  const folder = fromRoot(AGENT_TICKETS);
  const [name, parent, grandparent] = resolve(root, folder).split("/").reverse();
  const tasks = backlog(name === "tasks" ? dirname(folder) : folder);
  if (tasks.length > 0) return tasks;
  if (name === "issues" && grandparent === ".scratch") return skills([dirname(folder)]);
  if (parent === ".scratch" && isFeature(folder)) return skills([folder]);
  const features = name === ".scratch" || ticketFiles(root, folder).length === 0 ? featuresIn(folder) : [];
  return features.length > 0 ? skills(features) : [plainLayout(folder, AGENT_LABEL)];
}

function backlogDirectory(root: string): string | undefined {
  return readSettings(root, ROOT_CONFIG, (text) => backlogSetting(text, "backlog_directory"))[0];
}

/** Globs for the folders that a setting names. They cover every layout, since a new file can change which it is. */
export function ticketGlobs(root: string, { AGENT_TICKETS }: Config): string[] {
  const named = (folder: string | undefined, globs: string[]): string[] => {
    const path = relative(root, resolve(root, folder ?? ""));
    if (!folder || /^\.\.(\/|$)/.test(path)) return [];
    return globs.map((glob) => `${path && literal(path)}/${glob}`);
  };
  const backlog = ["{tasks,completed}/*.{md,markdown}", "config.y*ml"];
  return [
    ...named(AGENT_TICKETS, ["*.{md,markdown}", "{,*/}issues/*.{md,markdown}", ...backlog]),
    ...named(basename(AGENT_TICKETS) === "tasks" ? dirname(AGENT_TICKETS) : undefined, backlog),
    ...named(backlogDirectory(root), backlog),
  ];
}
