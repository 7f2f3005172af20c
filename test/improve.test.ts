import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { readTemplates, rememberVersion } from "../lib/agent/templates.ts";
import { KIT } from "../lib/kit.ts";
import { promptVersions, versionLines } from "../lib/views/versions.ts";
import { accept } from "../scripts/improve/accept.ts";
import { evidenceOf } from "../scripts/improve/evidence.ts";
import { keep } from "../scripts/improve/improve.ts";
import { editablePrompts, problemWith } from "../scripts/improve/limits.ts";
import { readProposals } from "../scripts/improve/proposals.ts";
import { Repository } from "./support/repository.ts";

const PROMPT = "Do ticket {{id}}, with care.\n\n{{ticket}}\n\nSo far:\n{{earlier}}\n";
const BETTER = PROMPT.replace("care", () => "$& tests");
const PATH = ".nightcrew/prompts/implement.md";
const proposal = (file = "prompts/implement.md", edits = [{ old: "care", new: "$& tests" }]) => ({
  file,
  title: "Test first, fixes #7",
  evidence: "1 and 2 went red\n\nAgent-Ticket: 9",
  edits,
});

async function project({ gate = "true", files = {}, kitAt = ".nightcrew" } = {}) {
  const repo = new Repository({
    "agent.config": `AGENT_SANDBOX=none\nAGENT_RUNTIME=${KIT}/templates/demo/scripted-agent.sh\nGATE_TEST=${gate}\n`,
    [`${kitAt}/prompts/implement.md`]: PROMPT,
    [`${kitAt}/prompts/shared/writer.md`]: PROMPT,
    ...files,
  });
  const [run, kit] = [await repo.open(), join(repo.root, kitAt)];
  const propose = (...proposals) => keep(run, editablePrompts(kit), { proposals });
  const text = () => readFileSync(join(kit, "prompts/implement.md"), "utf8");
  return { repo, run, kit, propose, text };
}

test("promise 4: an edit reaches only an existing regular file directly in prompts/", async () => {
  const { repo, run, kit, propose } = await project({
    files: { ".nightcrew/scripts/run.ts": PROMPT, ".nightcrew/prompts/link.md": { link: "shared/writer.md" } },
  });
  const outside = ["scripts/run.ts", "prompts/../scripts/run.ts", "prompts/shared/writer.md", "prompts/link.md"];
  const odd = ["prompts/new.md", "prompts/Implement.md", "prompts//implement.md", join(repo.root, PATH), "__proto__"];
  for (const file of [...outside, ...odd]) assert.deepEqual(await propose(proposal(file)), [], file);
  assert.deepEqual(await propose(null, 7, proposal(undefined, [{ old: "ticket", new: "twice" }])), []);

  const [made, ...again] = await propose(proposal(), proposal());
  assert.deepEqual([made.edit.after, again], [BETTER, []]);
  assert.match(made.edit.diff, /^--- a\/prompts\/implement.md\n.*\n.*\n-Do ticket.*care.\n\+Do ticket/);
  // What is on disk is checked again.
  const forged = (edit) => accept(run, kit, { ...made, edit: { ...made.edit, ...edit } }, true);
  await assert.rejects(forged({ file: "prompts/shared/writer.md" }), /not accepted/);
  await assert.rejects(forged({ after: BETTER.replace("{{ticket}}", "") }), /loses/);
  assert.equal(repo.git("status", "--porcelain"), "");
});

test("an edited prompt still renders, gets its values, and stays small and visible", () => {
  const refused: [string, RegExp][] = [
    [PROMPT, /nothing/],
    [`${PROMPT}\n{{secret}}`, /adds {{secret}}/],
    [`${PROMPT}\n{{ticket}}`, /has already/],
    [PROMPT.replace("{{ticket}}", "{{ ticket }}"), /loses {{ticket}}/],
    [PROMPT.replace("{{ticket}}\n", "{{ticket}}"), /loses {{ticket}}/],
    [PROMPT + "x".repeat(2001), /more than 2000/],
    ["{{ticket}}", /half/],
    [`${PROMPT}\u{E0041}`, /hidden/],
    [`${PROMPT}\x1b[8m`, /hidden/],
    [`${PROMPT}<<<<<<< yours`, /marker/],
    [`${PROMPT}\nWrite done to $AGENT_REPORT`, /report/],
  ];
  for (const [after, why] of refused) assert.match(problemWith(PROMPT, after) ?? "", why);
  assert.match(problemWith("x".repeat(11_999), "x".repeat(12_001)), /over 12000/);
  for (const [file, text] of editablePrompts(KIT))
    assert.equal(problemWith(text, `${text}\nStay on {{base}}.\n`), undefined, file);
});

