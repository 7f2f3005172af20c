// A running sandbox: commands, files and commits go in and out over the relay, and nothing is mounted.

import { posix } from "node:path";
import { type Duplex, type Readable, Writable } from "node:stream";
import { Failure, lastLine } from "../failure.ts";
import type { Gateway } from "../gateway/gateway.ts";
import type { ToolSettings } from "../gateway/tools.ts";
import { kitFile } from "../kit.ts";
import { SELF } from "../lock.ts";
import { inLines } from "../log.ts";
import type { Env } from "../shell.ts";
import type { Backend, Launch } from "./backend.ts";
import { type Connection, openConnection } from "./connection.ts";
import { inBackground, removeSoon } from "./removal.ts";

export class TimedOut extends Failure {}

export interface Command {
  args?: string[];
  env?: Env;
  stdin?: string | Readable;
  seconds?: number;
  signal?: AbortSignal;
}

export interface Streamed extends Command {
  /** The longest silence allowed. */
  idleSeconds?: number;
  stdout(lines: string): void;
  /** Without this, stderr is part of stdout. */
  stderr?(lines: string): void;
}

const MAX_ANSWER_BYTES = 1024 * 1024;
let serial = 0;

export function newName(): string {
  return `${SELF}-${serial++}`;
}

/** The process that made a sandbox, from its name. */
export function ownerOf(name: string): string {
  return name.replace(/-\d+$/, "");
}

/** One of the kit's own scripts for the inside of a sandbox. */
export function inside(name: string): string {
  return kitFile(`lib/sandboxes/inside/${name}.sh`);
}

export class Sandbox implements AsyncDisposable {
  readonly root: string;
  /** Set while it holds work that the host has not taken. It then outlives this process, for the next one to recover. */
  precious = false;
  /** The hosts on its stack's network, which it reaches without the gateway. */
  neighbours: string[] = [];
  private readonly mirrors: Parameters<Connection["mirror"]>[] = [];

  private constructor(
    readonly backend: Backend,
    readonly name: string,
    readonly gateway: Gateway,
    private readonly tools: ToolSettings,
    private connection: Connection,
  ) {
    this.root = backend.root(name);
  }

  static async start(backend: Backend, gateway: Gateway, layer?: string): Promise<Sandbox> {
    const name = newName();
    try {
      return await Sandbox.enter(backend, name, gateway, await backend.start(name, layer));
    } catch (error) {
      await backend.remove([name]);
      throw error;
    }
  }

  static async enter(backend: Backend, name: string, gateway: Gateway, launch: Launch): Promise<Sandbox> {
    const tools = await gateway.toolSettings(`${backend.root(name)}/network`);
    const connection = await openConnection(launch, (socket) => gateway.serve(socket));
    const sandbox = new Sandbox(backend, name, gateway, tools, connection);
    try {
      await Promise.all(Object.entries(tools.files).map(([path, text]) => sandbox.put(path, text)));
    } catch (error) {
      await connection.close();
      throw error;
    }
    return sandbox;
  }

  get isOpen(): boolean {
    return this.connection.isOpen();
  }

  /** The gateway's address, as the sandbox sees it. */
  get gatewayUrl(): string {
    return `http://127.0.0.1:${this.connection.port}`;
  }

  /** Runs a project's command or an agent, and returns its exit code. Output is streamed, and never kept whole. */
  async run(command: string, { idleSeconds, stdout, stderr, ...options }: Streamed): Promise<number> {
    const silence = new AbortController();
    const idle = idleSeconds
      ? setTimeout(() => silence.abort(new TimedOut(`silent for ${idleSeconds} s`)), idleSeconds * 1000)
      : undefined;
    const sink = (consume: (lines: string) => void): Writable => inLines(consume, () => idle?.refresh());
    // Node hands out sockets, on which /dev/stdout cannot be opened. `cat` puts real pipes in between.
    const script = `exec > >(cat) ${stderr ? "2> >(cat >&2)" : "2>&1"} </dev/null; exec bash -c "$@"`;
    const args = [command, "bash", ...(options.args ?? [])];
    try {
      return await this.exec(script, { ...options, args }, sink(stdout), sink(stderr ?? stdout), silence);
    } finally {
      clearTimeout(idle);
    }
  }

  dial(host: string, port: number): Duplex {
    return this.connection.dial(host, port);
  }

  async mirror(from: number, host: string, port: number): Promise<void> {
    this.mirrors.push([from, host, port]);
    await this.connection.mirror(from, host, port);
  }

