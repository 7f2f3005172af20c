// Summary: Create the kit's labels on GitHub, and leave those that exist as they are
// Usage: make agent-labels

import { command } from "../../lib/command.ts";
import { connect } from "../../lib/github/client.ts";
import type { Run } from "../../lib/run.ts";
import { print } from "../../lib/terminal.ts";
import { allLabels, isSame } from "../../lib/trackers/github/labels.ts";

/** Returns the names of those that it made. */
export async function createLabels(run: Run): Promise<string[]> {
  const { octokit, owner, repo } = await connect(run.repo);
  const existing = await octokit.paginate(octokit.rest.issues.listLabelsForRepo, { owner, repo, per_page: 100 });
  const made: string[] = [];
  for (const [name, color, description] of allLabels(run.config.AGENT_LABEL)) {
    if ([...existing.map((label) => label.name), ...made].some((known) => isSame(known, name))) continue;
    await octokit.rest.issues.createLabel({ owner, repo, name, color, description });
    made.push(name);
  }
  return made;
}

command(import.meta, async (run) => {
  const made = await createLabels(run);
  print(made.length > 0 ? `created ${made.join(", ")}` : "every label is already there");
});
