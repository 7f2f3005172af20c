// The files that could loosen a check or run on the host. docs/safety.md lists them, and a test keeps it in step.

import { relative, resolve } from "node:path";
import { adaptersInUse, companionPath } from "../agent/adapter.ts";
import { capabilityPaths } from "../agent/capabilities.ts";
import { folded, literal, matcher } from "../globs.ts";
import { KIT } from "../kit.ts";
import type { Run } from "../run.ts";
import { dockerContext } from "../sandboxes/image-parts.ts";
import { TICKET_GLOBS, ticketGlobs } from "../trackers/layouts/find.ts";
import { linkTargets } from "./links.ts";

/** Patterns are as in .gitignore, in any letter case. */
export const CONTROLS: Record<string, string[]> = {
  "CI or hooks": [
    ".github/",
    ".gitlab-ci.yml",
    ".gitlab/",
    ".circleci/",
    ".buildkite/",
    ".forgejo/",
    ".gitea/",
    ".woodpecker*",
    ".travis.yml",
    ".drone.yml",
    "azure-pipelines*",
    "bitbucket-pipelines.yml",
    "Jenkinsfile*",
    ".ci/",
    "CODEOWNERS",
    ".husky/",
    ".githooks/",
    ".pre-commit-config.y*ml",
    "{,.}lefthook*",
    ".lintstagedrc*",
    "lint-staged.config.*",
  ],
  "a Makefile or the like": ["{,GNU}Makefile", "*.mk", "{,.}justfile", "Taskfile*.y*ml", "Rakefile"],
  "agent instructions or settings": [
    "{AGENTS,CLAUDE,GEMINI}{,.local,.override}.md",
    ".claude/",
    ".codex/",
    ".gemini/",
    ".agents/",
    ".opencode/",
    "opencode.json*",
    ".mcp.json",
    ".cursor/",
    ".cursorrules",
    ".windsurf*",
    ".clinerules",
    ".junie/",
    ".aider*",
  ],
  "run by a shell, an editor or a package manager": [
    ".envrc",
    ".env",
    "{,.}mise{,.*}.toml",
    ".mise/",
    ".vscode/",
    ".idea/",
    ".zed/",
    ".devcontainer*",
    ".exrc",
    ".nvim.lua",
    ".lazy.lua",
    ".vimrc",
    ".dir-locals.el",
    ".npmrc",
    ".yarnrc*",
    "**/.yarn/{releases,plugins}/",
    ".pnpmfile.*",
    ".cargo/",
    "node_modules/",
    ".venv/",
  ],
  "a service unit": ["*.{service,timer}", "*nightcrew*.plist", "Launch{Agents,Daemons}/"],
  "git settings": [".gitmodules", ".gitattributes", ".lfsconfig", ".gitconfig"],
  "a ticket or its settings": TICKET_GLOBS,
};

/** A link in the place of one of these folders would bring in tickets, or their settings, from any other path. */
const TICKET_FOLDERS = /^(tickets|\.scratch|\.?backlog(\/(tasks|completed))?|docs\/agents)$/;

/** Held too, except inside a package that the branch itself adds. */
export const CHECK_SETTINGS: string[] = [
  "{jest,vitest,vite,playwright,cypress,ava,eslint,prettier,stylelint,oxlint}.{config,workspace}.*",
  "karma.conf.*",
  ".{eslint,prettier,stylelint,mocha,nyc,c8,oxlint,shellcheck,markdownlint}rc*",
  ".{eslint,prettier,stylelint}ignore",
  "biome.json*",
  "{ts,js}config*.json",
  "bunfig.toml",
  "turbo.json",
  "nx.json",
  "{,.}pytest.{ini,toml}",
  "tox.ini",
  "noxfile.py",
  "setup.cfg",
  "{,.}ruff.toml",
  ".flake8",
  "{,.}mypy.ini",
  "{,.}pylintrc",
  "pyrightconfig.json",
  ".coveragerc",
  ".rubocop*.yml",
  ".rspec",
  ".golangci.*",
  "{,.}{clippy,rustfmt}.toml",
  "nextest.toml",
  "phpunit.xml*",
  "phpstan*.neon*",
  "*.runsettings",
];

const KIT_PARTS = [
  "scripts",
  "lib",
  "agents",
  "docker",
  "prompts",
  "Makefile",
  "package.json",
  "package-lock.json",
  "tsconfig.json",
];

export interface Controls {
  /** What kind of control a path is, if it is one. */
  kindOf(path: string): string | undefined;
  isCheckSetting(path: string): boolean;
  /** Named by AGENT_UNPROTECTED, and no part of the kit or its settings. */
  isReleased(path: string): boolean;
  /** Files that a gate or git itself would run, should they exist. */
  programs: Set<string>;
}