  /** Leads tools to the gateway. `host` is this sandbox's name, as those tools know it. */
  proxyEnv(host: string = "127.0.0.1"): Env {
    const url = `http://${host}:${this.connection.port}`;
    const tools = this.tools.env(url);
    const direct = [tools.NO_PROXY ?? "localhost,127.0.0.1,::1", ...this.neighbours].join(",");
    const proxies = inBothCases({ HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: direct });
    return { ...tools, ...proxies, YARN_HTTP_PROXY: url, YARN_HTTPS_PROXY: url };
  }

  /** Runs one of the kit's own scripts, and returns what it printed. */
  async sh(script: string, options: Command = {}): Promise<string> {
    const chunks: Buffer[] = [];
    let bytes = 0;
    const collect = new Writable({
      write(chunk: Buffer, _encoding, done): void {
        bytes += chunk.length;
        chunks.push(chunk);
        done(bytes > MAX_ANSWER_BYTES ? new Failure("a command in the sandbox printed more than 1 MB") : undefined);
      },
    });
    await this.must(script, options, collect);
    return Buffer.concat(chunks).toString();
  }

  /** A relative path starts in the workspace. */
  put(path: string, content: string | Readable, mode: number = 0o666): Promise<void> {
    return this.connection.put(posix.resolve(this.root, "workspace", path), content, mode);
  }

  /** The start of a file, or nothing if there is no such plain file. */
  read(path: string, maxBytes: number): Promise<string> {
    return this.sh('[ ! -f "$1" ] || [ ! -r "$1" ] || exec head -c "$2" "$1"', { args: [path, String(maxBytes)] });
  }

  /** Ends every process in the sandbox and enters it again. Its files stay. */
  async restart(): Promise<void> {
    await this.connection.close();
    this.connection = await openConnection(await this.backend.reopen(this.name), (socket) =>
      this.gateway.serve(socket),
    );
    for (const mirror of this.mirrors) await this.connection.mirror(...mirror);
  }

  async freeze(layer: string): Promise<void> {
    await this.connection.close();
    await this.backend.freeze?.(this.name, layer);
  }

  async remove(): Promise<void> {
    await this.connection.close();
    if (!this.precious) await this.backend.remove([this.name]);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    inBackground(this.connection.close().then(() => void (this.precious || removeSoon(this.backend, this.name))));
  }

  /** Streams what a script prints, and throws if it fails. */
  async must(script: string, options: Command, stdout: Writable): Promise<void> {
    let complaint = "";
    const stderr = inLines((lines) => {
      complaint = lastLine(lines) || complaint;
    });
    const code = await this.exec(script, options, stdout, stderr);
    if (code !== 0) throw new Failure(complaint || `a command in the sandbox exited with ${code}`);
  }

  /** Runs a bash script with its streams as they are, and returns its exit code. */
  async exec(
    script: string,
    options: Command,
    stdout: Writable,
    stderr: Writable,
    stop = new AbortController(),
  ): Promise<number> {
    const { args = [], stdin = "", seconds = 900, signal } = options;
    signal?.throwIfAborted();
    const cancel = (): void => stop.abort(signal?.reason);
    signal?.addEventListener("abort", cancel);
    const deadline = setTimeout(() => stop.abort(new TimedOut(`timed out after ${seconds} s`)), seconds * 1000);
    try {
      return await this.connection.run({
        script,
        args,
        // The proxy comes last, so that AGENT_ENV cannot bring in the host's, with its password.
        env: {
          ...this.env(),
          ...options.env,
          ...inBothCases({ HTTP_PROXY: this.gatewayUrl, HTTPS_PROXY: this.gatewayUrl }),
          YARN_HTTP_PROXY: this.gatewayUrl,
          YARN_HTTPS_PROXY: this.gatewayUrl,
        },
        stdin,
        stdout,
        stderr,
        signal: stop.signal,
      });
    } finally {
      clearTimeout(deadline);
      signal?.removeEventListener("abort", cancel);
    }
  }

  private env(): Env {
    return {
      ...this.proxyEnv(),
      ...(this.neighbours.length > 0 && { NIGHTCREW_GATEWAY: this.gatewayUrl }),
      HOME: `${this.root}/home`,
      NIGHTCREW_ROOT: this.root,
      USER: "agent",
      LANG: "C.UTF-8",
      CI: "true",
      SHLVL: "1",
      GIT_TERMINAL_PROMPT: "0",
      GIT_EDITOR: "true",
      // With no sandbox, git must never climb out of a broken workspace into a repository of the user's.
      GIT_CEILING_DIRECTORIES: this.root,
    };
  }
}

function inBothCases(env: Env): Env {
  return { ...env, ...Object.fromEntries(Object.entries(env).map(([name, value]) => [name.toLowerCase(), value])) };
}