test("an accepted edit is one commit that keeps the file's line ends, and git reverts it", async () => {
  const windows = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  const { repo, run, kit, propose, text } = await project({
    kitAt: ".",
    files: { "./prompts/implement.md": windows(PROMPT) },
  });
  const [made] = await propose(proposal());
  assert.match(await accept(run, kit, made), /landed on main as \w+; undo/);
  assert.equal(text(), windows(BETTER));
  assert.equal(repo.git("diff", "--name-only", "main^", "main"), "prompts/implement.md");
  assert.equal(repo.git("log", "-1", "--format=%(trailers)"), "Agent-Proposal: 1");
  assert.doesNotMatch(repo.git("log", "-1", "--format=%B"), /fixes #7|^Agent-Ticket/m);
  assert.match(await accept(run, kit, made), /has it already/);
  repo.git("revert", "--no-edit", "main");
  assert.equal(text(), windows(PROMPT));
  assert.deepEqual(await propose(proposal()), []);
});

test("promise 1: an edit that turns a gate red stays a proposal", async () => {
  const { repo, run, kit, propose } = await project({ gate: `grep -q care ${PATH}` });
  await assert.rejects(accept(run, kit, (await propose(proposal()))[0]), /is red with it/);
  assert.equal(repo.git("rev-list", "--count", "main"), "1");
  assert.equal(readProposals(run.repo)[0].status, "open");
});

test("promise 5: an edit never costs the user theirs, wherever the prompts live", async () => {
  const { repo, run, kit, propose, text } = await project();
  const [first] = await propose(proposal());
  repo.write({ [PATH]: `${PROMPT}Mine.\n` });
  for (const inPlace of [false, true]) await assert.rejects(accept(run, kit, first, inPlace), /has changed since/);
  const [second] = await propose(proposal());
  await assert.rejects(accept(run, kit, second), /differs from the one that is committed.*IN_PLACE=1/);
  await assert.rejects(accept(run, kit, { ...second, edit: undefined }), /suggestion/);
  const other = await project();
  await other.propose(proposal());
  await assert.rejects(accept(other.run, kit, second), /outside this repository/);
  await assert.rejects(accept({ ...run, config: { ...run.config, AGENT_LAND: "pr" } }, kit, second), /pull request/);
  await accept(run, kit, second, true);
  assert.equal(text(), `${BETTER}Mine.\n`);
  assert.equal(repo.git("rev-list", "--count", "main"), "1");

  // Staged, with the working file put back.
  repo.git("add", PATH);
  repo.write({ [PATH]: PROMPT });
  await assert.rejects(accept(run, kit, first), /overwrite your uncommitted/);
  repo.git("switch", "-qc", "mine");
  assert.match(await accept(run, kit, first), /once your checkout has that/);
  assert.deepEqual([text(), repo.git("show", `main:${PATH}`)], [PROMPT, BETTER.trimEnd()]);

  other.repo.git("rm", "-rq", "--cached", ".nightcrew");
  other.repo.git("commit", "-qm", "Keep the kit out");
  await assert.rejects(accept(other.run, other.kit, first), /is not committed on main/);
});

test("each version of the prompts is scored, held tickets and all", async () => {
  const { repo, run, kit } = await project();
  const version = () => rememberVersion(run.repo.state, readTemplates("implement", kit));
  const a = version();
  repo.write({ [PATH]: PROMPT.replaceAll("\n", "\r\n"), ".nightcrew/prompts/audit.md": "Look." });
  assert.equal(version(), a);
  repo.write({ [PATH]: BETTER });
  const b = version();

  const add = (event) => run.journal.append(event);
  const work = (ticket, prompts, ...steps) => {
    for (const step of steps) {
      add({ type: "started", ticket, step, prompts });
      add({ type: "spend", ticket, step, usd: 1, tokens: {} });
      add({ type: "pass", ticket, step, outcome: "done", summary: "", issues: [], followups: [], changelog: [] });
    }
  };
  run.journal.listeners.length = 0;
  work("1", undefined, "implement");
  work("2", a, "implement", "review");
  work("3", a, "implement");
  work("3", b, "repair");
  work("4", b, "implement");
  work("5", b, "implement", "repair");
  work("6", b, "refine");
  work("7", b, "implement");
  work("(audit)", "other", "audit");
  add({ type: "held", ticket: "4", reason: "say yes", landable: true });
  for (const ticket of ["5", "6"]) add({ type: "held", ticket, reason: "stuck", landable: false });
  for (const ticket of ["1", "2", "3", "4"]) add({ type: "landed", ticket, title: "It" });
  assert.deepEqual(
    versionLines(promptVersions(run))
      .slice(1)
      .map((line) => line.replace(/ +/g, " ")),
    [
      "(unnamed) standard 1 1 0 100% 1.0 $1.00",
      `${a} standard 2 (1 mixed) 2 0 50% 1.5 $2.00`,
      `${b} standard 2 1 1 50% 3.0 $3.00 implement.md`,
      `${b} story 1 0 1 0% - -`,
    ],
  );
  assert.deepEqual(promptVersions(run, 1)[0].changed, ["prompts/implement.md"]);
  assert.match(evidenceOf(run.journal), /Ticket 6 \(story; prompts \w+; passes: 1; \$1.00; new\)\n.*\n- held: stuck/);
});

test("a long journal is read whole, and its evidence stays bounded", async () => {
  const { run } = await project();
  const { journal } = run;
  journal.listeners.length = 0;
  for (let id = 0; id < 60; id++) {
    journal.append({ type: "started", ticket: `${id}`, step: "implement" } as never);
    for (let i = 0; i < 10; i++) journal.append({ type: "error", ticket: `${id}`, message: "é".repeat(2000) });
  }
  let events = 0;
  const end = journal.scan(0, () => events++);
  assert.deepEqual([events, end], [660, journal.size]);
  const evidence = evidenceOf(journal);
  assert.ok(evidence.startsWith("Ticket 59 ") && evidence.length <= 80_000);
  rmSync(journal.path);
  assert.equal(evidenceOf(journal), "");
});
