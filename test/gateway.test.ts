// The gateway as a proxy: which hosts it lets through, and how it uses the host's own proxy.

import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { redact } from "../lib/config/secrets.ts";
import { Gateway } from "../lib/gateway/gateway.ts";
import { isAllowed, isPrivate } from "../lib/gateway/hosts.ts";
import { proxyFor } from "../lib/gateway/proxy.ts";
import { outgoing } from "../lib/gateway/upstream.ts";
import { clientOf, host, listen, proxy, site, toLoopback } from "./support/network.ts";

async function open(t: TestContext, hosts: string[], resolve = toLoopback, env = {}) {
  host(t, env);
  const gateway = new Gateway({ AGENT_ALLOW_HOSTS: hosts }, resolve);
  return { ...(await clientOf(t, gateway)), refused: () => [...gateway.refused] };
}
const unknownName = () => Promise.reject(new Error("no such name"));

test("a pattern allows its own name and ports, and no others", () => {
  const cases: [string, string, number, boolean][] = [
    ["a.test", "a.test", 443, true],
    ["A.Test", "a.test", 80, true],
    ["a.test", "a.test", 22, false],
    ["a.test", "b.a.test", 443, false],
    ["a.test", "a.test.b.test", 443, false],
    ["a.test:5432", "a.test", 5432, true],
    ["a.test:5432", "a.test", 443, false],
    ["*.a.test", "c.b.a.test", 443, true],
    ["*.a.test", "a.test", 443, false],
    ["*.a.test", "nota.test", 443, false],
    ["*.a.test:81", "b.a.test", 81, true],
    ["*.0.0.1", "127.0.0.1", 80, false],
    ["[0:0:0:0:0:0:0:1]:81", "[::1]", 81, true],
    ["[::1]", "[::1]", 1, false],
  ];
  for (const [pattern, host, port, expected] of cases)
    assert.equal(isAllowed([pattern], { host, port }), expected, `${pattern} for ${host}:${port}`);
});

test("private addresses are told from public ones, in every spelling", () => {
  const barred = `0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255 192.168.1.1 :: ::1 fd00::1
    fe80::1 fe80::1%eth0 ::ffff:10.0.0.1 ::ffff:7f00:1 64:ff9b::a00:1`;
  const open = `172.15.0.1 172.32.0.1 100.128.0.1 192.0.2.1 198.51.100.1 203.0.113.1 198.18.0.1 198.19.255.255
    2001:db8::1 ::ffff:192.0.2.1 64:ff9b::c000:201`;
  assert.deepEqual(
    barred.split(/\s+/).filter((address) => !isPrivate(address)),
    [],
  );
  assert.deepEqual(open.split(/\s+/).filter(isPrivate), []);
});

test("a plain request reaches an allowed host, with its body and under that host's own name", async (t) => {
  const { port, seen } = await site(t, (req, res) => req.pipe(res.writeHead(201, { "x-made": "yes" })));
  const client = await open(t, [`127.0.0.1:${port}`]);
  const headers = { host: "other.test", "proxy-authorization": "Basic eDp5", "x-mine": "1" };
  const answer = await client.ask(`http://127.0.0.1:${port}/a?b`, { method: "PUT", headers }, "the body");
  assert.deepEqual([answer.status, answer.headers["x-made"], answer.body], [201, "yes", "the body"]);
  const got = seen[0]?.headers;
  assert.deepEqual(
    [seen[0]?.url, got?.host, got?.["proxy-authorization"], got?.["x-mine"]],
    ["/a?b", `127.0.0.1:${port}`, undefined, "1"],
  );
});

test("promise 3: a host that is not allowed is refused and recorded, and nothing connects to it", async (t) => {
  const [allowed, other] = [await site(t), await site(t)];
  const client = await open(t, [`127.0.0.1:${allowed.port}`, "127.0.0.1"]);
  assert.equal((await client.tunnel(`127.0.0.1:${other.port}`)).status, 403);
  assert.equal((await client.ask(`http://Other.test:${allowed.port}/`)).status, 403);
  assert.equal((await client.ask(`http://127.0.0.1:${allowed.port}@127.0.0.1:${other.port}/`)).status, 403);
  assert.deepEqual(client.refused(), [`127.0.0.1:${other.port}`, `other.test:${allowed.port}`]);
  assert.equal(allowed.sockets.length + other.sockets.length, 0);
});

test("the record of refusals is bounded", async (t) => {
  const client = await open(t, [], unknownName);
  for (let i = 0; i < 60; i++) await client.ask(`http://${i}${"x".repeat(300)}.test/`);
  assert.deepEqual(
    client.refused().map(({ length }) => length),
    Array(50).fill(200),
  );
});

