// The parts of a manifest that decide what runs and how strictly. A new dependency touches none of them.

import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse as parseToml } from "smol-toml";
import { folded } from "../globs.ts";
import { MAX_ALIASES, OverLimit, yamlDocument } from "../yaml.ts";

const MAX_BYTES = 1024 * 1024;
const MAX_YAML_BYTES = 128 * 1024;

const tools = (names: string): string[] => names.split(" ").map((name) => `tool.${name}`);

export const MANIFEST_KEYS: Record<string, string[]> = {
  "package.json":
    "scripts config wireit jest mocha ava tap c8 nyc eslintConfig eslintIgnore prettier stylelint xo standard husky lint-staged simple-git-hooks".split(
      " ",
    ),
  "pnpm-workspace.yaml": ["scriptShell", "nodeOptions", "pnpmfile"],
  "composer.json": ["scripts"],
  "deno.json": ["tasks", "test", "lint", "fmt", "exclude", "compilerOptions"],
  "pyproject.toml": tools(
    "pytest ruff mypy pyright pylint flake8 black coverage tox poe taskipy pdm.scripts hatch.envs",
  ),
  "cargo.toml": [
    "lints",
    "workspace.lints",
    "workspace.exclude",
    "workspace.default-members",
    "lib.test",
    "lib.doctest",
    "package.autotests",
  ],
};

export const SCRIPT_KEYS: string[] = ["scripts", "tasks"];
const MEMBER_KEYS = ["workspaces", "workspaces.packages", "workspace.members", "packages"];

export function isManifest(path: string): boolean {
  return Object.hasOwn(MANIFEST_KEYS, folded(basename(path)));
}

/** The keys that differ. A manifest that is not there has none of them. */
export function changedKeys(path: string, before: string | undefined, after: string | undefined): string[] {
  const name = folded(basename(path));
  const read = (text?: string): unknown => (text === undefined ? {} : parse(name, text));
  const at = (value: unknown, key: string): unknown =>
    key.split(".").reduce((part, step) => (part as Record<string, unknown> | undefined)?.[step], value);
  try {
    const [old, now] = [read(before), read(after)];
    // A package that leaves the workspace takes its tests with it. One that joins is ordinary work.
    const members = (manifest: unknown, key: string): unknown[] =>
      [at(manifest, key) ?? []].flat().filter((item) => typeof item === "string");
    const shrunk = MEMBER_KEYS.filter((key) => {
      const [was, is] = [new Set(members(old, key)), new Set(members(now, key))];
      return (
        [...was].some((member) => !is.has(member)) ||
        [...is].some((member) => String(member).startsWith("!") && !was.has(member))
      );
    });
    return [...(MANIFEST_KEYS[name] ?? []).filter((key) => !isDeepStrictEqual(at(old, key), at(now, key))), ...shrunk];
  } catch (error) {
    return [`text, which ${error instanceof OverLimit ? error.message : "cannot be parsed"}`];
  }
}

function parse(name: string, text: string): unknown {
  const bytes = Buffer.byteLength(text);
  if (name.endsWith(".yaml")) {
    if (bytes > MAX_YAML_BYTES) throw new OverLimit("is larger than the limit of 128 KB");
    const document = yamlDocument(text.trim());
    if (document.errors[0]) throw document.errors[0];
    return document.toJS({ maxAliasCount: MAX_ALIASES });
  }
  if (bytes > MAX_BYTES) throw new OverLimit("is larger than the limit of 1 MB");
  return name.endsWith(".json") ? JSON.parse(text.trim()) : parseToml(text.trim());
}

/** A conftest.py is mostly fixtures. Its hooks can skip any test. In one too large to search, any line may be a hook. */
export function pytestHooks(text: string): string {
  if (Buffer.byteLength(text) > MAX_BYTES) return text;
  const code = text.replace(/^[ \t]*#.*\n/gm, "");
  return (code.match(/^(?:def pytest_|collect_ignore|pytest_plugins).*(?:\n(?:[ \t)\]].*)?$)*/gm) ?? [])
    .map((block) => block.trim())
    .join("\n");
}
