// uv, Poetry and pip.

import { posix } from "node:path";
import { parse } from "smol-toml";
import {
  type Ecosystem,
  type Folder,
  firstOf,
  matching,
  parsed,
  pinned,
  type Stack,
  versionOf,
  word,
} from "./stack.ts";

interface Pyproject {
  "build-system": object;
  "dependency-groups": object;
  project: { "optional-dependencies"?: object; "requires-python"?: string };
  tool: {
    uv?: { workspace?: object; package?: boolean };
    poetry?: { "package-mode"?: boolean };
    ruff?: object;
  };
}

/** An installer's part of a stack. `python` runs the project's interpreter. */
type Installer = Pick<Stack, "name" | "setup" | "inputs" | "lock"> & { python: string };

const FOR_TESTS = /^(dev|develop|development|test|tests|testing|lint)$/;
const REQUIREMENTS = /^((dev|tests?)[-_])?requirements([-_/](base|dev|development|tests?|testing))?\.txt$/;
const LOCAL_SOURCE = /\b(path|file|workspace) *=|file:|\bdynamic *=/;
/** Debian 12 has Python 3.11. */
const IMAGE_MINOR = 11;

const forTests = (table: object | undefined): string[] =>
  Object.keys(table ?? {}).filter((name) => FOR_TESTS.test(name));
const flags = (flag: string, values: string[]): string => values.map((value) => ` ${flag} ${word(value)}`).join("");

function uv(folder: Folder, toml: Partial<Pyproject>, addPytest: boolean): Installer {
  const lock = firstOf(folder, "uv.lock");
  const { workspace, package: isPackage = Boolean(toml["build-system"]) } = toml.tool?.uv ?? {};
  const parts =
    flags("--extra", forTests(toml.project?.["optional-dependencies"])) +
    flags("--group", forTests(toml["dependency-groups"]));
  const readsSource = isPackage || workspace || LOCAL_SOURCE.test(folder.text("pyproject.toml"));
  return {
    name: "uv",
    setup: `uv sync${lock ? " --locked" : ""}${workspace ? " --all-packages" : ""}${parts}`,
    inputs: readsSource ? undefined : ["pyproject.toml", "uv.lock", "uv.toml"],
    lock: lock ? { file: lock, regenerate: "uv lock" } : undefined,
    python: `uv run${addPytest ? " --with pytest" : ""} python`,
  };
}

function poetry(folder: Folder, toml: Partial<Pyproject>, addPytest: boolean): Installer {
  const readsSource = toml.tool?.poetry?.["package-mode"] !== false || LOCAL_SOURCE.test(folder.text("pyproject.toml"));
  const extras = flags("--extras", forTests(toml.project?.["optional-dependencies"]));
  return {
    name: "poetry",
    setup: `poetry install --no-interaction${extras}${addPytest ? " && poetry run pip install pytest" : ""}`,
    inputs: readsSource ? undefined : ["pyproject.toml", "poetry.lock", "poetry.toml"],
    lock: firstOf(folder, "poetry.lock") ? { file: "poetry.lock", regenerate: "poetry lock" } : undefined,
    python: "poetry run python",
  };
}

function pip(folder: Folder, toml: Partial<Pyproject>, addPytest: boolean): Installer {
  const files = matching(folder, REQUIREMENTS);
  // An application often has a [project] table and a layout that setuptools refuses to build.
  const isPackage = Boolean(
    toml["build-system"] || firstOf(folder, "setup.py") || (toml.project && files.length === 0),
  );
  const extras = forTests(toml.project?.["optional-dependencies"]);
  const groups = forTests(toml["dependency-groups"]);
  const wanted = [
    flags("-r", files),
    isPackage ? flags("-e", [extras.length > 0 ? `.[${extras}]` : "."]) : "",
    flags("--group", groups),
    addPytest ? " pytest" : "",
  ].join("");
  // Anything but a name, a hash or one of these same files may bring in part of the checkout.
  const isLocal = (line: string): boolean =>
    /^(-(?!-hash)|[./]|[^#;@]*\/)|file:|\.(whl|zip|gz)\b/.test(line) && !files.includes(line.replace(/^-r +/, ""));
  const lines = files.flatMap((file) => folder.text(file).split("\n")).map((line) => line.replace(/#.*/, "").trim());
  const install = ".venv/bin/python -m pip install";
  return {
    name: "pip",
    setup: ["python3 -m venv .venv", groups.length > 0 && `${install} 'pip>=25.1'`, wanted && install + wanted]
      .filter(Boolean)
      .join(" && "),
    inputs:
      isPackage || groups.length > 0 || lines.some(isLocal) ? undefined : [...new Set(["requirements.txt", ...files])],
    python: ".venv/bin/python",
  };
}

/** Arguments for Python. unittest passes when it finds nothing, so it is chosen only where it will find every test. */
function testRunner(folder: Folder, hasPytest: boolean): string | undefined {
  const tests = matching(folder, /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/);
  const [first] = tests;
  if (!first) return undefined;
  if (hasPytest || matching(folder, /(^|\/)(conftest\.py|pytest\.ini)$/).length > 0) return "-m pytest";
  if (firstOf(folder, "manage.py")) return "manage.py test";
  const start = posix.dirname(first);
  const isFound = (path: string): boolean =>
    posix.dirname(path) === start && posix.basename(path).startsWith("test") && /TestCase\b/.test(folder.text(path));
  if (!tests.every(isFound)) return "-m pytest";
  return `-m unittest discover -s ${word(start)}${firstOf(folder, `${start}/__init__.py`) ? " -t ." : ""}`;
}

function detect(folder: Folder): Stack {
  const toml = parsed<Pyproject>(parse, folder.text("pyproject.toml"));
  const isUv = firstOf(folder, "uv.lock") || (toml.tool?.uv && !firstOf(folder, "poetry.lock"));
  const installer = isUv ? uv : firstOf(folder, "poetry.lock") || toml.tool?.poetry ? poetry : pip;

  const installed = installer === pip ? matching(folder, REQUIREMENTS) : [];
  const declared = ["pyproject.toml", ...installed].map(folder.text).join("\n");
  const declares = (name: string): boolean => new RegExp(`(^|["'])${name}(?![.\\w])`, "im").test(declared);
  const runner = testRunner(folder, /\bpytest\b/.test(declared));
  const { python, ...stack } = installer(folder, toml, runner === "-m pytest" && !declares("pytest"));

  const least = /^(?:>=|~=|==) *3\.(\d+)/.exec(String(toml.project?.["requires-python"]))?.[1];
  const version =
    versionOf(folder, "python", ".python-version") ?? (Number(least) > IMAGE_MINOR ? `3.${least}` : undefined);
  const usesRuff = declares("ruff") && Boolean(toml.tool?.ruff || firstOf(folder, "ruff.toml", ".ruff.toml"));
  return {
    ...stack,
    toolchains: [pinned("python", version), ...(installer === pip ? [] : [stack.name])],
    gates: { LINT: usesRuff && `${python} -m ruff check .`, TEST: runner && `${python} ${runner}` },
    suggestion: `${python} -m pytest`,
  };
}

export const python: Ecosystem = {
  name: "python",
  manifest: /^(pyproject\.toml|setup\.py|requirements([-_](dev|test))?\.txt|manage\.py)$/,
  standsAlone: (folder) => Boolean(firstOf(folder, "uv.lock", "poetry.lock")),
  detect,
};
