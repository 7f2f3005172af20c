// Loaded into the launcher with --require. It halts at the durable write that the harness has asked for, so that a
// fault can fall just before or just after it. It also moves the clock and cuts the gateway's connections.

const { ChildProcess } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");

const [trap, sprung, orders] = ["trap", "sprung", "orders"].map((name) => `${process.env.SOAK_CONTROL}/${name}`);
const { appendFileSync, renameSync } = fs;
let told = read(orders);

function read(path) {
  return fs.existsSync(path) ? JSON.parse(fs.readFileSync(path, "utf8")) : undefined;
}

function reach(moment) {
  try {
    if (!new RegExp(read(trap)).test(moment) || !fs.existsSync(trap)) return;
    fs.writeFileSync(`${sprung}.text`, moment);
    renameSync(trap, sprung);
  } catch {
    return; // The harness has just taken the trap away.
  }
  const never = new Int32Array(new SharedArrayBuffer(4));
  for (let waited = 0; waited < 60_000 && fs.existsSync(sprung); waited += 5) Atomics.wait(never, 0, 0, 5);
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

const WRITES = Object.entries({
  checkout: /git merge .*--ff-only/,
  base: /git update-ref .*refs\/heads\/main/,
  branch: /git update-ref .*refs\/heads\/agent\//,
  push: /git .* push /,
});
const { spawn } = ChildProcess.prototype;
ChildProcess.prototype.spawn = function (options) {
  const [what] = WRITES.find(([, pattern]) => pattern.test(options.args.join(" "))) ?? [];
  if (what) {
    reach(`before ${what}`);
    this.prependListener("exit", () => reach(`after ${what}`));
  }
  return spawn.call(this, options);
};

const connections = new Set();
http.Server.prototype.emit = function (event, socket, ...rest) {
  if (event === "connection") connections.add(socket.once("close", () => connections.delete(socket)));
  return Reflect.apply(require("node:events").prototype.emit, this, [event, socket, ...rest]);
};
setInterval(() => {
  const { cuts } = told;
  told = read(orders);
  if (told.cuts > cuts) for (const socket of connections) socket.destroy();
}, 50).unref();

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
