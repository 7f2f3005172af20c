import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { guard } from "../lib/config/secrets.ts";
import { Fatal } from "../lib/failure.ts";
import type { Repo } from "../lib/git/repo.ts";
import { addressOf, isOnGitHub } from "../lib/github/address.ts";
import { connect, fit, visible } from "../lib/github/client.ts";
import { onGitHub, useEnv } from "./support/github/scene.ts";
import { scratch } from "./support/repository.ts";

const at = { owner: "acme", repo: "shop" };
const withRemote = (url: string, name: string = "origin"): Repo =>
  ({ base: "main", state: scratch, settings: new Map([[`remote.${name}.url`, url]]) }) as Repo;

async function scene(t: TestContext, withRemote: boolean = false) {
  const { fake, project } = await onGitHub(t, { withRemote });
  const again = async () => connect((await project.open({ AGENT_TRACKER: "files" })).repo);
  const github = await again();
  const statuses = (): number[] => fake.requests.splice(0).map(({ status }) => status);
  const issues = ({ octokit } = github) =>
    octokit.paginate(octokit.rest.issues.listForRepo, { ...at, direction: "asc" });
  return { fake, project, github, rest: github.octokit.rest, again, statuses, issues };
}

test("the repository and its API come from the remote's URL", () => {
  useEnv({});
  for (const [url, api, isAuto] of [
    ["https://github.com/acme/shop", "https://api.github.com", true],
    ["https://me:pass@GitHub.com/acme/shop.git/", "https://api.github.com", true],
    ["git@github.com:acme/shop.git", "https://api.github.com", true],
    ["git@github.com-work:acme/shop.git", "https://api.github.com", true],
    ["ssh://git@ssh.github.com:443/acme/shop.git", "https://api.github.com", true],
    ["git@corp.ghe.com:acme/shop.git", "https://api.corp.ghe.com", true],
    ["https://git.example:8443/acme/shop.git", "https://git.example:8443/api/v3", false],
    ["https://github.com.example/acme/shop", "https://github.com.example/api/v3", false],
  ] as const) {
    const place = withRemote(url, "hub");
    const found = addressOf(place);
    assert.deepEqual([found.owner, found.repo, found.remote, found.api], ["acme", "shop", "hub", api], url);
    assert.equal(isOnGitHub(place), isAuto, url);
  }
  assert.throws(() => addressOf(withRemote("../acme/shop.git")), /set GITHUB_REPOSITORY=owner\/name/);
});

