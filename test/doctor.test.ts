import assert from "node:assert/strict";
import test from "node:test";
import { loadConfig } from "../lib/config/config.ts";
import { judgeSpace, suggest } from "../lib/doctor/machine.ts";
import { trials } from "../lib/doctor/models.ts";
import { programsIn } from "../lib/doctor/programs.ts";
import { adviceFor } from "../lib/sandboxes/advice.ts";

const GB = 2 ** 30;

test("the programs of a command are found, and nothing that is not one", () => {
  const cases = {
    "CI=1 npm test 2>&1 | tee 'a; b' && (cd web; pnpm lint) # or; yarn": "npm tee pnpm",
    "set -e\nif ! cargo fmt; then exit 1; fi\ngo vet \\\n  all": "cargo go",
    'for f in a b; do ruff "$f" $(git ls-files | sort); done': "ruff",
    "./gradlew test && $TOOL x && .venv/bin/pytest": "",
    "python3 -m venv v && . v/bin/activate && pytest": "python3",
    "PATH=bin:$PATH mine": "",
    "if command -v shellcheck; then shellcheck x; fi": "",
    "cat <<END\nwords\nEND": "cat",
    "eslint . && tsc": "eslint tsc",
  };
  for (const [command, names] of Object.entries(cases)) assert.equal(programsIn(command).join(" "), names, command);
});

test("each usual cause gets its own fix", () => {
  const advice = (backend, complaint, sysctls = {}, platform = "linux") =>
    adviceFor(backend, complaint, { platform, sysctl: (name) => sysctls[name], path: () => "/usr/bin/bwrap" });
  const denied = "bwrap: setting up uid map: Permission denied";
  const apparmor = { "kernel.apparmor_restrict_unprivileged_userns": "1" };
  assert.match(advice("bwrap", denied, apparmor), /"\/usr\/bin\/bwrap" flags=\(unconfined\) \{ userns, \}.*_parser -r/);
  assert.match(advice("bwrap", denied, { ...apparmor, "user.max_user_namespaces": "0" }), /max_user_namespaces=15000/);
  assert.match(advice("bwrap", denied, { "kernel.unprivileged_userns_clone": "0" }), /userns_clone=1/);
  assert.match(advice("bwrap", denied), /outside that container/);
  assert.match(advice("docker", "permission denied while trying to connect to the docker API"), /usermod -aG docker/);
  assert.match(advice("docker", "Cannot connect to the Docker daemon at unix:///x", {}, "darwin"), /open -a Docker/);
  assert.equal(advice("docker", "the image did not build (permission denied)"), undefined);
});

test("concurrency is bound by cores or by memory, and is never zero", () => {
  assert.deepEqual(suggest(8, 64 * GB), { agents: 16, gates: 4 });
  assert.deepEqual(suggest(16, 8 * GB), { agents: 3, gates: 1 });
  assert.deepEqual(suggest(1, GB / 2), { agents: 1, gates: 1 });
});

test("little disk is a warning, and almost none a failure", () => {
  assert.equal([0.1, 2, 50].map((size) => judgeSpace("here", size * GB).verdict).join(), "FAIL,warn,ok");
});

test("each distinct runtime and model is tried once", () => {
  const tried = (env) =>
    trials("/nowhere", loadConfig("/nowhere", env)).map(
      ({ adapter, model, roles }) => `${adapter.name}/${model} ${roles}`,
    );
  assert.deepEqual(tried({}), ["claude/ implement,repair,resolve", "claude/ review"]);
  assert.deepEqual(tried({ AGENT_MODEL: "a", AGENT_MODEL_SECOND_REVIEW: "b", AGENT_RUNTIME_FALLBACK: "codex" }), [
    "claude/a implement,review,repair,resolve",
    "claude/b second review",
    "codex/ fallback",
  ]);
});
