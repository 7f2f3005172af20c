// Builds a pass's prompt from prompts/. Everything in it comes from the host or the base, never from the branch's say-so.

import { resolve } from "node:path";
import { EXTRA_STEPS, isWriter, type Step } from "../config/schema.ts";
import { redact } from "../config/secrets.ts";
import { Failure, messageOf } from "../failure.ts";
import { fileAt } from "../git/repo.ts";
import { needsPages } from "../record/docs-gate.ts";
import { checkedLog } from "../record/progress-log.ts";
import { perRun, type Run } from "../run.ts";
import type { Workspace } from "../sandboxes/workspace.ts";
import { normalized, readTextFile } from "../text-file.ts";
import { branchOf, type Ticket } from "../trackers/ticket.ts";
import { type Templates, templateOf } from "./templates.ts";

export type Values = Record<string, string>;

export const PLACEHOLDER: RegExp = /\{\{(\w+)\}\}/g;

const INSTRUCTION_FILES = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];

/** Inside a fence that is longer than any in the text, so that the text cannot end it. */
export function quoted(text: string): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return text.trim() ? `${fence}\n${text.replace(/^\n+|\s+$/g, "")}\n${fence}` : "";
}

export function listed(items: string[]): string {
  return quoted(items.map((item) => `- ${item}`).join("\n"));
}

export function paragraphsOf(template: string): string[] {
  return normalized(template)
    .trim()
    .split(/\n{2,}/);
}

/**
 * Fills in `{{name}}`, in one sweep so that a value is never read as a template. A paragraph that has an empty
 * value is left out.
 */
export function render(template: string, values: Values, file: string): string {
  const value = (name: string): string => {
    if (!Object.hasOwn(values, name))
      throw new Failure(`${file} uses {{${name}}}, which is not one of: ${Object.keys(values).join(", ")}`);
    return values[name] ?? "";
  };
  return paragraphsOf(template)
    .filter((paragraph) => [...paragraph.matchAll(PLACEHOLDER)].every(([, name = ""]) => value(name)))
    .map((paragraph) => paragraph.replace(PLACEHOLDER, (_, name: string) => value(name)))
    .join("\n\n");
}

export const projectRules: (run: Run) => string = perRun(({ repo, config }) => {
  try {
    return config.AGENT_RULES && normalized(readTextFile(resolve(repo.root, config.AGENT_RULES)));
  } catch (error) {
    throw new Failure(`AGENT_RULES names ${config.AGENT_RULES}, which cannot be read: ${messageOf(error)}`);
  }
});

export async function buildPrompt(
  run: Run,
  ticket: Ticket,
  workspace: Workspace,
  step: Step,
  own: Values,
  templates: Templates,
): Promise<string> {
  const { repo, config } = run;
  const { trail } = run.journal.progress(ticket);
  const instructions = await Promise.all(INSTRUCTION_FILES.map((file) => fileAt(repo, workspace.base, file)));
  const failure = (gate: string): string => (workspace.setupRed?.gate === gate ? workspace.setupRed.reason : "");
  const values = {
    id: ticket.id,
    ticket: quoted(ticket.text),
    branch: branchOf(ticket),
    base: repo.base,
    gates: listed(config.gates.map(({ name, command }) => `${name}: ${command}`)),
    setup: quoted(config.AGENT_SETUP),
    setupFailure: failure("setup"),
    services: workspace.services?.join(", ") ?? "",
    stackFailure: failure("stack"),
    instructions: quoted(
      instructions.flatMap((text, i) => (text ? `[${INSTRUCTION_FILES[i]}]\n${text}` : [])).join("\n\n"),
    ),
    rules: quoted(projectRules(run)),
    modules: needsPages(run, ticket) ? listed(config.AGENT_DOCS_GATE) : "",
    progressLog: await checkedLog(run),
    ...Object.fromEntries([...EXTRA_STEPS, "review" as const].map((name) => [name, quoted(trail.notes[name] ?? "")])),
    story: trail.notes.refine ? "this story" : "",
    locked: step === "tests" ? "" : listed(trail.locked),
    restored: listed(trail.restored),
    ...own,
  };
  const contract = isWriter(step) ? "writer" : step === "review" ? "judge" : step;
  const notes = Object.keys(trail.notes).length > 0 ? ["shared/notes"] : [];
  const parts = [step, ...notes, "shared/project", `shared/${contract}`].map((name) => `prompts/${name}.md`);
  return redact(`${parts.map((file) => render(templateOf(templates, file), values, file)).join("\n\n")}\n`);
}
