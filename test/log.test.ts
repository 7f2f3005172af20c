import assert from "node:assert/strict";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import test, { after } from "node:test";
import fc from "fast-check";
import { guard } from "../lib/config/secrets.ts";
import { Outage } from "../lib/failure.ts";
import { inLines, Log, pruneLogs } from "../lib/log.ts";

const folder = mkdtempSync(join(tmpdir(), "nightcrew-log-"));
after(() => rmSync(folder, { recursive: true }));
let serial = 0;

async function logged(chunks) {
  const path = join(folder, `${serial++}.log`);
  {
    using log = new Log(path);
    await pipeline(
      Readable.from(chunks),
      inLines((lines) => log.write(lines)),
    );
  }
  return path;
}

test("promise 3: a secret is redacted however the output is split", async () => {
  guard("s3cret-välue-123");
  const output = Buffer.from("é s3cret-välue-123\nand s3cret-välue-123");
  const cuts = fc.uniqueArray(fc.integer({ min: 1, max: output.length - 1 })).map((list) => list.sort((a, b) => a - b));
  await fc.assert(
    fc.asyncProperty(cuts, async (at) => {
      const path = await logged([0, ...at].map((start, i) => output.subarray(start, at[i])));
      assert.equal(readFileSync(path, "utf8"), "é [redacted]\nand [redacted]\n");
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("promise 7: a log stops at its cap and keeps the end of the output", async () => {
  const megabyte = Buffer.from(`${"x".repeat(1023)}\n`.repeat(1024));
  const path = await logged([...Array(40).fill(megabyte), Buffer.from("the end\n")]);
  assert.ok(statSync(path).size < 20.1 * 2 ** 20);
  assert.ok(readFileSync(path, "utf8").endsWith("the end\n"));
});

test("an endless line is cut, and the lines after it still come", async () => {
  const text = readFileSync(
    await logged([...Array(20).fill(Buffer.alloc(2 ** 20, "x")), Buffer.from("\nnext\n")]),
    "utf8",
  );
  assert.match(text, /^x{1,10000} \[line cut\]\nnext\n$/);
});

test("logs older than 30 days are removed", () => {
  mkdirSync(join(folder, "logs"));
  for (const [name, days] of [
    ["1-old.log", 31],
    ["2-new.log", 29],
  ]) {
    const time = new Date(Date.now() - days * 86_400_000);
    writeFileSync(join(folder, "logs", name), "");
    utimesSync(join(folder, "logs", name), time, time);
  }
  pruneLogs(folder);
  assert.deepEqual(readdirSync(join(folder, "logs")), ["2-new.log"]);
});

test("a consumer that meets a full disk fails its own stream, as an outage, and not the process", async () => {
  const stream = inLines(() => {
    throw Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
  });
  stream.write("line\n");
  assert.ok((await once(stream, "error"))[0] instanceof Outage);
});
