import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import test from "node:test";
import { programsIn } from "../lib/landing/controls.ts";
import { readEnvFiles, withPorts } from "../lib/stacks/env-files.ts";
import { sourceOf } from "../lib/stacks/images.ts";
import { isolate } from "../lib/stacks/isolate.ts";
import { composeFile } from "../lib/stacks/layout.ts";
import { filesRead, locate } from "../lib/stacks/read.ts";
import { Repository } from "./support/repository.ts";

function folderWith(t, files) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "nightcrew-")));
  t.after(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

const ROOT = "/no/such/project";
const isolated = (api, rest = {}) =>
  isolate({ services: { api: { image: "a", ...api } }, ...rest }, (path) => locate(ROOT, path));
const bind = (source, target = "/app") => ({ type: "bind", source, target });

test("promise 2: what cannot be isolated is refused by name", () => {
  const keys =
    "privileged network_mode pid ipc uts userns_mode cgroup devices cap_add gpus sysctls volumes_from provider use_api_socket post_start runtime newer_key";
  for (const key of keys.split(" "))
    assert.throws(() => isolated({ [key]: "x" }), new RegExp(`service api has ${key};`));
  for (const [api, rest, said] of [
    [{ volumes: [bind("/no/such/engine.sock")] }, {}, /mounts \/no\/such\/engine.sock, which is outside/],
    [{ volumes: [bind(`${ROOT}-other`)] }, {}, /outside/],
    [{ volumes: [{ type: "image" }] }, {}, /mount of type image/],
    [{ security_opt: ["seccomp:unconfined"] }, {}, /seccomp:unconfined/],
    [{ build: { context: "/no/such" } }, {}, /builds from \/no\/such,/],
    [{ build: { context: "https://example.invalid/a.git" } }, {}, /outside/],
    [{ build: { context: ROOT, dockerfile: "../Dockerfile" } }, {}, /outside/],
    [{ build: { context: ROOT, ssh: ["default"] } }, {}, /has ssh/],
    [{ deploy: { resources: { reservations: { devices: [{}] } } } }, {}, /has devices/],
    [{ secrets: [{ source: "s" }] }, { secrets: { s: { file: "/no/such/key" } } }, /reads \/no\/such\/key/],
    [{}, { secrets: { s: { environment: "HOME" } } }, /secret s has environment/],
    [{}, { volumes: { v: { external: true } } }, /volume v has external/],
    [{}, { volumes: { v: { driver_opts: { o: "bind" } } } }, /volume v has driver_opts/],
    [{}, { networks: { n: { external: true } } }, /network n has external/],
    [{}, { networks: { n: { driver: "macvlan" } } }, /macvlan/],
  ])
    assert.throws(() => isolated(api, rest), said);
});

test("a stack's own file has no bind mount, published port, fixed name or variable from the host", () => {
  const plan = isolated(
    {
      privileged: false,
      container_name: "shop",
      restart: "always",
      environment: { FROM_HOST: null, HTTPS_PROXY: "theirs" },
      ports: [{ target: 80, published: "8080" }],
      volumes: [bind(ROOT), bind(`${ROOT}/conf`, "/etc/conf")],
    },
    { volumes: { data: { name: "shared" } } },
  );
  const site = {
    name: "s",
    labels: {},
    memory: "1g",
    images: { api: "id" },
    proxy: { HTTPS_PROXY: "hub" },
    moved: new Map(),
  };
  const { services, volumes } = composeFile({ ...plan, envFiles: {} }, site);
  const { ports, container_name, restart, environment, networks, mem_limit, volumes: mounts } = services.api;
  assert.deepEqual([ports, container_name, restart, mem_limit], [undefined, "s-api", "on-failure:5", "1g"]);
  assert.deepEqual(["FROM_HOST" in environment, environment.HTTPS_PROXY], [false, "hub"]);
  assert.deepEqual([networks, volumes.data], [{ default: { aliases: ["shop"] } }, { labels: {} }]);
  assert.ok(mounts.every(({ type }) => type === "volume"));
  const at = (path) => mounts.find(({ target }) => target === path).source;
  assert.equal(at("/app/conf"), at("/etc/conf"));
});

test("Compose is given only files that name nothing outside the repository", (t) => {
  const files = {
    "compose.yaml": "\uFEFFinclude: [ops/more.yaml]\r\n",
    "ops/more.yaml": "services: {a: {extends: {file: common.yaml, service: a}, ports: !reset []}}",
    "ops/common.yaml": "services: {a: {env_file: [{path: ../test.env}]}}",
    "test.env": "",
  };
  assert.deepEqual(filesRead(folderWith(t, files), ["compose.yaml"]), Object.keys(files));
  for (const [text, said] of [
    ["include: [../other.yaml]", /outside/],
    ["include: ['oci://example.invalid/a']", /not a plain path/],
    ["include: [{path: compose.yaml, project_directory: ..}]", /outside/],
    ["x-a: &a {env_file: /no/such.env}\nservices: {a: {<<: *a}}", /outside/],
    ["services: {a: {env_file: $FILE}}", /not a plain path/],
    ["services: {}\n---\nservices: {a: {extends: {file: ../a.yaml}}}", /outside/],
    ["include: [gone.yaml]", /the base has no gone.yaml/],
    ["services: [", /not valid YAML/],
  ])
    assert.throws(() => filesRead(folderWith(t, { "compose.yaml": text }), ["compose.yaml"]), said);
});

test("promise 4: files that Compose would read if a branch added them, and links to its files, define the stack", (t) => {
  const root = folderWith(t, {
    "real/compose.yaml": "services: {a: {env_file: [{path: local.env, required: false}]}}",
  });
  symlinkSync("real", join(root, "ops"));
  const expected = ["ops", "ops/compose.yaml", "ops/local.env", "real/compose.yaml"];
  assert.deepEqual(filesRead(root, ["ops/compose.yaml"]).sort(), expected);
});

test("promise 3: an env file with one of the kit's credentials is refused", (t) => {
  const root = folderWith(t, { a: "GH_TOKEN=made-up", b: "GH_TOKEN=\r\n" });
  const read = (path) => readEnvFiles({ repo: { root }, config: { AGENT_COMPOSE_ENV: [path] } });
  assert.throws(() => read("a"), /holds GH_TOKEN/);
  assert.throws(() => read("../a"), /from the repository's root/);
  assert.deepEqual(read("./b"), { b: "GH_TOKEN=\n" });
});

test("an env file's ports move only where they are on loopback", () => {
  const text = (port) =>
    `A=pg://localhost:${port}/a\nB=pg://db:5432\nPGHOST=127.0.0.1\nPGPORT="${port}"\nDB_HOST=db\nDB_PORT=5432\nC=localhost:54321\n`;
  assert.equal(withPorts(text(5432), new Map([[5432, 40000]])), text(40000));
});

test("promise 4: a script that a gate runs in a service is one of its programs", () => {
  assert.deepEqual(programsIn("in-service api bin/check --all"), ["bin/check"]);
});

test("promise 2: what agents land is not built with the engine's network until a person acts", async () => {
  const project = new Repository({ Dockerfile: "RUN bundle install", Gemfile: "" });
  const run = await project.open();
  const source = (base: string, of = run) => sourceOf(of, { base, controls: ["Dockerfile"] });
  const found = project.git("rev-parse", "main");
  assert.equal(await source(found), found);
  const landed = project.commit({ Gemfile: "system 'anything'" });
  assert.equal(await source(landed), found);
  assert.equal(await source(landed, await project.open()), landed);
  const approved = project.commit({ Dockerfile: "RUN bundle install --quiet" });
  assert.equal(await source(approved), approved);
});
