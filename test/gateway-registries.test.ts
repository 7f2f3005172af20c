// The host's registry settings: what a sandbox is told, and where the gateway adds a credential.

import assert from "node:assert/strict";
import { once } from "node:events";
import type { RequestListener, RequestOptions } from "node:http";
import { type TestContext, test } from "node:test";
import { connect, rootCertificates } from "node:tls";
import { redact } from "../lib/config/secrets.ts";
import { Gateway } from "../lib/gateway/gateway.ts";
import { authorizationFor, hostRegistries } from "../lib/gateway/registries.ts";
import { ask, clientOf, company, host, proxy, site, toLoopback } from "./support/network.ts";

const TOKEN = "made-up-0123456789";
const logins = () => hostRegistries().logins.map(({ url, authorization }) => `${url} ${authorization ?? "-"}`);
const told = () => new Gateway({ AGENT_ALLOW_HOSTS: [] }).toolSettings("/n");

test("with nothing special on the host, a sandbox is told nothing, and a login to npm is left alone", async (t) => {
  host(t, { SSL_CERT_FILE: "" }, { ".npmrc": `//registry.npmjs.org/:_authToken=${TOKEN}` });
  const { files, env } = await told();
  assert.deepEqual([files, env(""), logins()], [{}, {}, []]);
});

test("npm's registries get the credentials that npm would give them", async (t) => {
  const npmrc = `registry=https://overridden.test
    @a:registry=https://a.test/npm/a
    @b_b:registry = "https://b.test:8443/"
    @c:registry=https://c.test/
    @d:registry=https://me:in-the-address-1@d.test/
    //a.test/:_authToken=the-shorter-path
    //a.test/npm/:_authToken=\${A_TOKEN}
    //b.test:8443/:_auth=${btoa("me:pass:word-1")}
    //c.test/:username=me
    //c.test/:_password="${btoa("password-2")}"
    //main.test/other/:_authToken=of-another-path`;
  host(t, { A_TOKEN: TOKEN, NPM_CONFIG_REGISTRY: "https://main.test" }, { ".npmrc": npmrc });
  assert.deepEqual(logins(), [
    "https://main.test/ -",
    `https://a.test/npm/a/ Bearer ${TOKEN}`,
    `https://b.test:8443/ Basic ${btoa("me:pass:word-1")}`,
    `https://c.test/ Basic ${btoa("me:password-2")}`,
    `https://d.test/ Basic ${btoa("me:in-the-address-1")}`,
  ]);
  assert.equal(
    (await told()).files["/n/npmrc"]?.trim(),
    "registry=https://main.test/\n@a:registry=https://a.test/npm/a/\n@b_b:registry=https://b.test:8443/\n@c:registry=https://c.test/\n@d:registry=https://d.test/",
  );
  for (const secret of [TOKEN, "pass:word-1", "password-2", btoa("password-2"), "in-the-address-1"])
    assert.equal(redact(secret), "[redacted]");
});

test("pip, uv and Go are told the same addresses, less the credentials", (t) => {
  const conf = `[global]\nindex-url: https://me:one@a.test/py/simple\ntimeout = 9\n[install]\nextra_index_url =\n  https://b.test/simple/\n  # off\n  https://token@c.test/+simple\n`;
  const env = {
    PIP_CONFIG_FILE: "~/pip.conf",
    UV_INDEX: "my-own=https://d.test/simple",
    UV_INDEX_MY_OWN_USERNAME: "u",
    UV_INDEX_MY_OWN_PASSWORD: "p",
    GOPROXY: "https://me:two@e.test/go|https://f.test,direct",
    GONOSUMDB: "corp.test",
  };
  host(t, env, { "pip.conf": conf });
  assert.deepEqual(hostRegistries().env, {
    PIP_INDEX_URL: "https://a.test/py/simple",
    PIP_EXTRA_INDEX_URL: "https://b.test/simple/ https://c.test/+simple",
    UV_INDEX: "my-own=https://d.test/simple",
    GOPROXY: "https://e.test/go|https://f.test,direct",
    GONOSUMDB: "corp.test",
  });
  assert.deepEqual(logins(), [
    `https://a.test/py/ Basic ${btoa("me:one")}`,
    "https://b.test/ -",
    `https://c.test/ Basic ${btoa("token:")}`,
    `https://d.test/ Basic ${btoa("u:p")}`,
    `https://e.test/go/ Basic ${btoa("me:two")}`,
    "https://f.test/ -",
  ]);
});

test("an address that cannot be split from its password is refused, without showing it", (t) => {
  host(t, { PIP_INDEX_URL: "https://me:hunter/2@a.test/simple" });
  assert.throws(hostRegistries, { message: /^PIP_INDEX_URL must be(?!.*hunter)/ });
});

test("the host's authorities reach a sandbox, and a private key beside them does not", async (t) => {
  const pem = `-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n${company.certificate}`;
  host(
    t,
    { SSL_CERT_FILE: "", NODE_EXTRA_CA_CERTS: "/no/such/file" },
    { ".npmrc": "cafile=~/both.pem", "both.pem": pem },
  );
  const { files, env } = await told();
  assert.equal(files[env("").NODE_EXTRA_CA_CERTS ?? ""]?.trim(), company.certificate.trim());
  for (const one of [company.certificate.trim(), ...rootCertificates])
    assert.ok(files[env("").SSL_CERT_FILE ?? ""]?.includes(one));
  assert.doesNotMatch(JSON.stringify(files), /PRIVATE KEY/);
});

