// The files of AGENT_COMPOSE_ENV. They are the only thing that a stack takes from the user's working folder.

import { join, posix } from "node:path";
import { parse } from "dotenv";
import { CREDENTIALS, guard, secret, secretsIn } from "../config/secrets.ts";
import { Fatal, messageOf } from "../failure.ts";
import type { Run } from "../run.ts";
import type { Env } from "../shell.ts";
import { normalized, readTextFile } from "../text-file.ts";

/** Each file's text, by its path from the root. */
export function readEnvFiles({ repo, config }: Pick<Run, "repo" | "config">): Env {
  const read = (typed: string): [string, string] => {
    const path = posix.normalize(typed);
    try {
      if (/^(\/|\.\.\/|\.git\/)/.test(path)) throw new Error("it must be a path from the repository's root");
      const text = normalized(readTextFile(join(repo.root, path)));
      const values = parse(text);
      const isCopied = (value: string = ""): boolean => value.length >= 8 && text.includes(value);
      const held = CREDENTIALS.find((name) => values[name] || isCopied(secret(name)));
      if (held) throw new Error(`it holds ${held}, which never enters a sandbox`);
      return [path, text];
    } catch (error) {
      throw new Fatal(`AGENT_COMPOSE_ENV names ${typed}, which cannot be copied in: ${messageOf(error)}`);
    }
  };
  return Object.fromEntries(config.AGENT_COMPOSE_ENV.map(read));
}

/** A value that is committed, as in .env.example, is no secret, and guarding it would refuse ordinary work. */
export async function guardSecrets({ repo }: Run, base: string, files: Env): Promise<void> {
  const secrets = Object.values(files)
    .flatMap((text) => Object.entries(parse(text)))
    .flatMap(([name, value]) => secretsIn(name, value))
    .flatMap((value) => value.split("\n"))
    .filter((value) => value.length >= 8);
  if (secrets.length === 0) return;
  const { stdout } = await repo.sh.with({ input: secrets.join("\n") }).try`git grep -IohF -f - ${base} --`;
  const committed = new Set(stdout.split("\n"));
  for (const value of secrets) if (!committed.has(value)) guard(value);
}

const LOOPBACK = /(localhost|127\.0\.0\.1)/.source;

/** Rewrites `localhost:5432`, and `DB_PORT=5432` beside `DB_HOST=localhost`. `db:5432` is right as it is. */
export function withPorts(text: string, moved: Map<number, number>): string {
  const values = parse(text);
  const now = (port: string): string => String(moved.get(Number(port)) ?? port);
  return text
    .replace(new RegExp(`(?<![\\w.-])${LOOPBACK}:(\\d+)`, "g"), (_, host, port) => `${host}:${now(port)}`)
    .replace(/^([ \t]*(?:export +)?(\w+)PORT *= *["']?)(\d+)/gm, (line, start, prefix, port) =>
      new RegExp(`^${LOOPBACK}$`).test(values[`${prefix}HOST`] ?? "") ? start + now(port) : line,
    );
}
