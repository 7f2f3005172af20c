// What every sandbox backend must do. test/backends.bats runs this once for each, in the repository at REPO.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { Readable, Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Gateway } from "../../lib/gateway/gateway.ts";
import { kitFile } from "../../lib/kit.ts";
import { openRun } from "../../lib/run.ts";
import { createBackend } from "../../lib/sandboxes/choose.ts";
import { openConnection, SandboxLost } from "../../lib/sandboxes/connection.ts";
import { forwardPort } from "../../lib/sandboxes/forward.ts";
import { sandboxesRemoved } from "../../lib/sandboxes/removal.ts";
import { Sandbox, type Streamed, TimedOut } from "../../lib/sandboxes/sandbox.ts";

const run = await openRun(process.env.REPO ?? "");
const backend = await createBackend(run, run.config.AGENT_SANDBOX);
const isolates = backend.name !== "none";
const MB = 1024 ** 2;
/** For what the relay does over the backend's streams, which another user or kind of layer does not change. */
const relayTest = (name: string, body: () => Promise<void>): unknown => process.env.IS_VARIANT || test(name, body);

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return String((server.address() as AddressInfo).port);
}
const ports = {
  http: await listen(createHttpServer((req, res) => req.pipe(res))),
  connect: await listen(createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket))),
};
const gateway = new Gateway({ AGENT_ALLOW_HOSTS: Object.values(ports).map((port) => `127.0.0.1:${port}`) });
const start = (layer?: string): Promise<Sandbox> => Sandbox.start(backend, gateway, layer);

// Most tests share one sandbox, which starts from a layer as real ones do.
{
  await using first = await start();
  await first.sh("echo layer >kept; echo layer >changed; echo layer >deleted; echo layer >~/home");
  await first.freeze("contract");
}
const sandbox = await start("contract");
after(() => sandbox[Symbol.asyncDispose]());

test("a forwarded port carries bytes both ways, and closes at once where nothing listens", async () => {
  const echo = `require("net").createServer({ allowHalfOpen: true }, function (s) { s.pipe(s); this.close(); })
    .listen(0, "127.0.0.1", function () { console.log(this.address().port); })`;
  const port = await new Promise<string>((stdout) => sandbox.run('node -e "$1"', { args: [echo], stdout }));
  using forward = await forwardPort(() => sandbox, "127.0.0.1", Number(port));
  const sent = randomBytes(MB);
  assert.ok(sent.equals(await buffer(connect(forward.port, "127.0.0.1").end(sent))));
  assert.equal((await buffer(connect(forward.port, "127.0.0.1"))).length, 0);
});

async function outcome(command: string, options: Partial<Streamed> = {}): Promise<[code: number, output: string]> {
  let output = "";
  const code = await sandbox.run(command, { seconds: 60, stdout: (lines) => (output += lines), ...options });
  return [code, output];
}

// A process that holds a pipe open for as long as it lives, which shows in any namespace and on any system.
// Only a sandbox that isolates can end one that has left its process group.
const LINGER = `rm -f alive; mkfifo alive; ${isolates ? "setsid" : ""} bash -c 'touch lingers; exec sleep 300' 3<>alive >/dev/null 2>&1 &
  until [ -e lingers ]; do sleep 0.01; done; rm lingers; echo work >work`;
const ENDED = `node -e 'fs.readSync(fs.openSync("alive", fs.constants.O_NONBLOCK), Buffer.alloc(1))' && cat work && rm work`;

test("exit codes come back, and so do signals", async () => {
  for (const code of [0, 1, 42, 255]) assert.deepEqual(await outcome(`exit ${code}`), [code, ""]);
  assert.equal((await outcome("kill -KILL $$"))[0], 137);
  assert.equal((await outcome("no-such-program"))[0], 127);
  await assert.rejects(sandbox.sh("echo first >&2; echo why >&2; exit 3"), { message: "why" });
});

