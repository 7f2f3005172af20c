// How a provider's failures add up, within a pass and from one pass to the next.

import assert from "node:assert/strict";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { reader as copilot } from "../agents/copilot.ts";
import { Watch } from "../lib/agent/watch.ts";
import { needsPerson } from "../lib/caps.ts";
import type { Event, Started, Stored } from "../lib/events.ts";
import { ModelAccess } from "../lib/gateway/models.ts";
import { type Route, routeFor } from "../lib/gateway/providers.ts";
import { State } from "../lib/journal/state.ts";
import { Backoff } from "../lib/launcher/backoff.ts";
import { FRESH } from "../lib/progress.ts";
import type { Entry } from "../lib/queue.ts";
import type { Run } from "../lib/run.ts";
import { host, site } from "./support/network.ts";

/** One pass's calls, each answered with a status and one event. */
async function pass(t: TestContext, ...answers: [number, object][]) {
  const left = [...answers];
  const provider = await site(t, (_req, res) => {
    const [status, event] = left.shift() ?? assert.fail();
    res.writeHead(status, { "content-type": "text/event-stream" }).end(`data: ${JSON.stringify(event)}\n\n`);
  });
  host(t, { OPENAI_BASE_URL: `http://127.0.0.1:${provider.port}` });
  const spent: Event[] = [];
  const run = {
    signal: new AbortController().signal,
    config: { AGENT_PRICES: [{ models: "*", input: 1, output: 1, cacheRead: 1, cacheWrite: 1 }] },
    journal: { append: (event: Event) => spent.push(event), read: () => new State(), progress: () => ({ usd: 0 }) },
  } as unknown as Run;
  const access = { routes: [routeFor("openai") as Route] };
  using watch = new Watch(run, { ticket: "1" } as Started, access);
  const models = new ModelAccess(access, watch);
  const { port } = await site(t, (req, res) => models.call(req, res));
  const headers = { "x-api-key": models.env("").OPENAI_API_KEY as string };
  for (const _ of answers) {
    const call = { host: "127.0.0.1", port, path: "/openai/responses", method: "POST", headers };
    await new Promise((resolve) => request(call, (answer) => resolve(text(answer))).end('{"model":"m"}'));
  }
  await models.close();
  return [watch.trouble?.kind, spent.length];
}

const failed = (code: string, usage?: object) => ({ type: "response.failed", response: { error: { code }, usage } });

const IN_A_REPLY: [string, object, string | undefined, number][] = [
  ["no credit", { type: "error", error: { type: "insufficient_quota" } }, "key", 0],
  ["a rate limit", failed("rate_limit_exceeded"), "limit", 0],
  ["an overload", failed("server_error"), "outage", 0],
  ["an overload with a count", failed("server_error", { input_tokens: 5, output_tokens: 5 }), "outage", 1],
  ["a prompt that is too long", failed("context_length_exceeded"), undefined, 1],
];
for (const [name, event, kind, calls] of IN_A_REPLY) {
  test(`${name} inside a reply is ${kind ?? "the request's own fault"}, and is ${calls ? "" : "not "}billed`, async (t) =>
    assert.deepEqual(await pass(t, [200, event]), [kind, calls]));
}

test("an endpoint that gives no counts is seen to recover", async (t) => {
  assert.deepEqual(await pass(t, [500, {}], [200, { type: "response.completed" }]), [undefined, 1]);
});

test("promise 7: waits keep adding up while each pass fails after a good call", () => {
  const state = new State();
  const apply = (event: object) => state.apply({ at: "2030-05-01T12:01:00Z", ...event } as Stored);
  const endsAs = (outcome: string) => {
    apply({ type: "spend", ticket: "1", account: "KEY", usd: 0 });
    apply({ type: "pass", ticket: "1", step: "implement", outcome, issues: [], followups: [], changelog: [] });
    return state.limits.get("KEY")?.strikes;
  };
  apply({ type: "limit", account: "KEY", until: "2030-05-01T12:00:00Z", strikes: 3 });
  assert.deepEqual([endsAs("interrupted"), endsAs("done")], [3, undefined]);
});

test("a night's outage holds no ticket, and one that keeps failing slows no other", async () => {
  const state = new State();
  const apply = (minutesAgo: number, event: object) =>
    state.apply({ at: new Date(Date.now() - minutesAgo * 60_000).toISOString(), ...event } as Stored);
  const ended = { type: "pass", step: "implement", issues: [], followups: [], changelog: [] };
  const fails = (minutesAgo: number) =>
    apply(minutesAgo, { ...ended, ticket: "1", outcome: "interrupted", outage: "status 500" });
  const progress = (id: string) => state.tickets.get(id) ?? FRESH;
  const run = { config: {}, journal: { read: () => state } } as Run;
  const order = async () => {
    const entries = ["1", "2"].map((id) => ({ ticket: { id }, progress: progress(id) }) as Entry);
    return (await new Backoff(run, true, () => {}).sift(entries)).free.map(({ ticket }) => ticket.id).join();
  };

  for (let ago = 20 * 60; ago > 60; ago -= 5) fails(ago);
  assert.deepEqual([needsPerson(progress("1"), run.config), await order()], [undefined, "1,2"]);
  fails(6);
  assert.equal(await order(), "2,1");
  fails(0);
  assert.equal(await order(), "2");

  apply(0, { type: "limit", account: "KEY", until: "2999-01-01T00:00:00Z", strikes: 9 });
  apply(0, { type: "spend", ticket: "1", account: "KEY", usd: 0 });
  apply(0, { ...ended, ticket: "1", outcome: "done" });
  assert.deepEqual([state.limits.get("KEY")?.strikes, progress("1").outages], [0, undefined]);
});

test("a connection that Copilot loses is an outage, although its error has no status", () => {
  const read = copilot();
  const error = { type: "session.error", data: { errorType: "query", message: "Failed to get response" } };
  assert.equal(read(error)?.trouble, undefined);
  read({ type: "model.call_final_result", data: { result: "transport_error" } });
  assert.equal(read(error)?.trouble?.kind, "outage");
});
