// npm, pnpm, Yarn and Bun.

import { type Ecosystem, type Folder, firstOf, matching, parsed, pinned, type Stack, versionOf } from "./stack.ts";

interface Manifest {
  packageManager: string;
  scripts: Record<string, string>;
  workspaces: unknown;
  bin: unknown;
}

interface Manager {
  locks: string[];
  frozen: string;
  /** For a project that commits no lockfile. */
  loose: string;
  regenerate: string;
  exec: string;
  /** Runs a script in each workspace that has it. */
  each(script: string): string;
}

const MANAGERS = {
  pnpm: {
    locks: ["pnpm-lock.yaml"],
    frozen: "pnpm install --frozen-lockfile",
    loose: "pnpm install --no-frozen-lockfile",
    regenerate: "pnpm install --lockfile-only --no-frozen-lockfile",
    exec: "pnpm exec",
    each: (script) => `pnpm -r --if-present run ${script}`,
  },
  bun: {
    locks: ["bun.lock", "bun.lockb"],
    frozen: "bun install --frozen-lockfile",
    loose: "bun install --no-save",
    regenerate: "bun install --lockfile-only",
    exec: "bun run",
    each: (script) => `bun run --filter '*' ${script}`,
  },
  yarn: {
    locks: ["yarn.lock"],
    frozen: "yarn install --frozen-lockfile",
    loose: "yarn install --no-lockfile",
    regenerate: "yarn install --ignore-scripts",
    exec: "yarn run",
    // `yarn workspaces run` fails at a workspace that lacks the script.
    each: (script) => `npm run ${script} --workspaces --if-present`,
  },
  berry: {
    locks: ["yarn.lock"],
    frozen: "yarn install --immutable",
    loose: "yarn install --no-immutable",
    regenerate: "yarn install --no-immutable --mode=update-lockfile",
    exec: "yarn run",
    each: (script) => `yarn workspaces foreach --all --topological-dev --exclude . run ${script}`,
  },
  npm: {
    locks: ["npm-shrinkwrap.json", "package-lock.json"],
    frozen: "npm ci",
    loose: "npm install --no-package-lock",
    regenerate: "npm install --package-lock-only --ignore-scripts",
    exec: "npx",
    each: (script) => `npm run ${script} --workspaces --if-present`,
  },
} satisfies Record<string, Manager>;

/** Each gate, and the scripts that could serve as it, best first. */
const SCRIPTS: Record<string, string[]> = {
  LINT: ["lint"],
  BUILD: ["build"],
  TYPES: ["typecheck", "type-check", "check-types"],
  TEST: ["test", "test:ci", "test:run", "test:unit"],
};

const PLACEHOLDER = /^\s*$|no test specified|^(echo [^;&|]*|true|exit \d)$/i;
// Sandboxes set CI=true, with which plain vitest and react-scripts run once.
const WATCH_FLAG =
  / --watch(All)?(=true)?(?= |$)|(?<=\b(?:vitest|mocha|ava|tsc)\b[^;&|]*) -w(?= |$)|(?<=\bvitest) (watch|dev)\b/;
const NEVER_ENDS = /\b(nodemon|cypress open|tsx watch)\b|\bng test(?!.*(--watch[= ]false|--no-watch))/;
const LIFECYCLE = /^((pre|post)?(install|prepare)|prepublish|dependencies|pnpm:devPreinstall)$/;
// Prisma's own install script reads the project's schema.
const LOCAL_PACKAGE = /"(file:|link:|portal:|patch:|exec:|@prisma\/client")|inject|patchedDependencies/;

const manifestAt = (folder: Folder, path: string): Partial<Manifest> => parsed<Manifest>(JSON.parse, folder.text(path));
const scriptOf = ({ scripts }: Partial<Manifest>, name: string): string => String(scripts?.[name] ?? "");
const runsOnce = (script: string): boolean => ![PLACEHOLDER, WATCH_FLAG, NEVER_ENDS].some((bad) => bad.test(script));

function isWorkspace(folder: Folder): boolean {
  return (
    Boolean(manifestAt(folder, "package.json").workspaces) || /^packages:/m.test(folder.text("pnpm-workspace.yaml"))
  );
}

function managerOf(folder: Folder): keyof typeof MANAGERS {
  const [, named, major] =
    /^(npm|pnpm|yarn|bun)@(\d+)/.exec(manifestAt(folder, "package.json").packageManager ?? "") ?? [];
  const locked = Object.entries(MANAGERS).find(([, { locks }]) => firstOf(folder, ...locks))?.[0];
  const name = named ?? locked ?? (firstOf(folder, "pnpm-workspace.yaml") ? "pnpm" : "npm");
  const isBerry = major
    ? major !== "1"
    : firstOf(folder, ".yarnrc.yml") || /^__metadata:/m.test(folder.text("yarn.lock"));
  return (name === "yarn" && isBerry ? "berry" : name) as keyof typeof MANAGERS;
}

