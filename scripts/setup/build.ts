// Summary: Build the sandbox image and the warm layer
// Usage: make agent-build
// A run does this by itself when either is missing or stale.

import { command } from "../../lib/command.ts";
import { Failure } from "../../lib/failure.ts";
import { baseCommit, short } from "../../lib/git/repo.ts";
import { checkSupported } from "../../lib/git/supported.ts";
import { chooseBackend } from "../../lib/sandboxes/choose.ts";
import { print } from "../../lib/terminal.ts";

command(import.meta, async (run) => {
  const base = await baseCommit(run.repo);
  await checkSupported(run.repo, base);
  const { backend, layers } = await chooseBackend(run, true);
  const layer = await layers.for(base);
  if (layer.failed)
    throw new Failure(`AGENT_SETUP failed on ${run.repo.base} (${layer.failed.reason}); see ${layer.failed.log}`);
  if (!layer.name) return print(`${backend.name} is ready, with no warm layer: each sandbox runs setup`);
  print(`${backend.name} is ready, with a warm layer of ${run.repo.base} at ${short(layer.commit)}`);
});