export async function controlsOf(run: Run): Promise<Controls> {
  const { repo, config } = run;
  const fromRoot = (paths: string[]): string[] =>
    paths
      .filter(Boolean)
      .map((path) => relative(repo.root, resolve(repo.root, path)))
      .filter((path) => path && !path.startsWith("../"))
      .map(literal);
  const adapters = adaptersInUse(repo.root, config).flatMap((adapter) => [adapter.path, companionPath(adapter)]);
  const isKit = matcher([
    "/.nightcrew",
    "/agent.config{,.local}",
    ...fromRoot([dockerContext(repo.root, config)]),
    ...fromRoot([...(KIT === repo.root ? KIT_PARTS : [KIT]), ...adapters, config.AGENT_RULES]),
    ...fromRoot(capabilityPaths(repo.root, config)),
    // It runs in the user's checkout, and an interpreter may add the extension.
    ...fromRoot(pathsNamedIn(config.AGENT_NOTIFY)).flatMap((path) => [path, `${path}.*`]),
  ]);
  const stack = config.AGENT_COMPOSE.length > 0 ? await (await import("../stacks/stacks.ts")).stackControls(run) : [];
  const kinds = Object.entries({
    ...CONTROLS,
    "a ticket": ticketGlobs(repo.root, config),
    "it defines the stack": fromRoot([...stack, ...config.AGENT_COMPOSE_ENV]),
    "a git hook": fromRoot([repo.settings.get("core.hookspath") ?? ""]),
    "included in your git settings": fromRoot(
      [...repo.settings]
        .filter(([key]) => /^include(if\..+)?\.path$/.test(key))
        .map(([, path]) => resolve(repo.gitDir, path)),
    ),
    "listed in AGENT_PROTECTED": config.AGENT_PROTECTED,
  }).map(([kind, globs]) => ({ kind, matches: matcher(globs) }));
  kinds.push({ kind: "in the place of a ticket folder", matches: (path) => TICKET_FOLDERS.test(folded(path)) });
  const isCheckSetting = matcher(CHECK_SETTINGS);
  const linked = await linkTargets(
    repo,
    (path) => isKit(path) || isCheckSetting(path) || kinds.some(({ matches }) => matches(path)),
  );
  kinds.push({ kind: "a hook or another control links to it", matches: matcher(fromRoot(linked)) });
  const isUnprotected = matcher(config.AGENT_UNPROTECTED);
  const gitCommands = [...repo.settings]
    .filter(([key]) => /^filter\..+\.(clean|smudge|process)$/.test(key))
    .map(([, value]) => value);

  return {
    kindOf: (path) => (isKit(path) ? "the kit or its settings" : kinds.find(({ matches }) => matches(path))?.kind),
    isCheckSetting,
    isReleased: (path) => isUnprotected(path) && !isKit(path),
    programs: new Set(
      [
        ...config.gates.map(({ command }) => command),
        config.AGENT_SETUP,
        config.AGENT_REGENERATE,
        ...gitCommands,
      ].flatMap(programsIn),
    ),
  };
}

/** The scripts that a command line starts: `./check` and `sh ci/test.sh`, but not the `src` of `eslint src`. */
export function programsIn(command: string): string[] {
  const start =
    /(?:^|[;&|(\n])\s*(?:(?:\w+=\S*|env|exec|npx|uv run|in-service\s+\S+)\s+)*(?:(?:ba|z|da)?sh|source|\.|node|tsx|python3?|ruby|perl|)(?:\s+-\S+)*\s*(?<![\w.])["']?([\w./-]+)/g;
  return [...command.matchAll(start)].map(([, path = ""]) => folded(path.replace(/^\.\//, "")));
}

/** For a command that runs on the host: its programs, the folders that it enters, and every word that looks like a path. */
function pathsNamedIn(typed: string): string[] {
  const command = typed.replace(/(\$\{?PWD\}?|\$\((pwd|git rev-parse --show-toplevel)\))("?)\//g, "$3./");
  const quoted = [...command.matchAll(/"([^"]*)"|'([^']*)'/g)].map(([, double, single]) => double ?? single ?? "");
  const words = command.split(/(?<!\\)[\s;&|()<>="'`]+/).map((word) => word.replaceAll("\\", ""));
  const entered = words.filter((_, i) => words[i - 1] === "cd" || words[i - 1] === "-m");
  return [...programsIn(command), ...entered, ...[...quoted, ...words].filter((word) => /[./]/.test(word))];
}
