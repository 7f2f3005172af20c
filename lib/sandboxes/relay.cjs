// The one process that the kit starts in a sandbox. Its stdin and stdout carry HTTP/2, with the host as the client:
//   /hello   answers once the relay is listening
//   /job     describes a bash script, in a body since a header holds only 64 KB; the reply is the script's stderr
//   /run     runs the job that it names; the body is its stdin, the reply its stdout, and a trailer its exit code
//   /put     writes its body to a file; a failure is a reply of 500 with the reason
//   /accept  is answered when something in the sandbox connects to the relay's port, and then carries that connection
//   /dial    connects to a port that the sandbox can reach, and then carries that connection
//   /mirror  listens on a loopback port, and leads each connection to a service of the stack
// It is plain JavaScript, passed to `node -e`, so that an image needs nothing of the kit. A container keeps the relay
// that it was made with, so collecting a pass after a crash and an update must need nothing new of it.

const { spawn } = require("node:child_process");
const { createWriteStream, mkdirSync } = require("node:fs");
const http2 = require("node:http2");
const net = require("node:net");
const { constants } = require("node:os");
const { dirname } = require("node:path");
const { Duplex, PassThrough } = require("node:stream");
const { json } = require("node:stream/consumers");

/** @typedef {import("node:http2").ServerHttp2Stream} Stream */
/** @typedef {{script: string, args: string[], env: object}} Job */

const GRACE_MS = 1000;
const GRACE_BYTES = 4 * 1024 * 1024;
const root = process.argv[1];
/** @type {Map<number | undefined, Stream>} */
const jobs = new Map();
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

const listener = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
  arrivals.push(socket.on("error", ignore));
  pair();
});

function pair() {
  while (accepts.length > 0 && arrivals.length > 0) {
    join(/** @type {Stream} */ (accepts.shift()), /** @type {net.Socket} */ (arrivals.shift()));
  }
}

/** @param {Stream} stream @param {net.Socket} socket */
function join(stream, socket) {
  if (stream.destroyed) return void socket.destroy();
  stream.respond();
  socket.pipe(stream).pipe(socket);
  socket.on("close", () => stream.close());
  stream.on("close", () => socket.destroySoon());
}

/** @param {Stream} stream @param {string} host @param {number} port */
function dial(stream, host, port) {
  const socket = net.connect({ host, port, allowHalfOpen: true, noDelay: true }, () => join(stream, socket));
  socket.on("error", () => stream.destroy());
}

/** @param {Stream} stream @param {number} from @param {string} host @param {number} port */
function mirror(stream, from, host, port) {
  const answer = () => stream.respond({}, { endStream: true });
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    const service = net.connect({ host, port, allowHalfOpen: true, noDelay: true });
    socket.on("error", () => service.destroy()).pipe(service);
    service.on("error", () => socket.destroy()).pipe(socket);
  });
  server.on("error", () => stream.destroy()).listen(from, "127.0.0.1", answer);
}

/** Resolves to the exit code. @param {Job} job @param {Stream} stream @param {Stream} stderr @returns {Promise<number>} */
function run({ script, args, env }, stream, stderr) {
  // Each time, since an earlier command may have deleted one.
  for (const folder of ["workspace", "home", "pass"]) mkdirSync(`${root}/${folder}`, { recursive: true });
  const child = spawn("bash", ["-c", script, "nightcrew", ...args], {
    cwd: `${root}/workspace`,
    env: { ...process.env, ...env },
    detached: true,
  });
  const kill = () => {
    try {
      if (running.delete(kill) && child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {}
  };
  running.add(kill);
  stream.on("close", kill).pipe(child.stdin.on("error", () => stream.resume()));
  for (const [from, to] of new Map([
    [child.stdout, stream],
    [child.stderr, stderr],
  ])) {
    from.pipe(to, { end: false });
    child.on("exit", () => drain(from, to));
  }
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (status, signal) => {
      kill();
      resolve(status ?? 128 + constants.signals[signal ?? "SIGKILL"]);
    });
  });
}

/**
 * A process left behind can hold a command's output open for ever, so it is cut after a short grace. What is still in
 * the pipes is read at once, so that a slow host loses none of it.
 * @param {import("node:stream").Readable} from @param {Stream} to
 */
function drain(from, to) {
  from.unpipe(to);
  from.on("data", (chunk) => to.write(chunk) || to.writableLength < GRACE_BYTES || from.destroy()).resume();
  setTimeout(() => setImmediate(() => from.destroy()), GRACE_MS);
}

/** @param {Stream} stream @param {number} id */
async function answerRun(stream, id) {
  const stderr = /** @type {Stream} */ (jobs.get(id));
  jobs.delete(id);
  let code = 127;
  try {
    stderr.respond();
    stream.on("wantTrailers", () => stream.sendTrailers({ code })).respond({}, { waitForTrailers: true });
    const job = /** @type {Job} */ (await json(stderr.pipe(new PassThrough())));
    if (!stream.closed) code = await run(job, stream, stderr);
  } catch (error) {
    stderr.write(`${error}\n`);
  }
  stderr.end();
  stream.resume().end();
}

/** @param {Stream} stream @param {string} path @param {number} mode */
function put(stream, path, mode) {
  /** @param {unknown} [error] */
  const answer = (error) => {
    if (stream.destroyed || stream.headersSent) return;
    stream.respond(error ? { ":status": 500, reason: encodeURIComponent(`${error}`) } : {}, { endStream: true });
    stream.resume();
  };
  try {
    mkdirSync(dirname(path), { recursive: true });
    stream.pipe(createWriteStream(path, { mode })).on("error", answer).on("close", answer);
  } catch (error) {
    answer(error);
  }
}

const server = http2.createServer({ maxSessionMemory: 256, settings: { initialWindowSize: 2 ** 20 } });
server.on("session", (session) => session.setLocalWindowSize(2 ** 22));
server.on("stream", (/** @type {Stream} */ stream, headers) => {
  stream.on("error", ignore);
  const path = headers[":path"];
  if (path === "/job") jobs.set(stream.id, stream);
  if (path === "/run") void answerRun(stream, Number(headers.job));
  if (path === "/accept") accepts.push(stream) && pair();
  if (path === "/put") put(stream, decodeURIComponent(String(headers.file)), Number(headers.mode));
  if (path === "/dial") dial(stream, String(headers["to-host"]), Number(headers["to-port"]));
  if (path === "/mirror") mirror(stream, Number(headers.port), String(headers["to-host"]), Number(headers["to-port"]));
  if (path === "/hello")
    stream.respond({ port: /** @type {net.AddressInfo} */ (listener.address()).port }, { endStream: true });
});
// connection.ts says why a write must never wait.
const outgoing = new PassThrough({ writableHighWaterMark: 2 ** 24 });
outgoing.pipe(process.stdout);
// A stack's hub listens for the services too.
listener.listen(0, process.env.NIGHTCREW_LISTEN ?? "127.0.0.1", () =>
  server.emit("connection", Duplex.from({ readable: process.stdin, writable: outgoing })),
);
