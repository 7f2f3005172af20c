// A repository and a fake GitHub that the kit is pointed at, for one node test.

import type { TestContext } from "node:test";
import { Repository } from "../repository.ts";
import { FakeGitHub } from "./server.ts";

export function useEnv(env: Record<string, string>): void {
  for (const name of Object.keys(process.env)) if (/^(GH|GITHUB)_/.test(name)) delete process.env[name];
  Object.assign(process.env, env);
}

/** With `withRemote`, origin is a bare repository that has main. */
export async function onGitHub(
  t: TestContext,
  { withRemote = false }: { withRemote?: boolean } = {},
): Promise<{ fake: FakeGitHub; project: Repository }> {
  const project = new Repository();
  const fake = await new FakeGitHub(`${project.root}.git`).start();
  t.after(() => fake.stop());
  if (withRemote) {
    project.git("clone", "-q", "--bare", ".", fake.bare);
    project.git("remote", "add", "origin", fake.bare);
  }
  useEnv(fake.env);
  return { fake, project };
}