/** The version that package.json names, or else one that can read the lockfile. */
function managerVersion(folder: Folder, kind: string): string | undefined {
  const named = /^\w+@(\d+(?:\.\d+)*)/.exec(manifestAt(folder, "package.json").packageManager ?? "")?.[1];
  const format = /^lockfileVersion: '?(\d+)/.exec(folder.text("pnpm-lock.yaml"))?.[1] ?? "";
  return named ?? { berry: "4", pnpm: { 5: "7", 6: "8" }[format] }[kind];
}

/** A test runner's own command line, less the flag that makes it watch. */
function withoutWatching(script: string, exec: string): string | undefined {
  const once = script.replace(new RegExp(WATCH_FLAG, "g"), "").replace(/^vitest(?! run)/, "vitest run");
  if (!/^(node|jest|vitest|mocha|ava)( [\w ./=:*-]*)?$/.test(once)) return undefined;
  return once.startsWith("node") ? once : `${exec} ${once}`;
}

function readsSource(folder: Folder, members: string[]): boolean {
  const files = ["package.json", ...members];
  const installs = (path: string): boolean => {
    const manifest = manifestAt(folder, path);
    const ranges = Object.entries(manifest).flatMap(([key, value]) =>
      /dependencies$/i.test(key) ? Object.values(Object(value)) : [],
    );
    return (
      Object.keys(manifest.scripts ?? {}).some((name) => LIFECYCLE.test(name)) ||
      ranges.some((range) => /^\.{0,2}\//.test(String(range))) ||
      // A workspace's program is linked only if its file is there.
      (members.includes(path) && Boolean(manifest.bin))
    );
  };
  return (
    files.some(installs) ||
    [...files, "pnpm-workspace.yaml", ".npmrc"].some((path) => LOCAL_PACKAGE.test(folder.text(path))) ||
    matching(folder, /(^|\/)(binding\.gyp|\.pnpmfile\.\w+)$|^\.yarn\/plugins\//).length > 0
  );
}

function detect(folder: Folder): Stack {
  const kind = managerOf(folder);
  const { locks, frozen, loose, regenerate, exec, each }: Manager = MANAGERS[kind];
  const tool = kind === "berry" ? "yarn" : kind;
  const lock = firstOf(folder, ...locks);
  const own = manifestAt(folder, "package.json");
  const members = isWorkspace(folder) ? matching(folder, /\/package\.json$/) : [];

  const gate = (names: string[]): string | undefined => {
    const name = names.find((name) => runsOnce(scriptOf(own, name)));
    if (name) return name === "test" && tool !== "bun" ? `${tool} test` : `${tool} run ${name}`;
    const shared = names.find((name) => {
      const scripts = members.map((path) => scriptOf(manifestAt(folder, path), name)).filter(Boolean);
      return scripts.length > 0 && scripts.every(runsOnce);
    });
    return shared && each(shared);
  };
  const gates = Object.fromEntries(Object.entries(SCRIPTS).map(([name, scripts]) => [name, gate(scripts)]));
  gates.TEST ??= withoutWatching(scriptOf(own, "test"), exec);
  if (tool === "bun" && matching(folder, /[._](test|spec)\.[jt]sx?$/).length > 0) gates.TEST ??= "bun test";

  // The kit's relay needs Node 20 in the image.
  const major = Number.parseInt(versionOf(folder, "nodejs", ".nvmrc", ".node-version") ?? "", 10);
  return {
    name: tool,
    toolchains: tool === "npm" ? [] : [pinned(tool, managerVersion(folder, kind))],
    image: major >= 20 ? `docker.io/library/node:${major}-bookworm` : undefined,
    setup: lock ? frozen : loose,
    inputs: readsSource(folder, members)
      ? undefined
      : ["package.json", lock ?? [], tool === "yarn" ? ".yarn/" : [], tool === "bun" ? "bunfig.toml" : []].flat(),
    gates,
    lock: lock ? { file: lock, regenerate } : undefined,
    suggestion: `${tool} test`,
  };
}

export const node: Ecosystem = {
  name: "node",
  manifest: /^package\.json$/,
  standsAlone: (folder, outer) =>
    !isWorkspace(outer) || Object.values(MANAGERS).some(({ locks }) => firstOf(folder, ...locks)),
  detect,
};
