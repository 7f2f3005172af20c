// The host's end of the relay (relay.cjs). Commands and the gateway's traffic share one process's stdin and stdout.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { type ClientHttp2Session, type ClientHttp2Stream, connect, type IncomingHttpHeaders } from "node:http2";
import type { Socket } from "node:net";
import { unescape as decoded } from "node:querystring";
import { Duplex, PassThrough, Readable, type Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import pLimit from "p-limit";
import { Failure, lastLine, Outage } from "../failure.ts";
import { type Env, killGroup } from "../shell.ts";
import type { Launch } from "./backend.ts";

export interface Job {
  script: string;
  args: string[];
  env: Env;
  stdin: string | Readable;
  stdout: Writable;
  stderr: Writable;
  signal: AbortSignal;
}

export interface Connection {
  /** The loopback port, inside the sandbox, that leads to the gateway. */
  port: number;
  isOpen(): boolean;
  /** Resolves to the exit code. */
  run(job: Job): Promise<number>;
  put(path: string, content: string | Readable, mode: number): Promise<void>;
  /** A connection made from inside the sandbox. It closes at once if nothing listens there. */
  dial(host: string, port: number): Duplex;
  /** Makes a loopback port inside the sandbox lead to another host's. */
  mirror(from: number, host: string, port: number): Promise<void>;
  close(): Promise<void>;
}

/** The sandbox died, or its engine did. */
export class SandboxLost extends Outage {}

const START_SECONDS = 120;
const PUT_SECONDS = 900;
const MAX_CONNECTIONS = 256;
const ignore = (): void => {};

/** By default, sshd begins to refuse logins when ten are under way, and a start makes several. */
const fewAtOnce = pLimit(3);
const PING_MS = 10_000;
const MAX_SILENT_PINGS = 12;

export function openConnection(launch: Launch, serve: (socket: Duplex) => void): Promise<Connection> {
  return launch.isRemote ? fewAtOnce(() => start(launch, serve)) : start(launch, serve);
}

/** A network that loses every packet closes nothing. Pings are counted and not timed, since a laptop may sleep. */
function endWhenSilent(session: ClientHttp2Session, bytesRead: () => number): void {
  let [heard, unanswered] = [0, 0];
  const timer = setInterval(() => {
    if (bytesRead() > heard) [heard, unanswered] = [bytesRead(), 0];
    if (++unanswered > MAX_SILENT_PINGS) session.destroy();
    else if (unanswered === 1 && !session.destroyed) session.ping(ignore);
  }, PING_MS).unref();
  session.once("close", () => clearInterval(timer));
}

async function start(
  { argv: [program = "", ...args], env, isRemote }: Launch,
  serve: (socket: Duplex) => void,
): Promise<Connection> {
  const child = spawn(program, args, { env, cwd: "/", detached: true });
  let complaint = "";
  child.stderr.on("data", (chunk: Buffer) => {
    complaint = (complaint + chunk).slice(-2000);
  });
  child.on("error", () => {
    complaint = `${program} is not installed`;
  });
  const exited = new Promise((resolve) => child.on("close", resolve));
  // Node's HTTP/2 reads nothing while a write waits, and nor does Podman's conmon, so each would wait for the other.
  // With a buffer larger than the other end's window, a write never waits.
  const outgoing = new PassThrough({ writableHighWaterMark: 2 ** 24 });
  outgoing.pipe(child.stdin.on("error", ignore));
  const session = connect("http://sandbox", {
    createConnection: () => Duplex.from({ readable: child.stdout, writable: outgoing }).on("error", ignore),
    maxSessionMemory: 64,
    settings: { initialWindowSize: 2 ** 18, enablePush: false },
  }).on("error", ignore);
  session.once("connect", () => session.setLocalWindowSize(2 ** 22));
  child.on("close", () => session.destroy());
  const isOpen = (): boolean => !session.destroyed && !session.closed;
  const request = (path: string, headers: Env = {}): ClientHttp2Stream => {
    const stream = session.request({ ":method": "POST", ":path": path, ...headers }).on("error", ignore);
    // Node 20 sends freed memory for a batch of writes that ends in an empty one, as an HTTP reply can.
    return Object.assign(stream, { _writev: undefined });
  };

  async function close(): Promise<void> {
    child.stdin.destroy();
    session.destroy();
    const deadline = setTimeout(() => {
      killGroup(child.pid);
      child.stdout.destroy();
      child.stderr.destroy();
    }, 3000);
    await exited;
    clearTimeout(deadline);
  }

  // One /accept is always waiting, until the sandbox has its fill of connections.
  let open = 0;
  function accept(): void {
    if (!isOpen()) return;
    const stream = request("/accept").once("response", () => {
      if (++open < MAX_CONNECTIONS) accept();
      stream.once("close", () => open-- === MAX_CONNECTIONS && accept());
      serve(stream);
    });
  }

  async function run({ script, args, env, stdin, stdout, stderr, signal }: Job): Promise<number> {
    if (!isOpen()) throw new SandboxLost("the sandbox has stopped");
    const errors = request("/job").end(JSON.stringify({ script, args, env }));
    const stream = request("/run", { job: String(errors.id) });
    let code: number | undefined;
    stream.on("trailers", (trailers) => {
      code = Number(trailers.code);
    });
    const input = typeof stdin === "string" ? Readable.from([stdin]) : stdin;
    input.pipe(stream);
    try {
      await Promise.all([pipeline(stream, stdout, { signal }), pipeline(errors, stderr, { signal })]);
    } catch (error) {
      if (signal.aborted) throw signal.reason;
      if (error instanceof Failure) throw error;
    } finally {
      for (const part of [input, stream, errors]) part.destroy();
    }
    if (code === undefined)
      throw new SandboxLost("the sandbox stopped in the middle of a command; it may have run out of memory");
    return code;
  }

  async function put(path: string, content: string | Readable, mode: number): Promise<void> {
    if (!isOpen()) throw new SandboxLost("the sandbox has stopped");
    const stream = request("/put", { file: encodeURIComponent(path), mode: String(mode) }).resume();
    stream.setTimeout(PUT_SECONDS * 1000, () => stream.destroy());
    const answered = new Promise<IncomingHttpHeaders | undefined>((resolve) =>
      stream.on("response", resolve).on("close", () => resolve(undefined)),
    );
    if (typeof content === "string") stream.end(content);
    else pipeline(content, stream).catch(ignore);
    const headers = await answered;
    if (!headers) throw new SandboxLost("the sandbox stopped while it was being given a file");
    if (headers.reason) throw new Failure(decoded(String(headers.reason)));
  }

  try {
    const hello = once(request("/hello").end().resume(), "response", {
      signal: AbortSignal.timeout(START_SECONDS * 1000),
    });
    const [headers] = await Promise.race([hello, exited.then(() => Promise.reject(new Error()))]);
    accept();
    if (isRemote) endWhenSilent(session, () => (child.stdout as Socket).bytesRead);
    const dial = (host: string, port: number): Duplex => request("/dial", { "to-host": host, "to-port": String(port) });
    const mirror = async (from: number, host: string, port: number): Promise<void> => {
      const stream = request("/mirror", { port: String(from), "to-host": host, "to-port": String(port) });
      await new Promise((resolve) => stream.end().resume().on("close", resolve));
    };
    return { port: Number(headers.port), isOpen, run, put, dial, mirror, close };
  } catch {
    await close();
    throw new SandboxLost(
      lastLine(complaint.replace(/^(Run|See) '.*--help.*/m, "")) || `it did not start in ${START_SECONDS} s`,
    );
  }
}
