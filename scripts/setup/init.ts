// Summary: Find the project's stack, fill in agent.config, and store a credential
// Usage: make agent-init [DOCS=1]
// It changes no setting that is already there. DOCS=1 also writes the templates for documents.

import { plainCommand, repoFolder } from "../../lib/command.ts";
import { findRoot } from "../../lib/git/repo.ts";
import { adoptTemplate, finishInCopy } from "../../lib/install/template.ts";
import { writeDocs } from "../../lib/setup/docs.ts";
import { initProject } from "../../lib/setup/project.ts";

plainCommand(import.meta, async (args) => {
  const { root } = await findRoot(repoFolder(args));
  if (await adoptTemplate(root)) return finishInCopy(root, "setup/init.ts");
  await initProject(root);
  if (args.DOCS) await writeDocs(root);
});
