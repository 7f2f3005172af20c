import assert from "node:assert/strict";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { relayArgs } from "../lib/sandboxes/backend.ts";
import { openConnection } from "../lib/sandboxes/connection.ts";
import { scratch } from "./support/repository.ts";

test("promise 3: a batch of writes that ends in an empty one arrives as written, with none of the host's memory", async (t) => {
  const lines = ["HTTP/1.1 200 OK\r\n\r\n", "a".repeat(100), ""];
  const connection = await openConnection({ argv: [process.execPath, ...relayArgs(scratch)], env: {} }, (socket) => {
    socket.resume().cork();
    for (const line of lines) socket.write(line);
    socket.uncork();
    setTimeout(() => socket.end(), 10);
  });
  t.after(connection.close);
  for (let tries = 0; tries < 20; tries++)
    assert.equal(String(await buffer(connect(connection.port, "127.0.0.1"))), lines.join(""));
});

test("a remote connection lasts while its pings are answered, and ends once they are not", async (t) => {
  t.mock.timers.enable({ apis: ["setInterval"] });
  const launch = { argv: [process.execPath, ...relayArgs(scratch)], env: {}, isRemote: true };
  const connection = await openConnection(launch, () => {});
  t.after(connection.close);
  for (let minutes = 0; minutes < 4; minutes++) {
    t.mock.timers.tick(60_000);
    await sleep(250);
  }
  assert.ok(connection.isOpen());
  // No answer can be read between these ticks.
  t.mock.timers.tick(130_000);
  assert.ok(!connection.isOpen());
});
