// Has an agent read how recent tickets went, and keeps those of its proposals that are within the limits.

import * as z from "zod";
import { runErrand } from "../../lib/agent/errand.ts";
import { listed, quoted } from "../../lib/agent/prompt.ts";
import { Failure, messageOf } from "../../lib/failure.ts";
import { KIT } from "../../lib/kit.ts";
import type { Run } from "../../lib/run.ts";
import { count, oneLine, plain, say } from "../../lib/terminal.ts";
import { promptVersions, versionLines } from "../../lib/views/versions.ts";
import { accept } from "./accept.ts";
import { evidenceOf } from "./evidence.ts";
import { applyEdits, editablePrompts, MAX_GROWTH, problemWith, UNATTENDED } from "./limits.ts";
import { diffOf, isStale, lockProposals, type Proposal, readProposals, saveProposal } from "./proposals.ts";

const [MAX_EACH_RUN, MAX_UNANSWERED] = [5, 20];

const words = z.string().max(4000).transform(plain).pipe(z.string().trim().min(1));
const reasons = { title: words.transform((title) => oneLine(title, 100)), evidence: words };
const edits = z.array(z.object({ old: z.string(), new: z.string() })).max(20);
const editShape = z.object({ ...reasons, file: z.string(), edits });
const suggestionShape = z.object({ ...reasons, kind: z.enum(["setup", "hook", "skill", "mcp"]), text: words });

/** Resolves to the new proposals, or to nothing if no ticket has been worked yet. */
export async function improve(run: Run, kit: string = KIT): Promise<Proposal[] | undefined> {
  using _lock = lockProposals(run);
  const reports = evidenceOf(run.journal);
  if (!reports) return undefined;
  const prompts = editablePrompts(kit);
  const earlier = readProposals(run.repo).slice(-40);
  const values = {
    prompts: [...prompts].map(([file, text]) => `${file}\n${quoted(text)}`).join("\n\n"),
    reports: quoted(reports),
    versions: quoted(versionLines(promptVersions(run, 10)).join("\n")),
    earlier: listed(earlier.map((it) => `${it.edit?.file ?? it.suggestion?.kind}: ${it.title} (${fate(it, prompts)})`)),
    most: String(MAX_EACH_RUN),
    growth: String(MAX_GROWTH),
  };
  const { outcome, summary, output } = await runErrand(run, "improve", { values });
  if (outcome !== "done") throw new Failure(`the improver did not finish: ${summary || "it gave no valid report"}`);

  const made = await keep(run, prompts, output);
  for (const proposal of run.config.AGENT_IMPROVE === "accept" ? made : []) {
    if (!proposal.edit) continue;
    if (UNATTENDED.includes(proposal.edit.file)) say(await accept(run, kit, proposal).catch(messageOf));
    else say(`proposal ${proposal.number} waits for you: only a person may accept an edit to ${proposal.edit.file}`);
    run.signal.throwIfAborted();
  }
  return made;
}

function fate(proposal: Proposal, prompts: Map<string, string>): string {
  const { status, edit } = proposal;
  if (status === "accepted" && edit && !isStale(proposal, prompts)) return "accepted, but reverted or not yet in use";
  return status === "open" && isStale(proposal, prompts) ? "out of date" : status;
}

/** `prompts` are the texts that the agent was shown. */
export async function keep({ repo }: Run, prompts: Map<string, string>, output: unknown): Promise<Proposal[]> {
  const known = readProposals(repo);
  const made: Proposal[] = [];
  const first = (items: unknown): unknown[] => [items ?? []].flat().slice(0, MAX_EACH_RUN);
  const add = (it: Omit<Proposal, "number" | "status">): void => {
    const number = (known.at(-1)?.number ?? 0) + 1;
    const proposal = saveProposal(repo, { number, status: "open", ...it });
    known.push(proposal);
    made.push(proposal);
  };

  function check(item: unknown): string | (z.infer<typeof editShape> & { before: string; after: string }) {
    const { data } = editShape.safeParse(item);
    if (!data) return "it lacks a file, a title, evidence or edits";
    const before = prompts.get(data.file);
    if (before === undefined) return "only an existing file directly in prompts/ can be edited";
    const after = applyEdits(before, data.edits);
    if (after === undefined) return "a text that it replaces is not in the prompt exactly once";
    // So an edit that was dropped or reverted does not come back.
    if (known.some(({ edit }) => edit?.file === data.file && edit.after === after)) return "it was proposed before";
    return problemWith(before, after) ?? { ...data, before, after };
  }

  for (const item of first(Object(output).proposals)) {
    const checked = check(item);
    if (typeof checked === "string") {
      say(`refused an edit to ${oneLine(JSON.stringify(Object(item).file ?? ""), 100)}: ${checked}`);
      continue;
    }
    const { title, evidence, file, before, after } = checked;
    add({ title, evidence, edit: { file, before, after, diff: await diffOf(repo, checked) } });
  }
  for (const item of first(Object(output).suggestions)) {
    const { data } = suggestionShape.safeParse(item);
    if (!data) say("left out a suggestion that lacks a kind, a title, evidence or a text");
    else if (!known.some(({ title }) => title === data.title))
      add({ title: data.title, evidence: data.evidence, suggestion: { kind: data.kind, text: data.text } });
  }
  return made;
}

/** For the launcher, which calls it only after new work, and goes on whatever it throws. */
export async function improveAfterWork(run: Run): Promise<void> {
  const waiting = (): number => {
    const prompts = editablePrompts(KIT);
    return readProposals(run.repo).filter((it) => it.status === "open" && !isStale(it, prompts)).length;
  };
  const see = "see make agent-improve LIST=1";
  if (waiting() >= MAX_UNANSWERED) return say(`no improver runs while ${waiting()} proposals are unanswered; ${see}`);
  const made = (await improve(run)) ?? [];
  say(
    `the improver made ${count(made.length, "proposal")}${waiting() > 0 ? `, and ${waiting()} in all await you; ${see}` : ""}`,
  );
}