test("/dev/stdout and /dev/stderr can be opened, and stdin is at its end", async () => {
  let errors = "";
  const result = await outcome("cat; echo out >/dev/stdout; echo err >/dev/stderr", {
    stderr: (lines) => (errors += lines),
  });
  assert.deepEqual([result, errors], [[0, "out\n"], "err\n"]);
});

relayTest("arguments and variables arrive whole, however long or odd", async () => {
  const odd = `-é '"$(x)\n\\${randomBytes(50_000).toString("hex")}`;
  assert.equal(await sandbox.sh('printf %s "$1$ODD"', { args: [odd], env: { ODD: odd } }), odd + odd);
});

relayTest("a command that cannot start fails, and the sandbox lives on", async () => {
  await assert.rejects(sandbox.sh("true", { env: { HUGE: "x".repeat(4 * MB) } }), /E2BIG/);
  assert.equal(await sandbox.sh("echo alive"), "alive\n");
});

relayTest("a command need not read its input", async () => {
  assert.equal(await sandbox.sh("echo done", { stdin: Readable.from([Buffer.alloc(8 * MB)]) }), "done\n");
});

relayTest("large binary streams go both ways intact, and a host that is slow to read loses nothing", async () => {
  const connection = await openConnection(await backend.start("streams-0"), () => {});
  const through = async (script: string, sent: Buffer, stall?: () => Promise<unknown>): Promise<void> => {
    const hash = createHash("sha256");
    const stalled = stall?.();
    const stdout = new Writable({
      write: (chunk, _encoding, done) => void Promise.resolve(stalled).then(() => done(void hash.update(chunk))),
    });
    const stderr = new Writable({ write: (_chunk, _encoding, done) => done() });
    const job = { script, args: [], env: {}, stdin: Readable.from([sent]), signal: AbortSignal.timeout(60_000) };
    assert.equal(await connection.run({ ...job, stdout, stderr }), 0);
    assert.equal(hash.digest("hex"), createHash("sha256").update(sent).digest("hex"));
  };
  try {
    // The pause outlasts the grace that a command's children get. Each size leaves its end in another buffer.
    const slow = [300, 400, 500, 600].map((kb) => through("cat", randomBytes(kb * 1024), () => sleep(1500)));
    await Promise.all([through("cat", randomBytes(24 * MB)), ...slow]);
  } finally {
    await connection.close();
    await backend.remove(["streams-0"]);
  }
});

relayTest("a child that holds the output open, or floods it, does not hold up the command", async () => {
  const [quiet, flood] = await Promise.all([
    outcome("sleep 300 & echo finished; exit 3"),
    outcome("yes & exit 4", { stdout: () => {} }),
  ]);
  assert.deepEqual([quiet, flood[0]], [[3, "finished\n"], 4]);
});

test("silence and the deadline each end a command", async () => {
  await Promise.all([
    assert.rejects(outcome("sleep 300", { idleSeconds: 0.2 }), new TimedOut("silent for 0.2 s")),
    assert.rejects(outcome("while echo; do sleep 0.01; done", { seconds: 0.2 }), new TimedOut("timed out after 0.2 s")),
  ]);
});

test("a restart ends every process and keeps the files", async () => {
  const stop = new AbortController();
  const stdout = (): void => void sandbox.sh(ENDED).then(stop.abort.bind(stop), () => stop.abort("it lingers"));
  await assert.rejects(outcome(`${LINGER}; echo ready; sleep 300`, { signal: stop.signal, stdout }), /it lingers/);
  await sandbox.restart();
  assert.equal(await sandbox.sh(ENDED), "work\n");
});

