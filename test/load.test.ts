import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test from "node:test";
import { KIT } from "../lib/kit.ts";

test("a script's lazy imports load from its own folder, and its texts and methods stay as written", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "nightcrew é#%20-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const files = {
    "typed.ts": "export const a: number = 1;",
    "plain.mjs": "export const a = 2;",
    "main.ts": `const own = { import(it: string) { return it; } };
      Promise.all([import(String(String("./typed.ts"))), import("./plain.mjs")])
        .then(([typed, plain]) => console.log(own.import("await import('x')"), typed.a, plain.a));`,
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const output = execFileSync(process.execPath, [join(KIT, "scripts/load.cjs"), join(folder, "main.ts")]);
  assert.equal(String(output), "await import('x') 1 2\n");
});