test("promise 3: a credential goes only with a read from under its registry's path", () => {
  const list = [
    { url: new URL("https://a.test/npm/"), authorization: "outer" },
    { url: new URL("https://a.test/npm/team/"), authorization: "inner" },
  ];
  const given = (path: string, method = "GET") => authorizationFor(list, method, new URL(path, "https://a.test"));
  for (const path of ["/npm/@a%2fb", "/npm/b/-/b-1.tgz", "/npm/auth", "/npm/auth/-/auth-1.tgz"])
    assert.equal(given(path), "outer", path);
  assert.equal(given("/npm/team/b", "HEAD"), "inner");
  for (const method of ["PUT", "POST", "DELETE", "PATCH"]) assert.equal(given("/npm/b", method), undefined);
  const outside = `/ /npm2/b /npm/../b /npm/%2e%2e/b /npm/..%2fb /npm/..%5cb /npm/..;/b /npm/%252e%252e/b http://a.test/npm/b
    https://a.test:444/npm/b https://b.test/npm/b /npm/-/npm/v1/tokens /npm//-/whoami /npm/%2d/whoami /npm/auth/scope`;
  assert.deepEqual(
    outside.split(/\s+/).filter((path) => given(path)),
    [],
  );
});

/** A private registry at https://<name>/npm/, and a way to ask it through a tunnel as a sandbox would. */
async function registry(t: TestContext, name: string, answer?: RequestListener, signedFor: string = name) {
  const server = await site(t, answer, signedFor);
  const via = await proxy(t, "me:x", server.port);
  const place = `${name}:${server.port}`;
  const npmrc = `registry=https://${place}/npm/\n//${place}/:_authToken=${TOKEN}`;
  host(t, { HTTPS_PROXY: `http://me:x@127.0.0.1:${via.port}` }, { ".npmrc": npmrc });
  const gateway = new Gateway({ AGENT_ALLOW_HOSTS: [] }, toLoopback);
  const client = await clientOf(t, gateway);
  const ca = (await gateway.toolSettings("")).files["/extra.pem"];
  async function get(path: string, options: RequestOptions = {}) {
    const socket = connect({ socket: (await client.tunnel(place)).socket, host: name, ca });
    await once(socket, "secureConnect");
    return ask({ path, ...options, createConnection: () => socket });
  }
  return { ...server, client, get, place };
}

for (const name of ["127.0.0.1", "registry.corp.test"]) {
  test(`promise 3: the gateway ends TLS for ${name}, and adds its token to reads alone`, async (t) => {
    const { get, seen, client, place } = await registry(t, name, (_req, res) =>
      res.setHeader("set-cookie", "a=b").end("hello"),
    );
    const answer = await get("/npm/a", { headers: { host: "other.test", "x-http-method-override": "PUT" } });
    assert.deepEqual([answer.body, answer.headers["set-cookie"]], ["hello", undefined]);
    await get("/npm/a", { method: "PUT" });
    await get("/admin");
    assert.equal((await get("http://other.test/npm/a")).status, 400);
    assert.deepEqual(
      seen.map(({ headers }) => headers.authorization),
      [`Bearer ${TOKEN}`, undefined, undefined],
    );
    assert.deepEqual([seen[0]?.headers.host, seen[0]?.headers["x-http-method-override"]], [place, undefined]);
    await client.drained();
  });
}

test("a redirect is handed to the client, and not followed with the token", async (t) => {
  const other = await site(t);
  const location = `http://127.0.0.1:${other.port}/npm/a`;
  const { get, client } = await registry(t, "127.0.0.1", (_req, res) => res.writeHead(302, { location }).end());
  assert.equal((await get("/npm/a")).headers.location, location);
  assert.equal((await client.ask(location)).status, 403);
  assert.equal(other.sockets.length, 0);
});

test("the token is not sent to a server with the wrong certificate", async (t) => {
  const { get, seen } = await registry(t, "127.0.0.1", undefined, "other.test");
  assert.deepEqual([(await get("/npm/a")).status, seen.length], [502, 0]);
});

test("a client that does not speak TLS to such a registry is dropped, and the gateway carries on", async (t) => {
  const { get, client, place } = await registry(t, "127.0.0.1");
  assert.doesNotMatch(await client.raw(`CONNECT ${place} HTTP/1.1\r\n\r\nGET /npm/a HTTP/1.1\r\n\r\n`), /hello/);
  await client.drained();
  assert.equal((await get("/npm/a")).body, "hello");
});

test("a registry on plain http gets its credential, asked directly or through a tunnel", async (t) => {
  const { port, seen } = await site(t);
  host(t, { GOPROXY: `http://me:x@127.0.0.1:${port}/go` });
  const client = await clientOf(t, new Gateway({ AGENT_ALLOW_HOSTS: [] }, toLoopback));
  await client.ask(`http://127.0.0.1:${port}/go/a`);
  const { socket } = await client.tunnel(`127.0.0.1:${port}`);
  await ask({ path: "/go/a", createConnection: () => socket });
  assert.deepEqual(
    seen.map(({ headers }) => headers.authorization),
    Array(2).fill(`Basic ${btoa("me:x")}`),
  );
});