// With no sandbox, these would reach the processes of the machine.
if (isolates) {
  test("pkill node leaves the sandbox running", async () => {
    const script = 'pkill node; pkill -9 node; pkill -f "no[d]e"; echo alive';
    await sandbox.put("stop.sh", script);
    assert.deepEqual(await outcome("bash stop.sh"), [0, "alive\n"]);
  });

  test("a sandbox that dies says so, and can be entered again", async () => {
    await assert.rejects(sandbox.sh("echo work >work; kill -KILL $PPID; sleep 300"), SandboxLost);
    await assert.rejects(sandbox.sh("true"), SandboxLost);
    assert.ok(!(await backend.wasDropped?.(sandbox.name)));
    await sandbox.restart();
    assert.equal(await sandbox.sh("cat work"), "work\n");
  });
}

relayTest("the gateway carries large and parallel traffic both ways", async () => {
  await sandbox.put("client.cjs", kitFile("test/support/client.cjs"));
  for (const [how, port] of Object.entries(ports)) {
    assert.deepEqual(await outcome(`node client.cjs ${how} ${port} ${8 * MB} 2`), [0, `${how}: 2 intact\n`]);
    // More connections than a sandbox may have open at once.
    assert.deepEqual(await outcome(`node client.cjs ${how} ${port} 20000 300`), [0, `${how}: 300 intact\n`]);
  }
});

relayTest(
  "reading gives the start of a plain file, and nothing for a pipe, a device, a folder or no file",
  async () => {
    await sandbox.sh("cd ~; printf 'héllo' >plain; mkfifo pipe; ln -s /dev/zero endless");
    const read = (name: string) => sandbox.read(`${sandbox.root}/home/${name}`, 4);
    assert.deepEqual(await Promise.all(["plain", "pipe", "endless", ".", "plain/no"].map(read)), [
      "hél",
      "",
      "",
      "",
      "",
    ]);
  },
);

test("a layer is copy-on-write", async () => {
  await sandbox.sh("echo mine >changed; rm deleted; echo mine >added; echo mine >~/home");
  await using other = await start("contract");
  assert.equal(await other.sh("ls; cat * ~/home"), `changed\ndeleted\nkept\n${"layer\n".repeat(4)}`);
  assert.equal(await sandbox.sh("cat kept changed; [ ! -e deleted ]"), "layer\nmine\n");
  await backend.removeLayer("contract");
  assert.equal(await other.sh("cat kept"), "layer\n");
});

test("commands still run after the workspace was deleted", async () => {
  await sandbox.sh('cd / && rm -rf "$NIGHTCREW_ROOT/workspace"');
  assert.equal(await sandbox.sh("ls; echo alive"), "alive\n");
});

test("a sandbox can be entered after the process that started it was killed", async () => {
  const program = `
    const { openRun } = await import("./lib/run.ts");
    const { Sandbox } = await import("./lib/sandboxes/sandbox.ts");
    const { Gateway } = await import("./lib/gateway/gateway.ts");
    const run = await openRun(process.env.REPO);
    const { createBackend } = await import("./lib/sandboxes/choose.ts");
    const sandbox = await Sandbox.start(await createBackend(run, run.config.AGENT_SANDBOX), new Gateway(run.config));
    await sandbox.run(process.argv[1], { stdout: () => console.log(sandbox.name) });`;
  const args = ["--import", "tsx", "--input-type=module", "-e", program, `${LINGER}; echo ready; sleep 300`];
  const launcher = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const name = String(await once(launcher.stdout, "data")).trim();
  launcher.kill("SIGKILL");
  await once(launcher, "close");
  assert.ok((await backend.sandboxes()).includes(name));
  await using reopened = await Sandbox.enter(backend, name, gateway, await backend.reopen(name));
  assert.equal(await reopened.sh(ENDED), "work\n");
});

test("removal leaves nothing, not even a folder that its owner cannot write", async () => {
  await sandbox.sh("mkdir -p locked/in && touch locked/in/file && chmod 0 locked/in locked");
  await sandbox[Symbol.asyncDispose]();
  await sandboxesRemoved();
  await backend.removeLayer("contract");
  await backend.removeLayer("never-made");
  assert.deepEqual([await backend.sandboxes(), await backend.layers()], [[], []]);
});
