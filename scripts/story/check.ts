// Goes over what a story's passes have handed in. It works from the journal, so a crash just after a pass skips no check.

import type { Step } from "../../lib/config/schema.ts";
import type { Run } from "../../lib/run.ts";
import { say } from "../../lib/terminal.ts";
import type { Ticket } from "../../lib/trackers/ticket.ts";
import type { Result } from "../../lib/trail.ts";
import { READERS, type Verdict } from "./outputs.ts";
import { checkTests, guardTests } from "./tests.ts";

export async function checkPasses(run: Run, ticket: Ticket): Promise<void> {
  const { latest, notes } = run.journal.progress(ticket).trail;
  for (const [step, result] of Object.entries(latest) as [Step, Result][]) {
    if (result.isChecked || !["done", "changes"].includes(result.outcome)) continue;
    const verdict = step === "tests" ? await checkTests(run, ticket) : READERS[step]?.(result, notes.refine ?? "");
    if (verdict) record(run, ticket, step, verdict);
  }
  const { guarded, doubts } = await guardTests(run, ticket);
  if (doubts.length > 0) record(run, ticket, "tests", { outcome: "changes", issues: doubts });
  if (guarded) run.journal.append({ type: "guarded", ticket: ticket.id, ...guarded });
}

function record(run: Run, ticket: Ticket, step: Step, verdict: Verdict): void {
  run.journal.append({ type: "checked", ticket: ticket.id, step, ...verdict });
  if (verdict.outcome === "done" || step === "review") return;
  say(`${verdict.needsRepair ? "unmet" : `back to ${step}`}: ${verdict.issues?.join("; ")}`, ticket);
}
