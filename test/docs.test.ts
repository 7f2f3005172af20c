import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "node:test";
import { SCHEMA } from "../lib/config/schema.ts";
import { KIT, kitFile } from "../lib/kit.ts";
import { CHECK_SETTINGS, CONTROLS } from "../lib/landing/controls.ts";
import { TEST_FOLDERS, TEST_NAMES } from "../lib/landing/holds.ts";
import { MANIFEST_KEYS } from "../lib/landing/manifests.ts";

const pages = ["README.md", ...readdirSync(join(KIT, "docs")).map((name) => `docs/${name}`)];
const lacking = (page, words) => words.filter((word) => !kitFile(page).includes(word));
const anchorsOf = (page) =>
  [...kitFile(page).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("agent.config and the settings page have every setting", () => {
  const keys = Object.keys(SCHEMA);
  assert.deepEqual(
    lacking(
      "agent.config",
      keys.map((key) => `${key}=`),
    ),
    [],
  );
  assert.deepEqual(
    lacking(
      "docs/settings.md",
      keys.map((key) => `\`${key}\``),
    ),
    [],
  );
});

test("the safety page lists the exact patterns that are held", () => {
  const patterns = [
    Object.values(CONTROLS),
    CHECK_SETTINGS,
    TEST_NAMES,
    TEST_FOLDERS,
    Object.entries(MANIFEST_KEYS),
  ].flat(3);
  assert.deepEqual(
    lacking(
      "docs/safety.md",
      patterns.map((pattern) => `\`${pattern}\``),
    ),
    [],
  );
});

test("every link, anchor and Make target in the docs exists", () => {
  for (const page of pages) {
    const text = kitFile(page);
    for (const [link, path, anchor] of text.matchAll(/\]\(([^):#]*)(?:#([^)]+))?\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      assert.ok(existsSync(join(KIT, target)), `${page}: ${link}`);
      if (anchor) assert.ok(anchorsOf(target).includes(anchor), `${page}: ${link}`);
    }
    assert.deepEqual(
      lacking(
        "Makefile",
        [...text.matchAll(/make (agent-[a-z]+)/g)].map(([, target]) => `\n${target}:`),
      ),
      [],
      page,
    );
  }
});
