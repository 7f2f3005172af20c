// What is known of one folder of a project, and what is concluded from it.

/** Paths are from the folder itself. A file that is missing or unreadable has no text. */
export interface Folder {
  paths: string[];
  text(path: string): string;
}

/** Commands run in the stack's folder, and paths are from there. */
export interface Stack {
  name: string;
  toolchains: string[];
  setup: string;
  /** Absent where setup could depend on the source. */
  inputs?: string[];
  /** By name, in the order in which they run. */
  gates: Record<string, string | false | undefined>;
  lock?: { file: string; regenerate: string };
  /** The test command to suggest, where no gate is named TEST. */
  suggestion: string;
  /** For AGENT_IMAGE_FROM. */
  image?: string;
}

export interface Ecosystem {
  name: string;
  manifest: RegExp;
  /** Whether a folder is a project of its own, although it lies inside another of its kind. */
  standsAlone(folder: Folder, outer: Folder): boolean;
  detect(folder: Folder): Stack;
}

export function firstOf({ paths }: Folder, ...names: string[]): string | undefined {
  return names.find((name) => paths.includes(name));
}

export function matching({ paths }: Folder, pattern: RegExp): string[] {
  return paths.filter((path) => pattern.test(path));
}

/** The version in a file such as .ruby-version, or else in .tool-versions. */
export function versionOf(folder: Folder, tool: string, ...files: string[]): string | undefined {
  const listed = new RegExp(`^${tool} +(.*)`, "m").exec(folder.text(".tool-versions"))?.[1] ?? "";
  const version = new RegExp(`^(?:v|${tool}-)?(\\d+(?:\\.\\d+)*)\\s*$`, "m");
  return version.exec([...files.map(folder.text), listed].join("\n"))?.[1];
}

export function pinned(toolchain: string, version: string | undefined): string {
  return version ? `${toolchain}@${version}` : toolchain;
}

/** A manifest that cannot be parsed says nothing. Setup will report it in its own tool's words. */
export function parsed<T>(parse: (text: string) => unknown, text: string): Partial<T> {
  try {
    return Object(parse(text));
  } catch {
    return {};
  }
}

/** One word for the shell. */
export function word(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
