import assert from "node:assert/strict";
import {
  appendFileSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { Journal } from "../lib/journal/journal.ts";
import { loadSnapshot } from "../lib/journal/snapshot.ts";
import { State } from "../lib/journal/state.ts";
import { KIT } from "../lib/kit.ts";
import { history } from "./support/history.ts";
import { scratch } from "./support/repository.ts";

const TEXT = history(2000);

function snapshotted(text: string = TEXT): string {
  const path = join(mkdtempSync(join(scratch, "journal-")), "journal.jsonl");
  writeFileSync(path, text);
  new Journal(path).read();
  assert.ok(loadSnapshot(path));
  return path;
}

function folded(text: string): State {
  const state = new State();
  for (const line of text.trim().split("\n")) state.apply(JSON.parse(line));
  return state;
}

test("a snapshot and the events after it give the same state as the whole journal, wherever it was taken", (t) => {
  for (const cut of [TEXT.length - 1, TEXT.length - 9000, TEXT.length - 100_000]) {
    const path = snapshotted(TEXT.slice(0, cut));
    appendFileSync(path, TEXT.slice(cut));
    const applied = t.mock.method(State.prototype, "apply");
    const state = new Journal(path).read();
    assert.equal(applied.mock.callCount(), TEXT.slice(cut).split("\n").length - 1);
    applied.mock.restore();
    assert.deepEqual(state, folded(TEXT));
    assert.equal(readFileSync(path, "utf8"), TEXT);
  }
});

test("a torn snapshot is made again, and one that cannot be written is done without", () => {
  const path = snapshotted();
  truncateSync(`${path}.snapshot`, 1000);
  assert.deepEqual(new Journal(path).read(), folded(TEXT));
  assert.ok(loadSnapshot(path));

  const other = `${path}2`;
  writeFileSync(other, TEXT);
  mkdirSync(`${other}.snapshot`);
  assert.deepEqual(new Journal(other).read(), folded(TEXT));
});

test("a snapshot is not used for a journal that was cut or edited", () => {
  const lines = TEXT.split("\n");
  for (const text of [history(1500), lines.toSpliced(900, 1).join("\n") + history(50), TEXT.replace("0.02", "9.02")]) {
    const path = snapshotted();
    writeFileSync(path, text);
    assert.deepEqual(new Journal(path).read(), folded(text));
  }
});

test("a snapshot is not used in another time zone", () => {
  process.env.TZ = "UTC";
  const path = snapshotted();
  process.env.TZ = "Asia/Tokyo";
  assert.equal(loadSnapshot(path), undefined);
});

test("a snapshot is not used once a file that folds the journal has been edited", async () => {
  const path = snapshotted();
  const kit = mkdtempSync(join(scratch, "kit-"));
  for (const name of ["lib", "package.json"]) cpSync(join(KIT, name), join(kit, name), { recursive: true });
  symlinkSync(join(KIT, "node_modules"), join(kit, "node_modules"));
  const load = async (query: string) =>
    (await import(`${pathToFileURL(join(kit, "lib/journal/snapshot.ts"))}?${query}`)).loadSnapshot(path);
  assert.ok(await load("as-copied"));
  appendFileSync(join(kit, "lib/spend/ledger.ts"), "// An edit\n");
  assert.equal(await load("edited"), undefined);
});

test("only the latest green verdicts are kept", () => {
  const state = new State();
  for (let n = 0; n < 1500; n++) state.apply({ v: 1, at: "", type: "gates", key: `${n}`, commit: "" });
  assert.deepEqual([state.green.size, state.green.has("0"), state.green.has("1499")], [1000, false, true]);
});
