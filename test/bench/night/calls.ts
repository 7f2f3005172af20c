// Model calls to a provider on loopback, made directly or through a real relay and gateway.

import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Gateway } from "../../../lib/gateway/gateway.ts";
import { ModelAccess } from "../../../lib/gateway/models.ts";
import { WIRES } from "../../../lib/gateway/wires.ts";
import { relayArgs } from "../../../lib/sandboxes/backend.ts";
import { openConnection } from "../../../lib/sandboxes/connection.ts";

export interface Endpoint extends AsyncDisposable {
  url: string;
  token: string;
}

export function conversation(kilobytes: number): string {
  const message = { role: "user", content: 'const a = "line";\n'.repeat(47) };
  return JSON.stringify({ model: "m", stream: true, messages: Array(kilobytes).fill(message) });
}

/** Reads the whole answer, and returns the milliseconds to its first byte. */
export async function call({ url, token }: Endpoint, body: string): Promise<number> {
  const started = performance.now();
  const sent = request(`${url}/v1/messages`, { method: "POST", headers: { "x-api-key": token } }).end(body);
  const [answer] = await once(sent, "response");
  if (answer.statusCode !== 200) throw new Error(`a call was answered with ${answer.statusCode}`);
  const ended = once(answer, "end");
  await once(answer, "data");
  const took = performance.now() - started;
  await ended;
  return took;
}

/** Each answer is a stream of that many events. */
export async function provider(events: number): Promise<Endpoint> {
  const event = `data: ${JSON.stringify({ type: "content_block_delta", delta: { type: "text_delta", text: "word " } })}\n\n`;
  const server = createServer((req, res) =>
    req.resume().on("end", () => res.writeHead(200, { "content-type": "text/event-stream" }).end(event.repeat(events))),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, token: "", [Symbol.asyncDispose]: async () => void server.close() };
}

/** The relay runs with no sandbox around it, so that this process can reach its port. */
export async function relayed({ url }: Endpoint): Promise<Endpoint> {
  const wire = WIRES.anthropic;
  const route = { provider: "anthropic", wire, env: wire.env, account: "bench", upstream: new URL(url), headers: {} };
  const gateway = new Gateway({ AGENT_ALLOW_HOSTS: [] });
  gateway.models = new ModelAccess({ routes: [route] }, { refusal: () => undefined, served() {}, failed() {} });
  const root = mkdtempSync(join(tmpdir(), "nightcrew-bench-"));
  const relay = await openConnection({ argv: [process.execPath, ...relayArgs(root)], env: {} }, (socket) =>
    gateway.serve(socket),
  );
  const env = gateway.models.env(`http://127.0.0.1:${relay.port}`);
  return {
    url: env.ANTHROPIC_BASE_URL ?? "",
    token: env.ANTHROPIC_API_KEY ?? "",
    [Symbol.asyncDispose]: () => relay.close().then(() => rmSync(root, { recursive: true })),
  };
}
