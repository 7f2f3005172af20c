// Loaded into the kit's commands with --require. It halts at the durable write that the harness has asked for, so that a
// fault can fall just before or just after it. It also moves the clock, takes the gateway down, and says in the night's
// log which faults the kit has met and whether it ended badly.

const { ChildProcess } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");

const { SOAK_CONTROL } = process.env;
const [trap, sprung, orders, doom] = ["trap", "sprung", "orders", "doom"].map((name) => `${SOAK_CONTROL}/${name}`);
const { appendFileSync, existsSync, renameSync } = fs;
const note = (text) => fs.writeSync(2, `-- ${text}\n`);
let told = read(orders);

function read(path) {
  return fs.existsSync(path) ? JSON.parse(fs.readFileSync(path, "utf8")) : undefined;
}

/** Returns whether it halted. */
function reach(moment) {
  try {
    if (!new RegExp(read(trap)).test(moment) || !fs.existsSync(trap)) return false;
    fs.writeFileSync(`${sprung}.text`, moment);
    renameSync(trap, sprung);
  } catch {
    return false; // The harness has just taken the trap away.
  }
  const never = new Int32Array(new SharedArrayBuffer(4));
  for (let waited = 0; waited < 60_000 && fs.existsSync(sprung); waited += 5) Atomics.wait(never, 0, 0, 5);
  return true;
}

function around(what, write) {
  reach(`before ${what}`);
  write();
  reach(`after ${what}`);
}

fs.appendFileSync = (path, text, ...rest) => {
  const write = () => appendFileSync(path, text, ...rest);
  return /journal\.jsonl$/.test(path) ? around(`journal ${text.trim()}`, write) : write();
};
fs.renameSync = (from, to) => {
  const write = () => renameSync(from, to);
  return /\/tickets\/[^/]+\.md$/.test(to) ? around(`tracker ${to}`, write) : write();
};

fs.existsSync = (path) => {
  const isThere = existsSync(path);
  if (isThere && /\/\.git\/.*\.lock$/.test(path)) note("met: a git lock");
  return isThere;
};

const WRITES = Object.entries({
  checkout: /git merge .*--ff-only/,
  base: /git update-ref .*refs\/heads\/main/,
  branch: /git update-ref .*(refs\/heads\/agent\/\d+)/,
  push: /git .* push /,
  objects: /git (index-pack|unpack-objects|merge-tree|commit-tree) /,
});
const { spawn } = ChildProcess.prototype;
ChildProcess.prototype.spawn = function (options) {
  const command = options.args.join(" ");
  const [kind, pattern] = WRITES.find(([, it]) => it.test(command)) ?? [];
  if (!kind) return spawn.call(this, options);
  const what = `${kind} ${pattern.exec(command)[1] ?? ""}`;
  if (reach(`before ${what}`) && options.detached && existsSync(doom)) putBeforeGit(this, options);
  this.prependListener("exit", () => reach(`after ${what}`));
  const result = spawn.call(this, options);
  this.stderr?.on("data", (text) => /\.lock': File exists/.test(text) && note("met: a git lock"));
  return result;
};

function putBeforeGit(child, options) {
  options.envPairs = [
    ...options.envPairs.map((pair) => pair.replace(/^PATH=/, `PATH=${__dirname}/bin:`)),
    `SOAK_CONTROL=${SOAK_CONTROL}`,
    `SOAK_DOOM=${fs.readFileSync(doom, "utf8")}`,
  ];
  if (options.envPairs.at(-1).endsWith("all"))
    child.prependListener("exit", (_code, signal) => signal && process.kill(process.pid, "SIGKILL"));
}

// The gateway is the launcher's only HTTP server. While it is down, it drops what is open and all that comes.
const connections = new Set();
const { emit } = http.Server.prototype;
function drop(socket) {
  note("met: the gateway is down");
  socket.destroy();
}
http.Server.prototype.emit = function (event, socket, ...rest) {
  if (event === "connection" && told.isGatewayDown) return drop(socket);
  if (event === "connection") connections.add(socket.once("close", () => connections.delete(socket)));
  return emit.call(this, event, socket, ...rest);
};
setInterval(() => {
  told = read(orders);
  if (told.isGatewayDown) connections.forEach(drop);
}, 50).unref();

// Node ends with 1 after an uncaught error, as the kit does after one that it has explained. It ends with 0 if nothing
// is left to wait for, even halfway through a command.
process.on("uncaughtExceptionMonitor", (error) => note(`DIED: nothing caught ${error}`));
process.on("exit", () => process.exitCode === undefined && note("DIED: it ended halfway"));
// Under DEBUG they would be read for each command that zx runs.
process.setSourceMapsEnabled = () => {};

const RealDate = Date;
globalThis.Date = class extends RealDate {
  constructor(...args) {
    super(...(args.length > 0 ? args : [Date.now()]));
  }

  static now() {
    return RealDate.now() + told.slept;
  }
};

// A tracker that never answers costs the night 3 s in place of 30.
const { timeout } = AbortSignal;
AbortSignal.timeout = (ms) => timeout.call(AbortSignal, ms === 30_000 ? 3000 : ms);