test("odd targets are refused, and the gateway carries on", async (t) => {
  const { port, sockets } = await site(t);
  const client = await open(t, [`127.0.0.1:${port}`, `*.a.test:${port}`, "b.test:99999", "b.test:0"]);
  const odd = [
    `.a.test:${port}`,
    `x@127.0.0.1:${port}`,
    `127.0.0.1:${port}/x`,
    `127.0.0.1:${port + 65536}`,
    `[:::]:${port}`,
    "b.test:99999",
    "b.test:0",
    "b.test",
    `:${port}`,
  ];
  for (const target of odd)
    assert.match(await client.raw(`CONNECT ${target} HTTP/1.1\r\n\r\n`), /^HTTP\/1.1 40[03]/, target);
  for (const path of [`https://127.0.0.1:${port}/`, `ftp://127.0.0.1:${port}/`, "http://[/", "*"])
    assert.equal((await client.ask(path)).status, 400, path);
  assert.equal((await client.ask(`http://127.0.0.1:${port}/`, { method: "TRACE" })).status, 400);
  assert.equal(sockets.length, 0);
  assert.equal((await client.ask(`http://127.0.0.1:${port}/`)).body, "hello");
});

test("a tunnel carries bytes that were sent early, and an answer that comes after the client's end", async (t) => {
  const server = await listen(t, (socket) => {
    let got = "";
    socket
      .on("data", (chunk) => {
        got += chunk;
      })
      .on("end", () => socket.end(got.toUpperCase()));
  });
  const client = await open(t, [`127.0.0.1:${server.port}`]);
  assert.match(
    await client.raw(`CONNECT 127.0.0.1:${server.port} HTTP/1.1\r\n\r\nearly`),
    /^HTTP\/1.1 200 .*\r\n\r\nEARLY$/,
  );
  await Promise.all([server.drained(), client.drained()]);
});

test("a client that hangs up leaves no connection behind", async (t) => {
  const server = await site(t, (_req, res) => res.write("never ends"));
  const client = await open(t, [`127.0.0.1:${server.port}`]);
  const [answer] = await once(request({ ...client.at, path: `http://127.0.0.1:${server.port}/` }).end(), "response");
  answer.destroy();
  const { socket } = await client.tunnel(`127.0.0.1:${server.port}`);
  socket.write("GET / HTTP/1.1\r\nhost: x\r\n\r\n");
  await once(socket, "data");
  socket.destroy();
  await Promise.all([server.drained(), client.drained()]);
  assert.equal(server.sockets.length, 2);
});

test("a name that is unknown, or a server that talks nonsense, gives 502", async (t) => {
  const replies = [
    "",
    "nonsense\r\n\r\n",
    "HTTP/1.1 099 Odd\r\n\r\n",
    "HTTP/1.1 101 Up\r\nconnection: upgrade\r\nupgrade: x\r\n\r\n",
  ];
  const { port } = await listen(t, (socket) => socket.once("data", () => socket.end(replies.pop() ?? "")));
  const client = await open(t, [`127.0.0.1:${port}`, "a.test"], unknownName);
  while (replies.length > 0) assert.equal((await client.ask(`http://127.0.0.1:${port}/`)).status, 502);
  assert.equal((await client.tunnel("a.test:443")).status, 502);
  assert.match((await client.ask("http://a.test/")).body, /cannot reach a.test: no such name/);
});

test("promise 2: an allowed name does not lead to a private address, and the refusal says what to add", async (t) => {
  const { port, sockets } = await site(t);
  const client = await open(t, [`*.a.test:${port}`, "127.0.0.1", `localhost:${port}`]);
  assert.equal((await client.tunnel(`db.a.test:${port}`)).status, 403);
  assert.equal((await client.ask(`http://db.a.test:${port}/`)).status, 403);
  assert.deepEqual(client.refused(), [`127.0.0.1:${port} (the private address of db.a.test)`]);
  assert.equal(sockets.length, 0);
  assert.equal((await client.ask(`http://localhost:${port}/`)).body, "hello");
});

test("a private address that the user named is reached, at the address that was checked", async (t) => {
  const { port } = await site(t);
  let lookups = 0;
  const client = await open(t, [`a.test:${port}`, `127.0.0.1:${port}`], () => {
    lookups++;
    return toLoopback();
  });
  assert.equal((await client.ask(`http://a.test:${port}/`)).body, "hello");
  assert.equal((await client.tunnel(`a.test:${port}`)).status, 200);
  assert.equal(lookups, 2);
});

