// Summary: Open your own agent here, with the /nightcrew skill, to plan work and hand it out
// Usage: make agent-chat
// It is the CLI of AGENT_RUNTIME, on this machine and in no sandbox, with your own login. It asks before it acts.

import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadAdapter } from "../../lib/agent/adapter.ts";
import { plainCommand, repoFolder } from "../../lib/command.ts";
import { loadConfig } from "../../lib/config/config.ts";
import { Failure } from "../../lib/failure.ts";
import { findRoot } from "../../lib/git/repo.ts";
import { KIT, kitFile } from "../../lib/kit.ts";
import { hostEnv } from "../../lib/shell.ts";

const SKILL = ".claude/skills/nightcrew";

/** The arguments that give each CLI the skill, and keep it asking. `folder` has the skill as Claude Code looks for it. */
const CLIS: Record<string, (brief: string, folder: string) => string[]> = {
  claude: (brief, folder) => ["--permission-mode", "default", "--append-system-prompt", brief, "--add-dir", folder],
  codex: (brief) => ["--ask-for-approval", "on-request", "-c", `developer_instructions=${JSON.stringify(brief)}`],
  gemini: (brief) => ["--approval-mode", "default", "--prompt-interactive", brief],
  copilot: (brief) => ["--interactive", brief],
  opencode: (brief) => ["--prompt", brief],
};

/** The agent runs make too, and must not inherit this command's arguments. */
function usersEnv(): NodeJS.ProcessEnv {
  const typed = process.env.NIGHTCREW_ARGS?.split(" ").filter((name) => /^(AGENT_|REPO$)/.test(name)) ?? [];
  const isOurs = (name: string): boolean =>
    typed.includes(name) || /^(MAKEFLAGS|MAKELEVEL|MFLAGS|NIGHTCREW_(ARGS|CWD)|COPILOT_ALLOW_ALL)$/.test(name);
  return { ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !isOurs(name))), PATH: hostEnv().PATH };
}

plainCommand(import.meta, async (args) => {
  const { root, state } = await findRoot(repoFolder(args));
  const { name, command = "", install } = loadAdapter(root, loadConfig(root, process.env).AGENT_RUNTIME);
  const argsFor = CLIS[command];
  if (!argsFor)
    throw new Failure(`${name} has no chat; add AGENT_RUNTIME= with one of ${Object.keys(CLIS).join(", ")}`);
  if (!process.stdin.isTTY || !process.stdout.isTTY)
    throw new Failure("a chat needs a terminal; from a script, use make agent-task");

  // The project's own copy may have been edited. Nothing is written to the working folder.
  const own = join(root, SKILL, "SKILL.md");
  const skill = existsSync(own) ? readFileSync(own, "utf8") : kitFile("templates/docs/skill/SKILL.md");
  const folder = join(state, "chat");
  mkdirSync(join(folder, SKILL), { recursive: true });
  writeFileSync(join(folder, SKILL, "SKILL.md"), skill);
  const brief = `The user has opened this chat to plan work and hand it to Nightcrew. Run nothing until they ask for something.
The kit is in ${KIT}. This is its /nightcrew skill:\n\n${skill}`;

  // Ctrl-C is the agent's to answer.
  process.on("SIGINT", () => {});
  const { status, error } = spawnSync(command, argsFor(brief, folder), {
    cwd: root,
    env: usersEnv(),
    stdio: "inherit",
  });
  if (error) throw new Failure(`${command} does not start here (${error.message}); run: npm install -g ${install}`);
  return status ?? 1;
});
