// The median time that the relay and the gateway add to a model call's first byte, over a direct call.

import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Gateway } from "../../lib/gateway/gateway.ts";
import { ModelAccess } from "../../lib/gateway/models.ts";
import { WIRES } from "../../lib/gateway/wires.ts";
import { relayArgs } from "../../lib/sandboxes/backend.ts";
import { openConnection } from "../../lib/sandboxes/connection.ts";
import type { Figure } from "../../scripts/bench.ts";

const CALLS = 301;

async function firstByte(url: string, token: string, body: string): Promise<number> {
  const started = performance.now();
  const call = request(`${url}/v1/messages`, { method: "POST", headers: { "x-api-key": token } }).end(body);
  const [answer] = await once(call, "response");
  if (answer.statusCode !== 200) throw new Error(`a call was answered with ${answer.statusCode}`);
  const ended = once(answer, "end");
  await once(answer, "data");
  const took = performance.now() - started;
  await ended;
  return took;
}

const median = (times: number[]): number => times.sort((a, b) => a - b)[times.length >> 1] ?? Number.NaN;

export async function* measure(): AsyncIterable<Figure> {
  const provider = createServer((req, res) =>
    req.resume().on("end", () => res.writeHead(200, { "content-type": "text/event-stream" }).end("data: {}\n\n")),
  );
  await once(provider.listen(0, "127.0.0.1"), "listening");
  const direct = `http://127.0.0.1:${(provider.address() as AddressInfo).port}`;
  const wire = WIRES.anthropic;
  const route = {
    provider: "anthropic",
    wire,
    env: wire.env,
    account: "bench",
    upstream: new URL(direct),
    headers: {},
  };
  const gateway = new Gateway({ AGENT_ALLOW_HOSTS: [] });
  gateway.models = new ModelAccess({ routes: [route] }, { refusal: () => undefined, served() {}, failed() {} });

  // The relay runs with no sandbox around it, so that this process can reach its port.
  const root = mkdtempSync(join(tmpdir(), "nightcrew-bench-"));
  const relay = await openConnection({ argv: [process.execPath, ...relayArgs(root)], env: {} }, (socket) =>
    gateway.serve(socket),
  );
  const { ANTHROPIC_BASE_URL: relayed = "", ANTHROPIC_API_KEY: token = "" } = gateway.models.env(
    `http://127.0.0.1:${relay.port}`,
  );
  try {
    for (const kilobytes of [2, 200]) {
      const message = { role: "user", content: 'const a = "line";\n'.repeat(47) };
      const body = JSON.stringify({ model: "m", stream: true, messages: Array(kilobytes).fill(message) });
      const [without, through]: [number[], number[]] = [[], []];
      for (let i = 0; i < CALLS; i++) {
        without.push(await firstByte(direct, token, body));
        through.push(await firstByte(relayed, token, body));
      }
      yield { what: `added to a ${kilobytes} KB call`, value: median(through) - median(without), unit: "ms", under: 5 };
    }
  } finally {
    await relay.close();
    provider.close();
    rmSync(root, { recursive: true });
  }
}
