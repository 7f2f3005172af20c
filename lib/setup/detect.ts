// From a project's files to its settings. Nothing here reads a disk or runs a program.

import { posix } from "node:path";
import { node } from "./ecosystems/node.ts";
import { dotnet, go, ruby, rust } from "./ecosystems/others.ts";
import { python } from "./ecosystems/python.ts";
import { type Ecosystem, type Folder, type Stack, word } from "./ecosystems/stack.ts";

const ECOSYSTEMS: Ecosystem[] = [node, python, ruby, go, rust, dotnet];

/** Folders whose manifests are not the project's own. */
const ASIDE =
  /(^|\/)(\.[^/]+|node_modules|vendor|third[-_]party|examples?|samples?|templates?|(__)?fixtures(__)?|testdata|docs?)\//i;
const TESTS = /(^|\/)(tests?|spec|e2e)\//i;
/** Three folders deep at most, with a name that needs no escaping in a list of globs. */
const USABLE = /^(?!-)([\p{L}\p{M}\p{N}_. -]+(\/|$)){1,3}$/u;

export interface Found extends Stack {
  folder: string;
  /** Keeps its gates' names apart from those of other stacks. */
  label: string;
}

export interface Detected {
  stacks: Found[];
  settings: Record<string, string>;
  /** A line to paste for each stack with no tests. */
  suggestions: string[];
}

function within(project: Folder, folder: string): Folder {
  if (folder === ".") return project;
  return {
    paths: project.paths.filter((path) => path.startsWith(`${folder}/`)).map((path) => path.slice(folder.length + 1)),
    text: (path) => project.text(`${folder}/${path}`),
  };
}

function stacksOf(project: Folder, ecosystem: Ecosystem): Found[] {
  // Only .NET keeps its tests in projects of their own.
  const isOwn = (path: string): boolean => !ASIDE.test(path) && (ecosystem === dotnet || !TESTS.test(path));
  const manifests = project.paths.filter((path) => ecosystem.manifest.test(posix.basename(path)) && isOwn(path));
  const folders = [...new Set(manifests.map(posix.dirname))].filter((folder) => USABLE.test(folder));
  const roots: string[] = [];
  for (const folder of folders.sort((a, b) => Number(b === ".") - Number(a === ".") || (a < b ? -1 : 1))) {
    const outer = roots.findLast((root) => root === "." || folder.startsWith(`${root}/`));
    if (!outer || ecosystem.standsAlone(within(project, folder), within(project, outer))) roots.push(folder);
  }
  return roots.map((folder) => ({
    ...ecosystem.detect(within(project, folder)),
    folder,
    label: folder === "." ? ecosystem.name : folder,
  }));
}

export function inFolder(folder: string, command: string): string {
  return folder === "." ? command : `(cd ${word(folder)} && ${command})`;
}

export function gateKey(...parts: string[]): string {
  return ["GATE", ...parts].join("_").toUpperCase().replace(/\W+/g, "_");
}

export function detect(project: Folder): Detected {
  const stacks = ECOSYSTEMS.flatMap((ecosystem) => stacksOf(project, ecosystem));
  const gates: Record<string, string> = {};
  const suggestions: string[] = [];
  for (const [i, { folder, label, gates: own, suggestion }] of stacks.entries()) {
    const isTaken = stacks.slice(0, i).some((other) => gateKey(other.label) === gateKey(label));
    const prefix = stacks.length === 1 ? [] : isTaken ? [label, String(i + 1)] : [label];
    for (const [name, command] of Object.entries(own)) {
      if (command) gates[gateKey(...prefix, name)] = inFolder(folder, command);
    }
    if (!own.TEST) suggestions.push(`${gateKey(...prefix, "TEST")}=${inFolder(folder, suggestion)}`);
  }

  const list = (items: string[]): string => [...new Set(items)].join(" ");
  const glob = (folder: string, path: string): string => posix.join("/", folder, path).replaceAll(" ", "?");
  const locks = stacks.flatMap(({ folder, lock }) => (lock ? [{ folder, ...lock }] : []));
  const settings = {
    ...gates,
    AGENT_SETUP: stacks.map(({ folder, setup }) => inFolder(folder, setup)).join(" && "),
    // One stack whose setup reads the source is enough to make the whole of setup do so.
    AGENT_SETUP_INPUTS: stacks.every(({ inputs }) => inputs)
      ? list(stacks.flatMap(({ folder, inputs = [] }) => inputs.map((path) => glob(folder, path))))
      : "",
    AGENT_GENERATED: list(locks.map(({ folder, file }) => glob(folder, file))),
    AGENT_REGENERATE: locks.map(({ folder, regenerate }) => inFolder(folder, regenerate)).join(" && "),
    AGENT_IMAGE_FROM: stacks.find(({ image }) => image)?.image ?? "",
    AGENT_TOOLCHAINS: list(stacks.flatMap(({ toolchains }) => toolchains)),
  };
  return {
    stacks,
    settings: Object.fromEntries(Object.entries(settings).filter(([, value]) => value)),
    suggestions: stacks.length > 0 ? suggestions : ["GATE_TEST=make test"],
  };
}
