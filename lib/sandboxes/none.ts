// No isolation: a folder of its own and a clean environment, on the host. Only a user who names it gets it.

import { digest } from "../digest.ts";
import { hostEnv } from "../shell.ts";
import { type Backend, type Launch, relayArgs } from "./backend.ts";
import { folders } from "./folders.ts";

export function noneBackend(project: string): Backend {
  const store = folders("none", project);
  const env = { PATH: hostEnv().PATH ?? "" };
  const reopen = async (sandbox: string): Promise<Launch> => ({
    argv: [process.execPath, ...relayArgs(store.files(sandbox))],
    env,
  });
  return {
    ...store,
    name: "none",
    tools: digest([process.version, env.PATH]),
    root: store.files,
    reopen,
    async start(sandbox, layer) {
      await store.create(sandbox, layer, "copy");
      return reopen(sandbox);
    },
  };
}
