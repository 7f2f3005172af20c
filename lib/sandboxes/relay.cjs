// The one process that the kit starts in a sandbox. Its stdin and stdout carry HTTP/2, with the host as the client:
//   /hello   answers once the relay is listening
//   /run     runs a bash script; the body is its stdin, the reply its stdout, and a trailer its exit code
//   /stderr  carries the stderr of the /run that names it
//   /accept  is answered when something in the sandbox connects to the relay's port, and then carries that connection
// It is plain JavaScript, passed to `node -e`, so that an image needs nothing of the kit.

const { spawn } = require("node:child_process");
const { mkdirSync } = require("node:fs");
const http2 = require("node:http2");
const net = require("node:net");
const { constants } = require("node:os");
const { Duplex } = require("node:stream");

/** @typedef {import("node:http2").ServerHttp2Stream} Stream */

const GRACE_MS = 1000;
const root = process.argv[1];
const workspace = `${root}/workspace`;
/** @type {Map<number | undefined, Stream>} */
const stderrs = new Map();
/** @type {Stream[]} */
const accepts = [];
/** @type {net.Socket[]} */
const arrivals = [];
/** @type {Set<() => void>} */
const running = new Set();
const ignore = () => {};

// Agents stop their dev servers with `pkill node`. The relay ends only when the host goes away.
process.title = "nightcrew-relay";
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"]) process.on(signal, ignore);
process.on("exit", () => {
  for (const kill of running) kill();
});
process.stdin.on("close", () => process.exit()).on("end", () => process.exit());
for (const folder of ["workspace", "home", "pass"]) mkdirSync(`${root}/${folder}`, { recursive: true });

const listener = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
  arrivals.push(socket.on("error", ignore));
  pair();
});

function pair() {
  while (accepts.length > 0 && arrivals.length > 0) {
    const stream = /** @type {Stream} */ (accepts.shift());
    const socket = /** @type {net.Socket} */ (arrivals.shift());
    stream.respond();
    socket.pipe(stream).pipe(socket);
    socket.on("close", () => stream.close());
    stream.on("close", () => socket.destroySoon());
  }
}

/** @param {Stream} stream @param {{script: string, args: string[], env: object, stderr: number}} job */
function run(stream, { script, args, env, stderr: id }) {
  const stderr = /** @type {Stream} */ (stderrs.get(id));
  stderrs.delete(id);
  const child = spawn("bash", ["-c", script, "nightcrew", ...args], {
    cwd: workspace,
    env: { ...process.env, ...env },
    detached: true,
  });
  const kill = () => {
    try {
      if (running.delete(kill) && child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {}
  };
  running.add(kill);
  let code = 127;
  stream.respond({}, { waitForTrailers: true });
  stream.on("wantTrailers", () => stream.sendTrailers({ code })).on("close", kill);
  stream.pipe(child.stdin.on("error", () => stream.resume()));
  child.stdout.pipe(stream, { end: false });
  child.stderr.pipe(stderr, { end: false });
  child.on("error", (error) => stderr.write(`${error.message}\n`));
  child.on("exit", (status, signal) => {
    code = status ?? 128 + constants.signals[signal ?? "SIGKILL"];
    // A process left behind can hold the output open for ever. Output that only waits for the host is not cut.
    let paused = 0;
    const grace = setInterval(() => {
      if ((child.stdout.isPaused() || child.stderr.isPaused()) && paused++ < 10) return;
      child.stdout.destroy();
      child.stderr.destroy();
    }, GRACE_MS);
    child.on("close", () => clearInterval(grace));
  });
  child.on("close", () => {
    kill();
    stderr.end();
    stream.end();
  });
}

const server = http2.createServer({
  maxSessionMemory: 256,
  settings: { initialWindowSize: 2 ** 20, maxHeaderListSize: 2 ** 20 },
});
server.on("session", (session) => session.setLocalWindowSize(2 ** 24));
server.on("stream", (/** @type {Stream} */ stream, headers) => {
  stream.on("error", ignore);
  const path = headers[":path"];
  if (path === "/run") run(stream, JSON.parse(Buffer.from(String(headers.job), "base64").toString()));
  if (path === "/stderr") stderrs.set(stream.id, stream) && stream.respond();
  if (path === "/accept") accepts.push(stream) && pair();
  if (path === "/hello")
    stream.respond({ port: /** @type {net.AddressInfo} */ (listener.address()).port }, { endStream: true });
});
listener.listen(0, "127.0.0.1", () =>
  server.emit("connection", Duplex.from({ readable: process.stdin, writable: process.stdout })),
);
