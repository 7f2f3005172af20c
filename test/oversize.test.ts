import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { KIT } from "../lib/kit.ts";

test("promise 7: input at a limit is read, and input past one is refused, in a heap of 192 MB", () => {
  const flags = ["--max-old-space-size=192", "--import", "tsx", "--test-reporter=spec"];
  const { status, signal, stdout, stderr } = spawnSync(process.execPath, [...flags, "test/support/oversize.ts"], {
    cwd: KIT,
    encoding: "utf8",
    timeout: 120_000,
    killSignal: "SIGKILL",
  });
  assert.deepEqual({ status, signal }, { status: 0, signal: null }, `${signal ?? ""}\n${stdout}${stderr}`);
});
