// The gateway's model route, against providers on loopback.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { type RequestListener, request, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { guard } from "../lib/config/secrets.ts";
import { Gateway } from "../lib/gateway/gateway.ts";
import type { Metered } from "../lib/gateway/meter.ts";
import { ModelAccess } from "../lib/gateway/models.ts";
import { type Route, routeFor } from "../lib/gateway/providers.ts";
import type { Trouble } from "../lib/gateway/trouble.ts";
import { clientOf, host, site, toLoopback } from "./support/network.ts";

const KEY = "sk-made-up-0123456789";
const BODY = '{"model":"m"}';
const PATH = "/anthropic/v1/messages";
const STREAM = { "content-type": "text/event-stream" };

async function open(t: TestContext, answer?: RequestListener, key: string = KEY) {
  const arrivals = new EventEmitter();
  const provider = await site(t, answer ?? ((_req, res) => arrivals.emit("call", res)));
  host(t, { ANTHROPIC_API_KEY: key, ANTHROPIC_BASE_URL: `http://127.0.0.1:${provider.port}/base` });
  const [served, failed]: [Metered[], Trouble[]] = [[], []];
  const watcher = {
    refusal: (): string | undefined => undefined,
    served: (_account: string, call: Metered) => served.push(call),
    failed: (_account: string, trouble: Trouble) => failed.push(trouble),
  };
  const models = new ModelAccess({ routes: [routeFor("anthropic") as Route] }, watcher);
  const gateway = new Gateway({ AGENT_ALLOW_HOSTS: [] }, toLoopback);
  gateway.models = models;
  const client = await clientOf(t, gateway);
  const token = models.env("").ANTHROPIC_API_KEY as string;
  const post = { method: "POST", headers: { "x-api-key": token } };
  const start = () => request({ ...client.at, ...post, path: PATH }).on("error", () => {});
  /** A call that has reached the provider, which has not answered it. */
  const begin = async () => {
    const call = start().end(BODY);
    return { call, res: (await once(arrivals, "call"))[0] as ServerResponse };
  };
  return { provider, gateway, models, client, token, post, start, begin, watcher, served, failed };
}
const ok: RequestListener = (_req, res) => res.end("{}");

test("promise 3: the pass's token is swapped for the key, and other headers stay behind", async (t) => {
  const { client, provider, models, token } = await open(t, (req, res) =>
    req.pipe(res.writeHead(200, { "set-cookie": "a=b" })),
  );
  const headers = { authorization: `Bearer ${token}`, "anthropic-version": "1", cookie: "c=d", host: "other.test" };
  const answer = await client.ask(`${PATH}?beta=true`, { method: "POST", headers }, BODY);
  assert.deepEqual([answer.status, answer.body, answer.headers["set-cookie"]], [200, BODY, undefined]);
  const { url, headers: got } = provider.seen[0] ?? assert.fail();
  assert.deepEqual([url, got["x-api-key"], got["anthropic-version"]], ["/base/v1/messages?beta=true", KEY, "1"]);
  assert.doesNotMatch(JSON.stringify(got), new RegExp(`${token}|c=d|other.test`));
  assert.doesNotMatch(JSON.stringify(models.env("")), new RegExp(KEY));
});

test("promise 3: a wrong token, no token and the token of an ended pass are refused", async (t) => {
  const { client, provider, gateway, post, token } = await open(t, ok);
  for (const headers of [{}, { "x-api-key": "" }, { "x-api-key": `${token}x` }, { authorization: `Bearer ${KEY}` }])
    assert.equal((await client.ask(PATH, { method: "POST", headers }, BODY)).status, 401);
  gateway.models = undefined;
  assert.equal((await client.ask(PATH, post, BODY)).status, 401);
  assert.equal(provider.sockets.length, 0);
});

test("promise 3: only inference paths are forwarded", async (t) => {
  const { client, provider, post } = await open(t, ok);
  const paths = [
    "/anthropic/v1/files",
    `${PATH}/batches`,
    `${PATH}/../files`,
    `${PATH}%2f..%2ffiles`,
    `${PATH}?a=/../b`,
    `${PATH}#x`,
    "/anthropic//v1/messages",
    "/openai/responses",
    "/",
  ];
  for (const path of paths) assert.equal((await client.ask(path, post, BODY)).status, 404, path);
  for (const method of ["GET", "DELETE"]) assert.equal((await client.ask(PATH, { ...post, method })).status, 404);
  assert.equal((await client.ask(PATH, post, "not JSON")).status, 400);
  assert.equal((await client.ask(`http://127.0.0.1:${provider.port}/base/v1/files`, post, BODY)).status, 403);
  assert.equal(provider.sockets.length, 0);
});

