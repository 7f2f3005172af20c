#!/usr/bin/env node
// in-service SERVICE COMMAND [ARGUMENT...] asks the gateway to run a command in a service of this sandbox's stack.

const { request } = require("node:http");
const { createInterface } = require("node:readline");

process.exitCode = 125;
const headers = { "x-command": encodeURIComponent(JSON.stringify(process.argv.slice(2))) };
const call = request(`${process.env.NIGHTCREW_GATEWAY}/in-service`, { method: "POST", headers }, async (reply) => {
  for await (const line of createInterface({ input: reply })) {
    const { stream, data, code } = JSON.parse(line);
    if (data) await new Promise((done) => (stream === 1 ? process.stdout : process.stderr).write(data, "base64", done));
    else process.exit(code);
  }
});
call.on("error", (error) => {
  console.error(`in-service: ${error.message}`);
  process.exit();
});
process.stdout.on("error", () => process.exit(141));
call.flushHeaders();
// Reading a terminal would take the keys that are meant for its shell.
if (process.stdin.isTTY) call.end();
else process.stdin.pipe(call);