test("a token in a variable never goes to a host that is only a guess, and gh is asked for that host's", async (t) => {
  const [bin, path] = [join(scratch, "bin"), process.env.PATH];
  mkdirSync(bin);
  const script = '[ "$4" = known.example ] && echo "for-$4$GH_TOKEN$GH_ENTERPRISE_TOKEN"';
  writeFileSync(join(bin, "gh"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  t.after(() => useEnv({ PATH: path ?? "" }));
  useEnv({ PATH: `${bin}:${path}`, GH_TOKEN: "public-1", GH_ENTERPRISE_TOKEN: "private-1" });
  const token = async (host: string) => (await connect(withRemote(`git@${host}:acme/shop`))).token;

  assert.equal(await token("github.com"), "public-1");
  assert.equal(await token("known.example"), "for-known.example");
  assert.equal(fit("for-known.example"), "[redacted]");
  await assert.rejects(token("other.example"), /no token for other.example; run gh auth login .* set GITHUB_API_URL/);
  process.env.GITHUB_API_URL = "https://other.example/api/v3";
  assert.equal(await token("other.example"), "private-1");
});

test("a bad token is fatal, and is not tried twice", async (t) => {
  const { again, issues, statuses } = await scene(t);
  process.env.GH_TOKEN = "expired-1";
  const github = await again();
  for (const _ of [1, 2])
    await assert.rejects(
      issues(github),
      (error) => error instanceof Fatal && /token from GH_TOKEN/.test(error.message),
    );
  assert.deepEqual(statuses(), [401]);
});

test("pages are read again for free, in a later process too, and one after a full page is seen", async (t) => {
  const { fake, again, issues, statuses } = await scene(t);
  for (let i = 0; i < 59; i++) fake.open();
  assert.deepEqual([(await issues()).length, statuses()], [59, [200, 200]]);
  assert.deepEqual([(await issues(await again())).length, statuses()], [59, [304, 304]]);
  for (const count of [60, 61]) {
    fake.open();
    assert.equal((await issues()).length, count);
  }
});

test("a read is tried three times, and an answer that breaks off is not an empty list", async (t) => {
  const { fake, issues, statuses } = await scene(t);
  fake.open();
  fake.faults = [{ status: 502, times: 1 }, { times: 1 }];
  assert.deepEqual([(await issues()).length, statuses()], [1, [502, 0, 200]]);
  fake.faults = [{}];
  await assert.rejects(issues(), /GitHub did not answer GET \/repos\/acme\/shop\/issues/);
  assert.equal(statuses().length, 3);
});

test("a comment whose answer is lost is not sent again", async (t) => {
  const { fake, rest } = await scene(t);
  const issue = fake.open();
  fake.faults = [{ status: 502, applied: true, times: 1 }];
  await assert.rejects(rest.issues.createComment({ ...at, issue_number: 1, body: "once" }), { status: 502 });
  assert.equal(issue.comments.length, 1);
});

test("a short rate limit is waited out, and during a long one nothing is sent", async (t) => {
  const { fake, again, issues, statuses } = await scene(t);
  fake.faults = [{ status: 403, message: "a secondary rate limit", headers: { "retry-after": "1" }, times: 1 }];
  assert.deepEqual([await issues(), statuses()], [[], [403, 200]]);
  fake.quota.remaining = 0;
  for (const _ of [1, 2]) await assert.rejects(issues(), /rate limit is reached; the kit asks again at/);
  assert.deepEqual(statuses(), [403]);

  const github = await again();
  fake.faults = [{ status: 429, headers: { "retry-after": "600", "x-ratelimit-remaining": "9" } }];
  for (const _ of [1, 2]) await assert.rejects(issues(github), /rate limit/);
  assert.deepEqual(statuses(), [429]);
});

test("only those who can push are trusted, and a failed look is not a no", async (t) => {
  const { fake, github } = await scene(t);
  const logins = ["owner", "writer", "triager", "stranger", "github-actions[bot]", undefined];
  assert.deepEqual(await Promise.all(logins.map(github.trusts)), [true, true, false, false, false, false]);
  fake.faults = [{ status: 403 }];
  await assert.rejects(github.trusts("kit"), { status: 403 });
});

test("a pull request merges at its head only, and its job's log is read", async (t) => {
  const { fake, project, rest, statuses } = await scene(t, true);
  const issue = fake.open();
  const sha = project.branch("agent/1", { "a.txt": "a" });
  project.git("push", "-q", "origin", "agent/1");
  const create = () => rest.pulls.create({ ...at, title: "Work", head: "agent/1", base: "main", body: "Closes #1" });
  const pull = { ...at, pull_number: (await create()).data.number };
  await assert.rejects(create(), { status: 422 });
  await assert.rejects(rest.pulls.merge({ ...pull, sha: "0".repeat(40) }), { status: 409 });
  const merged = await rest.pulls.merge({ ...pull, sha });
  assert.deepEqual([fake.commitOf("main"), fake.commitOf("main^2"), issue.state], [merged.data.sha, sha, "closed"]);
  assert.deepEqual(statuses(), [201, 422, 409, 200]);

  fake.api("POST", "check-runs", { head_sha: "*", conclusion: "failure", log: "boom" });
  const job_id = Number((await rest.checks.listForRef({ ...at, ref: sha })).data.check_runs[0]?.id);
  assert.equal((await rest.actions.downloadJobLogsForWorkflowRun({ ...at, job_id })).data, "boom");
});

test("what GitHub does not show is dropped", () => {
  for (const hidden of [
    "a <!-- HIDDEN --> b",
    "a\r\n<!--\r\n\r\n```\r\nHIDDEN\r\n```\r\n-->",
    "<!-- never closed\n\nHIDDEN",
    "<div>\n```\n<!-- HIDDEN -->\n```\n</div>",
    "- a\n  ```\n<!-- HIDDEN -->",
    "[//]: # (HIDDEN)",
    '[x]\n\n[x]: https://example.com "HIDDEN"',
    '![HIDDEN](a.png) [a](b "HIDDEN")',
    '<img alt="> HIDDEN" src="https://example.com/a.png"> <?HIDDEN?>',
    "```js HIDDEN\ncode\n```",
  ])
    assert.doesNotMatch(visible(hidden), /HIDDEN/, hidden);
  assert.equal(visible("a\u200b\u202e\u{e0048}\u{e0049}\u200d\u200db"), "ab");
});

test("what GitHub shows is kept", () => {
  for (const shown of [
    "Use `<!-- a -->` and\n\n```html\n<!-- b -->\n\n<a class='c'>\n```",
    "1. Step\n   ```\n   <!-- b -->\n   ```",
    "a < b, Array<string>, [the spec][1], [x](https://example.com)\n\n[1]: https://example.com/spec",
    "- [ ] 日本語 👩‍💻 ❤️ می‌خواهم\n- [x]: done",
    "[Note]: keep the old name",
  ])
    assert.equal(visible(shown), shown);
});

test("an agent's words ping nobody, close nothing, hold no secret and fit", () => {
  guard("s3cret-value");
  assert.equal(
    fit("@ann, a@b.c, `@scope/x`: Fixes #3, closes: acme/shop#4, see #5, s3cret-value"),
    "@\u200bann, a@b.c, `@scope/x`: Fixes issue #3, closes: issue acme/shop#4, see #5, [redacted]",
  );
  for (const long of ["😀", "a😀", "@a "].map((part) => fit(part.repeat(70_000)))) {
    assert.ok(long.length <= 60_000 && long.endsWith("[cut to fit]"));
    assert.doesNotMatch(long, /\p{Cs}/u);
  }
});
