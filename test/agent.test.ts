import assert from "node:assert/strict";
import test from "node:test";
import { render } from "../lib/agent/prompt.ts";
import { readReport } from "../lib/agent/report.ts";
import { SCHEMA } from "../lib/config/schema.ts";
import { priceOf } from "../lib/spend/prices.ts";

const million = (kind) => ({ input: 0, cacheRead: 0, cacheWrite: 0, output: 0, [kind]: 1e6 });

const parseReport = (json: string) => readReport(json).report;

test("a report needs only a status, and takes the rest as agents write it", () => {
  const empty = { summary: "", issues: [], changelog: [], followups: [] };
  assert.deepEqual(parseReport('\uFEFF{"status": " Done", "summary": null, "issues": null}\r\n'), {
    status: "done",
    ...empty,
  });
  const report = parseReport(
    '{"status": "changes", "issues": [{"file": "a"}, ""], "changelog": "One", "followups": [7, {"title": "T"}]}',
  );
  assert.deepEqual(report, {
    ...empty,
    status: "changes",
    issues: ['{"file":"a"}'],
    changelog: ["One"],
    followups: [{ title: "T", body: "" }],
  });
});

test("anything else is no report", () => {
  const huge = JSON.stringify({ status: "done", summary: "x".repeat(300_000) });
  for (const text of [
    "",
    "done",
    "null",
    "[]",
    "{}",
    '{"status": "ok"}',
    '{"status": true}',
    '{"status": "done"',
    huge,
  ]) {
    assert.equal(parseReport(text), undefined, text.slice(0, 30));
  }
});

test("a prompt drops a paragraph with an empty value, never expands a value, and names an unknown one", () => {
  assert.equal(render("A {{a}}\r\n\r\nB {{b}}\r\n\r\nC", { a: "{{b}} $&", b: "" }, "p.md"), "A {{b}} $&\n\nC");
  assert.throws(() => render("{{typo}}", { a: "" }, "p.md"), /p\.md uses \{\{typo\}\}/);
});

test("the user's price wins, then the list, and an unknown one is assumed", () => {
  const own = SCHEMA.AGENT_PRICES("Llama* = 0/0, org/model:7b=1/2/0.5");
  assert.deepEqual(priceOf("llama3:8b", million("output"), own), { usd: 0, basis: "yours" });
  assert.deepEqual(priceOf("org/model:7b", million("cacheRead"), own), { usd: 0.5, basis: "yours" });
  assert.deepEqual(priceOf("anthropic/claude-haiku-4-5", million("output"), own), { usd: 5, basis: "listed" });
  assert.deepEqual(priceOf("claude-haiku-4-5", { ...million("cacheWrite"), cacheWriteHour: 1e6 }, own), {
    usd: 2,
    basis: "listed",
  });
  assert.deepEqual(priceOf("claude-sonnet-5-99", million("output"), own), { usd: 10, basis: "assumed" });
  assert.deepEqual(priceOf("never-heard-of", million("input"), own), { usd: 10, basis: "assumed" });
  assert.throws(() => SCHEMA.AGENT_PRICES("model=3"), /"model=3" is not that/);
});
