#!/usr/bin/env node
// Runs the scripts of AGENT_HOOKS after an agent's tool call, and words what they print for the CLI that called.
// Its argument is that CLI's name for the event, or "copilot". With none, it prints plain text.

const { spawnSync } = require("node:child_process");
const { readdirSync } = require("node:fs");

const event = process.argv[2];
const outputs = readdirSync(`${__dirname}/hooks`)
  .sort()
  .map((name) => {
    const { stdout, stderr, error } = spawnSync(`${__dirname}/hooks/${name}`, { encoding: "utf8", timeout: 50_000 });
    return error ? `The hook ${name} failed: ${error.message}\n` : stdout + stderr;
  });
const additionalContext = outputs.join("").trim().slice(0, 4000);
const reply =
  event === "copilot" ? { additionalContext } : { hookSpecificOutput: { hookEventName: event, additionalContext } };
if (additionalContext) console.log(event ? JSON.stringify(reply) : additionalContext);
// The CLI writes its event to stdin, and may count a closed pipe as a failure.
if (event) process.stdin.resume();