test("promise 3: an error that quotes the key is redacted", async (t) => {
  guard(KEY);
  const { client, post, failed } = await open(t, (_req, res) => res.writeHead(401).end(`{"error":"bad key ${KEY}"}`));
  assert.equal((await client.ask(PATH, post, BODY)).body, '{"error":"bad key [redacted]"}');
  assert.deepEqual(failed, [{ kind: "key", status: 401, message: "bad key [redacted]" }]);
});

test("promise 7: at a cap, a call is refused and not sent", async (t) => {
  const { client, provider, post, watcher } = await open(t, ok);
  watcher.refusal = () => "the cap is reached";
  assert.equal((await client.ask(PATH, post, BODY)).status, 403);
  assert.equal(provider.sockets.length, 0);
});

test("the client has each event before the provider sends the next", async (t) => {
  const { begin, models, served } = await open(t);
  const { call, res } = await begin();
  res.writeHead(200, STREAM).flushHeaders();
  const [answer] = await once(call, "response");
  for (const event of ["data: {}\n\n", 'data: {"usage":{"input_tokens":3,"output_tokens":4}}\n\n']) {
    res.write(event);
    assert.equal(String((await once(answer, "data"))[0]), event);
  }
  res.end();
  await once(answer, "end");
  await models.close();
  assert.deepEqual(
    served.map(({ tokens, estimated }) => [tokens.input, tokens.output, estimated]),
    [[3, 4, undefined]],
  );
});

test("a client that hangs up at any point ends its call, which is counted if it was sent", async (t) => {
  const { begin, start, client, provider, models, served, failed } = await open(t);
  const uploading = start();
  await new Promise((resolve) => uploading.write("{", resolve));
  const [waiting, reading] = [await begin(), await begin()];
  reading.res.writeHead(200, STREAM).write("data: {}\n\n");
  await once(reading.call, "response");
  for (const call of [uploading, waiting.call, reading.call]) call.destroy();
  await Promise.all([provider.drained(), client.drained()]);
  await models.close();
  assert.deepEqual([served.map(({ estimated }) => estimated), failed, provider.seen.length], [[true, true], [], 2]);
});

test("a call that waits for its turn is never sent once its client has gone", async (t) => {
  const { begin, start, client, provider } = await open(t);
  const busy = [await begin(), await begin(), await begin(), await begin()];
  const queued = start().setHeader("expect", "100-continue").setHeader("user-agent", "gone").end(BODY);
  await once(queued, "continue");
  queued.destroy();
  await once(client.sockets[4] ?? assert.fail(), "close");
  busy[0]?.res.end("{}");
  await begin();
  assert.deepEqual(
    provider.seen.map(({ headers }) => headers["user-agent"]),
    Array(5).fill(undefined),
  );
});

test("the end of a pass ends every call, and leaves no connection", async (t) => {
  const { begin, start, client, provider, models, served } = await open(t);
  for (let i = 0; i < 4; i++) await begin();
  await once(start().setHeader("expect", "100-continue").end(BODY), "continue");
  await models.close();
  await Promise.all([provider.drained(), client.drained()]);
  assert.deepEqual([served.length, provider.seen.length], [4, 4]);
});

test("calls in a row share one connection to the provider", async (t) => {
  const { client, provider, post } = await open(t, ok);
  for (let i = 0; i < 20; i++) await client.ask(PATH, post, BODY);
  await client.drained();
  assert.deepEqual([provider.seen.length, provider.sockets.length], [20, 1]);
});

test("a reply that is cut off reaches the client as cut off, and counts as an outage", async (t) => {
  const { begin, models, failed } = await open(t);
  const { call, res } = await begin();
  res.writeHead(200, STREAM).write("data: {}\n\n");
  const [answer] = await once(call, "response");
  res.destroy();
  await assert.rejects(text(answer));
  await models.close();
  assert.match(`${failed[0]?.kind}: ${failed[0]?.message}`, /^outage: the reply was cut off/);
});

const unusable: [string, RequestListener, string?][] = [
  ["a provider that hangs up", (req) => req.socket.destroy()],
  ["a proxy that wants a login", (_req, res) => res.writeHead(407).end()],
  ["a key that no header can hold", ok, "sk-made-up\u2026"],
];
for (const [what, answer, key] of unusable) {
  test(`${what} gives 502, and is not blamed on the ticket`, async (t) => {
    const { client, post, models, served, failed } = await open(t, answer, key);
    assert.equal((await client.ask(PATH, post, BODY)).status, 502);
    await models.close();
    assert.deepEqual([served, failed.map(({ kind }) => kind)], [[], ["outage"]]);
  });
}
