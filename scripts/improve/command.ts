// Summary: Have an agent propose better prompts, from how recent tickets went
// Usage: make agent-improve [LIST=1] [ACCEPT=<n> [IN_PLACE=1]] [DROP=<n>]
// LIST=1 runs no agent: it shows the open proposals, and how each version of the prompts has done.
// ACCEPT lands an edit as one gated commit. Where it cannot, IN_PLACE=1 edits the file and commits nothing.

import { command } from "../../lib/command.ts";
import { Failure } from "../../lib/failure.ts";
import { KIT } from "../../lib/kit.ts";
import type { Run } from "../../lib/run.ts";
import { oneLine, print } from "../../lib/terminal.ts";
import { promptVersions, versionLines } from "../../lib/views/versions.ts";
import { accept } from "./accept.ts";
import { improve } from "./improve.ts";
import { editablePrompts } from "./limits.ts";
import { isStale, lockProposals, openProposal, type Proposal, readProposals, saveProposal } from "./proposals.ts";

function describe(proposal: Proposal, prompts: Map<string, string>): string {
  const { number, title, evidence, edit, suggestion, note } = proposal;
  const heading = `${number}  ${edit?.file ?? `suggestion (${suggestion?.kind})`}: ${title}`;
  const drop = `$ make agent-improve DROP=${number}`;
  const lines = isStale(proposal, prompts)
    ? ["Out of date: the prompt has changed since.", drop]
    : [
        `Evidence: ${oneLine(evidence, 4000)}`,
        // The bar keeps an agent's text from passing for one of our commands.
        ...(edit?.diff ?? suggestion?.text ?? "")
          .trimEnd()
          .split("\n")
          .map((line) => `| ${line}`),
        ...(note ? [`It did not land: ${oneLine(note, 1000)}`] : []),
        ...(edit ? [`$ make agent-improve ACCEPT=${number}`] : []),
        drop,
      ];
  return [heading, ...lines].join("\n    ");
}

function list(run: Run): void {
  const prompts = editablePrompts(KIT);
  const open = readProposals(run.repo).filter(({ status }) => status === "open");
  print(open.map((proposal) => describe(proposal, prompts)).join("\n\n") || "No proposal is open.");
  const versions = versionLines(promptVersions(run));
  if (versions.length > 0) print(["\nPrompt versions", ...versions].join("\n  "));
}

command(import.meta, async (run, { LIST, ACCEPT, DROP, IN_PLACE }) => {
  // `ACCEPT=$unset` must not pay for an agent.
  const given = ["ACCEPT", "DROP"].filter((name) => process.env[name] !== undefined);
  if (given.length + Number(Boolean(LIST)) > 1) throw new Failure("give only one of LIST, ACCEPT and DROP");
  if (given.length > 0 && !ACCEPT && !DROP)
    throw new Failure(`${given[0]} needs a proposal's number; see make agent-improve LIST=1`);
  if (IN_PLACE && !ACCEPT) throw new Failure("IN_PLACE=1 goes with ACCEPT=<n>");

  if (given.length === 0) {
    if (!LIST && !(await improve(run)))
      return print("No ticket has been worked yet, so there is nothing to learn from.");
    return list(run);
  }
  using _lock = lockProposals(run);
  const proposal = openProposal(run.repo, ACCEPT ?? DROP ?? "");
  if (ACCEPT) return print(await accept(run, KIT, proposal, Boolean(IN_PLACE)));
  saveProposal(run.repo, { ...proposal, status: "dropped" });
  print(`dropped proposal ${proposal.number}`);
});
