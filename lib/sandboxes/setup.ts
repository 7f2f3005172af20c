// AGENT_SETUP, and the files that decide what it installs.

import type { Config } from "../config/config.ts";
import type { Red } from "../events.ts";
import { matcher } from "../globs.ts";
import type { Log } from "../log.ts";
import type { Run } from "../run.ts";
import { some } from "../terminal.ts";
import { SandboxLost } from "./connection.ts";
import { checkNotDropped } from "./dropped.ts";
import { type Sandbox, TimedOut } from "./sandbox.ts";

const MANIFESTS = [
  "package.json",
  "package-lock.json",
  "npm-shrinkwrap.json",
  "pnpm-{lock,workspace}.yaml",
  "yarn.lock",
  "bun.lock{,b}",
  ".npmrc",
  ".yarnrc{,.yml}",
  "deno.{json,jsonc,lock}",
  "**/patches/*.patch",
  "pyproject.toml",
  "setup.{py,cfg}",
  "*{requirements,constraints}*.{txt,in}",
  "**/requirements/*.{txt,in}",
  "{uv,poetry,pdm}.lock",
  "Pipfile{,.lock}",
  "Gemfile{,.lock}",
  "*.gemspec",
  "go.{mod,sum,work}",
  "Cargo.{toml,lock}",
  "composer.{json,lock}",
  "mix.{exs,lock}",
  "pom.xml",
  "*.gradle{,.kts}",
  "*.{cs,fs,vb}proj",
  "packages.lock.json",
  "Directory.*.props",
  "pubspec.{yaml,lock}",
  "Package.{swift,resolved}",
  ".{tool-versions,nvmrc,node-version,python-version,ruby-version}",
  "rust-toolchain{,.toml}",
];

export function isSetupInput(config: Config): (path: string) => boolean {
  return matcher([...MANIFESTS, ...config.AGENT_SETUP_INPUTS]);
}

/** Runs setup or a gate, with no stdin and no token. Returns why it is red, if it is. */
export async function check(
  run: Run,
  sandbox: Sandbox,
  log: Log,
  gate: string,
  command: string,
): Promise<Red | undefined> {
  log.section(`${gate}: ${command}`);
  sandbox.gateway.refused.clear();
  let reason: string;
  try {
    const options = { env: run.env, seconds: run.config.AGENT_GATE_TIMEOUT, signal: run.signal };
    const code = await sandbox.run(command, { ...options, stdout: (lines) => log.write(lines) });
    if (code === 0) return undefined;
    reason = `exit code ${code}`;
  } catch (error) {
    if (!(error instanceof TimedOut || error instanceof SandboxLost)) throw error;
    // If the engine or the way to it is what died, these throw, and no ticket is blamed.
    await checkNotDropped(sandbox);
    await sandbox.restart();
    reason = error.message;
  }
  const refused = [...sandbox.gateway.refused];
  if (refused.length > 0) reason += `; it was refused ${some(refused)}, which AGENT_ALLOW_HOSTS would allow`;
  log.saveExcerpt();
  return { gate, command, reason, log: log.path };
}
