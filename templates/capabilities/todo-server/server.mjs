// An MCP server with one tool, which lists the checkout's TODO comments. It speaks JSON-RPC, one message a line.

import { spawnSync } from "node:child_process";
import { createInterface } from "node:readline";

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "todos", version: "1.0.0" },
  }),
  ping: () => ({}),
  "tools/list": () => ({
    tools: [
      {
        name: "list_todos",
        description: "List the TODO and FIXME comments in this repository, with their files and lines.",
        inputSchema: { type: "object", properties: {} },
      },
    ],
  }),
  "tools/call": () => {
    const { stdout } = spawnSync("git", ["grep", "-nIwE", "TODO|FIXME"], { encoding: "utf8" });
    return { content: [{ type: "text", text: stdout.slice(0, 20_000) || "There are none." }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue; // A notification gets no answer.
  const answer = methods[method]
    ? { result: methods[method](params) }
    : { error: { code: -32601, message: `There is no method ${method}` } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
