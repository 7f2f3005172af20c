// Fills in a project's agent.config. It opens no run, since there may be no commit yet, or settings that do not load.

import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { Failure } from "../failure.ts";
import { hostEnv, shell } from "../shell.ts";
import { print } from "../terminal.ts";
import { normalized, readTextFile } from "../text-file.ts";
import { configText, settingsIn, withSettings } from "./config-text.ts";
import { askForCredentials } from "./credential.ts";
import { type Detected, detect } from "./detect.ts";
import type { Folder } from "./ecosystems/stack.ts";

export async function initProject(root: string): Promise<void> {
  try {
    print(await writeConfig(root));
    await askForCredentials(root);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    print(`${error.message}\nPut that right, then run make agent-init.`);
  }
}

/** Returns what to tell the user. */
export async function writeConfig(root: string): Promise<string> {
  const path = join(root, "agent.config");
  const isNew = !existsSync(path);
  const set = settingsIn(root, "agent.config", "agent.config.local");
  const files = await filesOf(root, []);
  const tracked = detect(files);
  // A project that was started a minute ago has committed nothing yet.
  const found = tracked.stacks.length > 0 ? tracked : detect(await filesOf(root, ["--others", "--exclude-standard"]));
  const settings = unsetOf(found, set);
  const lines = Object.entries(settings).map(([key, value]) => `  ${key}=${value}`);

  const text = withSettings(configText(root), settings);
  if (isNew) writeFileAtomic.sync(path, text.replace(/^#(AGENT_\w+=|GATE_).*\n(?=\1)/gm, ""));
  else if (lines.length > 0) writeFileAtomic.sync(path, text);

  const names = found.stacks.map(({ name, folder }) => (folder === "." ? name : `${name} in ${folder}/`));
  const suggestions = hasGates(set) ? [] : found.suggestions;
  return [
    names.length > 0 ? `Found ${names.join(", ")}.` : "Found no stack that the kit knows.",
    isNew ? "Wrote agent.config." : lines.length > 0 ? "Added to agent.config:" : "agent.config is left as it was.",
    lines,
    found !== tracked && names.length > 0 ? "Commit the project's files: sandboxes see only what is committed." : [],
    suggestions.length > 0 ? "Found no tests to run. Once there are some, add to agent.config a line such as:" : [],
    suggestions.map((line) => `  ${line}`),
    set.has("AGENT_COMPOSE") ? [] : composeOffer(root, files.paths),
  ]
    .flat()
    .join("\n");
}

/** Only an offer: many a Compose file is for production, and stacks need Docker. */
function composeOffer(root: string, paths: string[]): string[] {
  const found = paths
    .filter((path) => /^([\w.-]+\/)?(docker-)?compose(\.[\w-]+)?\.ya?ml$/.test(path))
    .sort((a, b) => a.split(/[/.]/).length - b.split(/[/.]/).length);
  const [main] = found;
  if (!main) return [];
  const files = [main, ...found.filter((path) => path === main.replace(/\.ya?ml$/, ".override$&"))];
  const env = main.replace(/[^/]*$/, ".env");
  return [
    `Found ${main}. To give each ticket and gate run its own copy of those services, add to agent.config:`,
    `  AGENT_COMPOSE=${files.join(" ")}`,
    ...(existsSync(join(root, env)) && !paths.includes(env)
      ? ["and, if they need it and agents may read it:", `  AGENT_COMPOSE_ENV=${env}`]
      : []),
  ];
}

const hasGates = (set: Map<string, string>): boolean => [...set.keys()].some((key) => key.startsWith("GATE_"));

/** Some settings are right only beside another, so the user's choice of one rules out the kit's guess at the other. */
export function unsetOf({ settings }: Detected, set: Map<string, string>): Record<string, string> {
  const isWanted = (key: string): boolean => {
    if (key.startsWith("GATE_")) return !hasGates(set);
    if (key === "AGENT_SETUP_INPUTS") return !set.has("AGENT_SETUP");
    if (/GENERATE/.test(key)) return !set.has("AGENT_GENERATED") && !set.has("AGENT_REGENERATE");
    if (/TOOLCHAINS|IMAGE/.test(key))
      return !["IMAGE", "IMAGE_FROM", "DOCKERFILE"].some((own) => set.has(`AGENT_${own}`));
    return true;
  };
  return Object.fromEntries(Object.entries(settings).filter(([key]) => !set.has(key) && isWanted(key)));
}

async function filesOf(root: string, more: string[]): Promise<Folder> {
  const sh = shell({ cwd: root, env: hostEnv(/^(GIT_CONFIG_\w+|SUDO_UID)$/) });
  const listed = await sh`git -c core.fsmonitor=false ls-files -z --cached ${more}`;
  const paths = new Set(
    listed.split("\0").filter((path) => path && !/\p{Cc}/u.test(path) && existsSync(join(root, path))),
  );
  return {
    paths: [...paths],
    text(path) {
      try {
        return paths.has(path) && lstatSync(join(root, path)).isFile()
          ? normalized(readTextFile(join(root, path)))
          : "";
      } catch {
        return "";
      }
    },
  };
}