test("the proxy variables are read in either case, and NO_PROXY and loopback go around them", (t) => {
  host(t, {
    https_proxy: "secure.test:1",
    HTTP_PROXY: "http://plain.test:2",
    no_proxy: "corp.test, .dot.test,*.star.test,port.test:81,10.0.0.0/8,fd00::1,",
  });
  const via = (address: string) => proxyFor(new URL(address))?.url.href;
  assert.deepEqual([via("https://a.test"), via("http://a.test")], ["http://secure.test:1/", "http://plain.test:2/"]);
  const direct =
    "corp.test a.corp.test a.dot.test a.star.test port.test:81 10.1.1.1 [fd00::1] localhost 127.0.0.2 [::1]";
  assert.deepEqual(
    direct.split(" ").filter((name) => via(`https://${name}`)),
    [],
  );
  assert.deepEqual(
    ["notcorp.test", "port.test", "192.0.2.1"].filter((name) => !via(`https://${name}`)),
    [],
  );
  process.env.no_proxy = "*";
  assert.equal(via("https://a.test"), undefined);
});

test("a proxy that cannot be used is named, without its password", (t) => {
  host(t, { HTTPS_PROXY: "socks5://me:hunter2@proxy.test" });
  assert.throws(() => new Gateway({ AGENT_ALLOW_HOSTS: [] }), { message: /^HTTPS_PROXY must be an http(?!.*hunter2)/ });
});

test("tunnels, plain requests and model calls go through the host's proxy, with its login", async (t) => {
  const behind = await site(t, undefined, "model.test");
  const { port, seen } = await proxy(t, "me:p@ss-w0rd", behind.port);
  const address = `http://me:p%40ss-w0rd@127.0.0.1:${port}`;
  const client = await open(t, ["a.test"], unknownName, { HTTP_PROXY: address, HTTPS_PROXY: address });
  assert.equal((await client.ask("http://a.test/x")).body, "proxied");
  assert.equal((await client.tunnel("a.test:443")).status, 200);
  assert.equal((await client.tunnel("b.test:443")).status, 403);
  const [answer] = await once((await outgoing(new URL("https://model.test/v1"), {})).end(), "response");
  assert.equal(await text(answer), "hello");
  assert.deepEqual(seen, ["GET http://a.test/x", "CONNECT a.test:443", "CONNECT model.test:443"]);
  assert.equal(redact(`p@ss-w0rd p%40ss-w0rd ${btoa("me:p@ss-w0rd")}`), "[redacted] [redacted] [redacted]");

  await assert.rejects(once((await outgoing(new URL("https://other.test"), {})).end(), "response"), /altnames/);
});

test("a proxy's refusal, which quotes the login, is passed on to nobody", async (t) => {
  const { port } = await proxy(t, "someone:else", (await site(t)).port);
  const address = `http://me:wrong-0ne@127.0.0.1:${port}`;
  const client = await open(t, ["a.test"], unknownName, { HTTP_PROXY: address, HTTPS_PROXY: address });
  assert.match(JSON.parse((await client.ask("http://a.test/")).body).error.message, /proxy answered 407$/);
  assert.match(await client.raw("CONNECT a.test:443 HTTP/1.1\r\n\r\n"), /^HTTP\/1.1 502 .*proxy answered 403\n$/s);
  await assert.rejects(once((await outgoing(new URL("https://a.test"), {})).end(), "response"), /proxy answered 403/);
});

test("behind a proxy too, a name that is known to be private is refused", async (t) => {
  const { port, seen } = await proxy(t, "me:x", (await site(t)).port);
  const client = await open(t, ["a.test"], toLoopback, { HTTPS_PROXY: `http://me:x@127.0.0.1:${port}` });
  assert.equal((await client.tunnel("a.test:443")).status, 403);
  assert.deepEqual(seen, []);
});

test("the host of the user's own model endpoint may be private, once it is allowed", async (t) => {
  const { port } = await proxy(t, "me:x", (await site(t)).port);
  host(t, { HTTPS_PROXY: `http://me:x@127.0.0.1:${port}` });
  const gateway = new Gateway({ AGENT_ALLOW_HOSTS: ["a.test"] }, toLoopback);
  gateway.models = { hosts: [], endpoints: [new URL("https://a.test/v1"), new URL("https://b.test/v1")] } as never;
  const client = await clientOf(t, gateway);
  assert.deepEqual(
    [(await client.tunnel("a.test:443")).status, (await client.tunnel("b.test:443")).status],
    [200, 403],
  );
});
