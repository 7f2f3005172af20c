// agent.config as people type it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import fc from "fast-check";
import { type Config, loadConfig } from "../lib/config/config.ts";

const root = mkdtempSync(join(tmpdir(), "nightcrew-"));
after(() => rmSync(root, { recursive: true }));

function load(text: string | Buffer, local = "", env: NodeJS.ProcessEnv = {}): Config {
  writeFileSync(join(root, "agent.config"), text);
  writeFileSync(join(root, "agent.config.local"), local);
  return loadConfig(root, env);
}
const gate = (typed: string): string | undefined => load(`GATE_TEST=${typed}`).gates[0]?.command;

test("line ends, a BOM, case, spacing, quotes and comments change nothing", () => {
  const style = fc.record({
    start: fc.constantFrom("", "\uFEFF", "\n", "# it's a comment\n"),
    margin: fc.constantFrom("", "  ", "\t", "export "),
    lower: fc.boolean(),
    equals: fc.constantFrom("=", " = ", "\t=\u00a0"),
    quote: fc.constantFrom("", '"', "'", "`"),
    end: fc.constantFrom("", "  ", " # it's why", "\n"),
    eol: fc.constantFrom("\n", "\r\n", "\r"),
  });
  const settings = Object.entries({ AGENT_BATCH: "3", AGENT_MERGE: "squash", AGENT_PROTECTED: "a/** b" });
  const expected = load(settings.map((pair) => pair.join("=")).join("\n"));
  assert.deepEqual([expected.AGENT_BATCH, expected.AGENT_PROTECTED], [3, ["a/**", "b"]]);
  const property = fc.property(style, ({ start, margin, lower, equals, quote, end, eol }) => {
    const lines = settings.map(
      ([key, value]) => margin + (lower ? key.toLowerCase() : key) + equals + quote + value + quote + end,
    );
    assert.deepEqual(load((start + lines.join("\n")).replaceAll("\n", eol)), expected);
  });
  fc.assert(property, { seed: 12, numRuns: 300 });
});

test("a command reaches the shell whole", () => {
  for (const typed of [
    "grep -v '#' a && npm test",
    'echo "a # b" && test $# = 0',
    "npx x#main && npm test",
    '"./my script" && "./other"',
    "echo \\# $HOME `date`",
    "npm test # it's slow",
  ])
    assert.equal(gate(typed), typed);
  assert.equal(gate('"a # b" # why'), "a # b");
});

test("promise 1: any line of a gate can fail it", () => {
  const exitCode = (typed: string): number | null => spawnSync("bash", ["-c", gate(typed) ?? ""]).status;
  assert.deepEqual(["'true\n true'", "'false\n true'", '"false\\ntrue"'].map(exitCode), [0, 1, 1]);
});

test("a list keeps the quotes around each of its paths", () => {
  assert.deepEqual(load('AGENT_PROTECTED="a b" "c #d" # why').AGENT_PROTECTED, ["a b", "c #d"]);
});

test("promise 1: a gate is read whole or refused, and never cut short", () => {
  const piece = fc.constantFrom("a", " ", "#", "'", '"', "\\", ";", "&&", "$x", "=");
  const property = fc.property(fc.array(piece), (pieces) => {
    const typed = `run ${pieces.join("")} last`;
    let command: string | undefined;
    try {
      command = gate(typed);
    } catch (error) {
      return assert.match(String(error), /agent\.config:1: GATE_TEST (would be cut short|ends in a backslash)/);
    }
    assert.equal(command, typed);
  });
  fc.assert(property, { seed: 12, numRuns: 500 });
});

test("a mistake is an error that names the line and the fix", () => {
  const cases: Record<string, RegExp> = {
    "AGENT_CONCURENCY=2": /unknown key AGENT_CONCURENCY \(did you mean AGENT_CONCURRENCY\?\)/,
    "GATES_LINT=x": /did you mean GATE_LINT/,
    "AGENT_MERGE=sqash": /did you mean squash/,
    "AGENT_BATCH=1,000": /whole number/,
    "agent_setup=x": /AGENT_SETUP is already set at agent.config:2/,
    "GATE_TEST: npm test": /expected KEY=value/,
    "GATE_TEST=grep #todo src && npm test": /cut short at #/,
    "GATE_TEST=true;#npm test": /cut short at #/,
    "GATE_TEST=#npm test": /cut short at #/,
    "AGENT_BASE=fix#12": /cut short at #/,
    "GATE_TEST=npm test \\\n  --all": /ends in a backslash/,
    'GATE_TEST="npm test': /never closed/,
    'GATE_TEST="npm test\nGATE_LINT=npm run lint"': /runs on over the next setting/,
    'GATE_TEST="echo \\"a\\""': /leave out the outer quotes/,
    "GATE_TEST=“npm test”": /curly quote/,
    "GATE_TEST=npm\u00a0test": /no-break space/,
    "GH_TOKEN=made-up": /is a secret/,
  };
  for (const [line, cause] of Object.entries(cases)) {
    const text = `# Settings\nAGENT_SETUP='a\nb'\n${line}\n`;
    assert.throws(() => load(text), cause, line);
    assert.throws(() => load(text), /agent\.config:4: /, line);
  }
  assert.throws(() => load("", "\nAGENT_BATCH=x"), /agent\.config\.local:2: /);
  assert.throws(() => load("", "", { AGENT_BATCH: "x" }), /environment: AGENT_BATCH/);
  assert.throws(() => load(Buffer.from("\uFEFFAGENT_BATCH=1", "utf16le")), /agent\.config: .*save it as UTF-8/);
});

test("agent.config.local overrides agent.config, and the environment overrides both", () => {
  const config = load("AGENT_BATCH=1\nAGENT_REPAIRS=1\nAGENT_GATE_SLOTS=1", "AGENT_BATCH=5\nAGENT_REPAIRS=5", {
    AGENT_BATCH: "7",
  });
  assert.deepEqual([config.AGENT_BATCH, config.AGENT_REPAIRS, config.AGENT_GATE_SLOTS], [7, 5, 1]);
});

test("gates come from the files only, in file order", () => {
  const { gates } = load("GATE_Z=z\nGATE_2=two\nGATE_1=one\nGATE_OFF=x", "GATE_A=a\nGATE_Z=mine\nGATE_OFF=", {
    GATE_2: "true",
    GATE_NEW: "true",
  });
  assert.deepEqual(
    gates.map(({ name, command }) => `${name}=${command}`),
    ["z=mine", "2=two", "1=one", "a=a"],
  );
});
