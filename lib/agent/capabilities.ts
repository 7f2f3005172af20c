// The MCP servers, skills and hooks that the user chose. They are read once from the host, and never from a branch.

import { readdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { Readable } from "node:stream";
import pLimit from "p-limit";
import { parse } from "yaml";
import { z } from "zod";
import type { Config } from "../config/config.ts";
import { redact } from "../config/secrets.ts";
import { Failure, messageOf } from "../failure.ts";
import { kitFile } from "../kit.ts";
import { perRun, type Run } from "../run.ts";
import type { Sandbox } from "../sandboxes/sandbox.ts";
import type { Env } from "../shell.ts";
import { normalized, readTextFile } from "../text-file.ts";

const SETTINGS = ["AGENT_MCP", "AGENT_SKILLS", "AGENT_HOOKS"] as const;
const MAX_FILES = 500;
const MAX_BYTES = 20 * 1024 * 1024;

const Server = z.strictObject({
  type: z.literal("stdio").optional(),
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}),
});
const McpFile = z.object({ mcpServers: z.record(z.string().regex(/^[\w-]+$/), Server) });

interface Capabilities {
  /** By their path in the pass's capabilities folder. */
  files: Map<string, { bytes: Buffer; runs: boolean }>;
  /** Each with the place of its folder's copy, if it came in a folder. */
  servers: Map<string, z.infer<typeof Server> & { home: string }>;
}

/** The files and folders that the settings name. */
export function capabilityPaths(root: string, config: Config, settings: readonly Setting[] = SETTINGS): string[] {
  return settings.flatMap((setting) => config[setting]).map((path) => resolve(root, path.replace(/^~(?=\/)/, homedir)));
}

type Setting = (typeof SETTINGS)[number];

export const capabilitiesOf: (run: Run) => Capabilities = perRun(({ repo, config }) => {
  const found: Capabilities = { files: new Map(), servers: new Map() };
  const readers = { AGENT_MCP: readServers, AGENT_SKILLS: readSkill, AGENT_HOOKS: readHook };
  for (const setting of SETTINGS) {
    for (const [index, path] of capabilityPaths(repo.root, config, [setting]).entries()) {
      try {
        if (!statSync(path, { throwIfNoEntry: false })) throw new Failure("it does not exist");
        readers[setting](found, path, String(index).padStart(3, "0"));
      } catch (error) {
        throw new Failure(`${setting} names ${config[setting][index]}, which cannot be used: ${messageOf(error)}`);
      }
    }
  }
  return found;
});

function readServers(found: Capabilities, path: string, place: string): void {
  const isFolder = statSync(path).isDirectory();
  const home = `mcp/${place}`;
  const file = isFolder ? join(path, "mcp.json") : path;
  const { data, error } = McpFile.safeParse(JSON.parse(normalized(readTextFile(file))));
  if (!data) throw new Failure(`${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`);
  copy(found, path, isFolder ? home : `${home}/mcp.json`);
  for (const [name, server] of Object.entries(data.mcpServers)) {
    if (found.servers.has(name)) throw new Failure(`there is already a server called ${name}`);
    found.servers.set(name, { ...server, home });
  }
}

function readSkill(found: Capabilities, path: string): void {
  const [, frontMatter = ""] = /^---\n(.*?)\n---/s.exec(normalized(readTextFile(join(path, "SKILL.md")))) ?? [];
  const { name, description } = parse(frontMatter, { prettyErrors: false }) ?? {};
  if (typeof name !== "string" || !/^[a-z\d][a-z\d-]*$/.test(name) || !description)
    throw new Failure("its SKILL.md needs front matter with a description, and a name such as my-skill");
  if (found.files.has(`skills/${name}/SKILL.md`)) throw new Failure(`there is already a skill called ${name}`);
  copy(found, path, `skills/${name}`);
}

function readHook({ files }: Capabilities, path: string, place: string): void {
  const script = statSync(path).isFile() ? normalized(readTextFile(path)) : "";
  if (!script.startsWith("#!")) throw new Failure("a hook is a script that starts with a #! line");
  files.set(`hooks/${place}-${basename(path)}`, { bytes: withoutSecrets(Buffer.from(script), path), runs: true });
  files.set("hook.cjs", { bytes: Buffer.from(kitFile("lib/sandboxes/inside/hook.cjs")), runs: true });
}

/** Hidden files stay behind, since that is where a folder keeps its .env and its .git. */
function copy(found: Capabilities, from: string, to: string): void {
  const stats = statSync(from);
  if (stats.isDirectory()) {
    for (const name of readdirSync(from)) if (!name.startsWith(".")) copy(found, join(from, name), `${to}/${name}`);
    return;
  }
  if (!stats.isFile()) throw new Failure(`${from} is not a file`);
  const size = [...found.files.values()].reduce((sum, { bytes }) => sum + bytes.length, stats.size);
  if (found.files.size >= MAX_FILES || size > MAX_BYTES)
    throw new Failure(`capabilities may have ${MAX_FILES} files and 20 MB in all; put large programs in the image`);
  found.files.set(to, { bytes: withoutSecrets(readFileSync(from), from), runs: Boolean(stats.mode & 0o100) });
}

function withoutSecrets(bytes: Buffer, path: string): Buffer {
  if (redact(bytes.toString()) !== bytes.toString()) throw new Failure(`${path} holds one of your secrets`);
  return bytes;
}

export async function installCapabilities(run: Run, sandbox: Sandbox, passFolder: string): Promise<void> {
  const { files, servers } = capabilitiesOf(run);
  const folder = `${passFolder}/capabilities`;
  const mcpServers = [...servers].map(([name, { command, args, env, home }]) => {
    const values: Env = { ...run.env, DIR: `${folder}/${home}` };
    const fill = (_key: string, value: unknown): unknown =>
      typeof value === "string" ? value.replace(/\$\{(\w+)\}/g, (typed, variable) => values[variable] ?? typed) : value;
    return [name, JSON.parse(JSON.stringify({ command, args, env }, fill))];
  });
  await sandbox.put(`${folder}/mcp.json`, JSON.stringify({ mcpServers: Object.fromEntries(mcpServers) }));
  await pLimit(8).map(files, ([path, { bytes }]) => sandbox.put(`${folder}/${path}`, Readable.from(bytes)));
  const programs = [...files].filter(([, { runs }]) => runs).map(([path]) => `${folder}/${path}`);
  if (programs.length > 0) await sandbox.sh('chmod +x "$@"', { args: programs });
}

export function capabilitiesEnv({ config }: Run, passFolder: string): Env {
  const folder = `${passFolder}/capabilities`;
  return { AGENT_CAPABILITIES: folder, AGENT_HOOK: config.AGENT_HOOKS.length > 0 ? `${folder}/hook.cjs` : "" };
}
