// The page in headless Chromium, against the real server, real git and a scripted agent.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import test from "node:test";
import { Repository, scratch } from "./support/repository.ts";
import { CHROMIUM, openBrowser, startWeb } from "./support/web.ts";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";
// Its first pass never ends by itself.
const AGENT = `#!/usr/bin/env bash
[ "$AGENT_STEP" != review ] || { echo '{"status": "done"}' >"$AGENT_REPORT"; exit; }
! grep -q 'a fourth file' || { touch fourth.txt; exit; }
[ ! -f first.txt ] || { echo '${MARKUP}' >second.txt; exit; }
echo kept >first.txt
echo 'printed ${MARKUP}'
exec sleep 120
`;

test("a task goes from the box to the base", { skip: !CHROMIUM && "needs Chromium", timeout: 240_000 }, async (t) => {
  writeFileSync(join(scratch, "agent.sh"), AGENT);
  // With no sandbox, this stands where the ticket's dev server would listen.
  const heard = [];
  const app = createServer((request, response) => response.end(String(heard.push([request.url, request.rawHeaders]))));
  await new Promise((resolve) => app.listen(0, "127.0.0.1", resolve));
  t.after(() => app.close().closeAllConnections());
  const repo = new Repository({
    "agent.config.local": `AGENT_DEV=sleep 120\nAGENT_DEV_PORT=${app.address().port}\n`,
    "agent.config": `AGENT_SANDBOX=none\nAGENT_RUNTIME=${scratch}/agent.sh\nGATE_TEST=test -f agent.config\n`,
  });
  const before = repo.git("rev-parse", "main");
  const env = { PATH: process.env.PATH, HOME: scratch, GIT_CONFIG_NOSYSTEM: "1", SHELL: "/bin/bash" };
  let [web, browser] = await Promise.all([startWeb(repo.root, { ...env, PORT: "0" }), openBrowser()]);
  t.after(() => Promise.all([browser.close(), web.stop()]));
  const page = await browser.newPage({ reducedMotion: "reduce" });
  page.setDefaultTimeout(60_000);
  const [complaints, requests] = [[], []];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/i.test(message.text()) && complaints.push(message.text()));
  page.on("request", (request) => requests.push(request.url()));
  const button = (name) => page.getByRole("button", { name, exact: true });
  const sees = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

  await t.test("a typed task starts, and markup in its title and live log stays text", async () => {
    await page.goto(web.url);
    await sees(".blank", "No tickets yet");
    await page.keyboard.press("n");
    await page.keyboard.insertText(`Show ${MARKUP}`);
    await page.keyboard.press("Enter");
    await sees(".ticket h1", `Show ${MARKUP}`);
    await sees(".log", `printed ${MARKUP}`);
  });

  await t.test("a restarted agent keeps its work, and the task turns green", async () => {
    await button("Restart agent").click();
    await sees(".badge.green", "Ready to land");
    const steps = await page.locator(".timeline li:has(button)").allInnerTexts();
    assert.deepEqual(
      steps.map((step) => step.toLowerCase().split(/\s+/, 2).join(" ")),
      ["implement interrupted", "implement done", "review approved", "gates green"],
    );
  });

  await t.test("the diff shows the work, and its markup stays text", async () => {
    await page.keyboard.press("2");
    await sees(".line.added", MARKUP);
    assert.deepEqual(await page.locator(".diff summary code").allInnerTexts(), ["first.txt", "second.txt"]);
    assert.equal(await page.locator("main img, main b:text-is('bold')").count(), 0);
  });

  await t.test("a command runs in the terminal, and its commit comes back", async () => {
    await page.keyboard.press("3");
    await button("Open a shell").click();
    await sees(".xterm-rows", "Opening");
    await page.keyboard.insertText("echo sum=$((6*7)) | tee third.txt; git add -A; git commit -qm Third; exit");
    await page.keyboard.press("Enter");
    await sees(".xterm-rows", "sum=42");
    await sees(".terminal-pane footer", "has closed");
  });

  await t.test("the ticket's app is linked; it is sent no token, and could not use one", async () => {
    const [tab] = await Promise.all([page.waitForEvent("popup"), page.getByRole("link", { name: "App" }).click()]);
    await tab.waitForLoadState();
    assert.match(heard.join(), /user-agent/i);
    assert.doesNotMatch(heard.join(), new RegExp(`cookie|referer|${web.url.split("/")[3]}`, "i"));
    const opens = `new Promise((resolve) => Object.assign(new WebSocket("${web.url.replace("http", "ws")}socket"),
      { onopen: () => resolve(true), onerror: () => resolve(false) }))`;
    assert.deepEqual([await tab.evaluate("opener"), await tab.evaluate(opens)], [null, false]);
    await tab.close();
    await button("Stop sandbox").click();
    await sees(".notice.done", "Stop sandbox");
  });

  await t.test("a follow-up reaches the agent", async () => {
    await page.getByLabel("Follow-up").fill("And a fourth file");
    await page.keyboard.press("Enter");
    await page.locator(".timeline li.green:has(button)", { hasText: "gates" }).nth(1).waitFor();
    await sees(".badge.green", "Ready to land");
  });

  await t.test("the page outlives a restart of the server, and so does its dry run, which lands nothing", async () => {
    await page.getByRole("switch", { name: "Dry run" }).check();
    await web.stop();
    await sees(".strips", "Reconnecting");
    const [, , host, token] = web.url.split("/");
    const shown = [];
    const stranger = createServer(({ url, rawHeaders }, response) => {
      response.end("0".repeat(64));
      if (shown.push([url, rawHeaders]) === 2) stranger.emit("asked twice");
    });
    await once(stranger.listen(Number(host.split(":")[1]), "127.0.0.1"), "asked twice");
    stranger.close().closeAllConnections();
    assert.ok(!shown.join().includes(token), "whatever takes the port is not shown the token");
    web = await startWeb(repo.root, env);
    const [, proof] = shown[0][0].split("/");
    assert.equal((await fetch(`http://${host}/${proof}/`)).status, 403, "and what it was shown opens nothing");
    await page.getByText("Reconnecting").waitFor({ state: "detached" });
    assert.ok(page.url().startsWith(web.url) && !web.url.includes(token), "the page has moved to the new address");
    await sees(".strips", "DRY RUN");
    await button("Land").click();
    await sees(".notice.done", "nothing landed");
    assert.equal(repo.git("rev-parse", "main"), before);
  });

  await t.test("it lands from the keyboard", async () => {
    await page.keyboard.press("Alt+Shift+D");
    await page.getByText("DRY RUN", { exact: true }).waitFor({ state: "detached" });
    await page.keyboard.press("Alt+Shift+L");
    await sees(".notice.done", "landed on main");
    await page.keyboard.press("Escape");
    await sees("[aria-label=Done] .card", `Show ${MARKUP}`);
    assert.equal(readFileSync(join(repo.root, "third.txt"), "utf8"), "sum=42\n");
    assert.ok(existsSync(join(repo.root, "first.txt")) && existsSync(join(repo.root, "fourth.txt")));
    assert.deepEqual([complaints, requests.filter((url) => new URL(url).host !== new URL(web.url).host)], [[], []]);
  });
});
