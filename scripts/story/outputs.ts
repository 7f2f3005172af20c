// Reads the `output` of a story's reports, which prompts/shared/<step>.md asks for. As in any report, only the status is
// required, so a summary stands in for what is missing. What is there has to make sense.

import * as z from "zod";
import type { Step } from "../../lib/config/schema.ts";
import type { Checked } from "../../lib/events.ts";
import { oneLine, plain } from "../../lib/terminal.ts";
import type { Result } from "../../lib/trail.ts";

export type Verdict = Omit<Checked, "type" | "ticket" | "step">;

const MAX_CRITERIA = 50;
const text = z.string().max(40_000).transform(plain).pipe(z.string().trim());
const optional = text.nullish().transform((value) => value ?? "");
const bullets = (items: string[]): string => items.map((item) => `- ${oneLine(item, 2000)}`).join("\n");
const invalid = (...issues: string[]): Verdict => ({ outcome: "invalid", issues });

/** `criteria` is the refine step's notes. */
type Reader = (result: Result, criteria: string) => Verdict;

function reader<T>(shape: z.ZodType<T>, read: (output: T, result: Result, criteria: string[]) => Verdict): Reader {
  return (result, criteria) => {
    const { data, error } = shape.safeParse(result.output ?? {});
    if (error)
      return invalid(...error.issues.map(({ path, message }) => `${["output", ...path].join(".")}: ${message}`));
    return read(data, result, criteria.match(/(?<=^\d+\. ).*/gm) ?? []);
  };
}

const refine = reader(
  z.object({
    criteria: z
      .array(text.pipe(z.string().min(1)))
      .min(1)
      .max(MAX_CRITERIA)
      .optional(),
    assumptions: z.array(text).default([]),
  }),
  ({ criteria, assumptions }, { summary }) => {
    const items = criteria ?? summary.match(/(?<=^ *\d+[.)] ).+/gm) ?? ["All that the story asks for is done."];
    const numbered = items.map((item, i) => `${i + 1}. ${oneLine(item.replace(/^\d+[.)] /, ""), 2000)}`).join("\n");
    const assumed = assumptions.length > 0 ? `Assumed:\n${bullets(assumptions)}` : "";
    const story = criteria && summary ? `In short: ${oneLine(summary, 4000)}` : "";
    return { outcome: "done", notes: [story, numbered, assumed].filter(Boolean).join("\n\n") };
  },
);

const document = reader(z.object({ document: optional }), ({ document }, { summary }) => ({
  outcome: "done",
  notes: document || summary,
}));

/** One unmet criterion sends the work back, whatever the status says. */
const accept = reader(
  z.object({
    criteria: z.array(z.object({ number: z.coerce.number(), met: z.boolean(), evidence: optional })).optional(),
  }),
  ({ criteria: verdicts }, { outcome, summary, issues: listed }, criteria) => {
    const sorted = verdicts?.toSorted((a, b) => a.number - b.number) ?? [];
    if (verdicts && `${sorted.map(({ number }) => number)}` !== `${criteria.map((_, i) => i + 1)}`)
      return invalid(`output.criteria must judge each of the criteria 1 to ${criteria.length}, once`);
    const lines = sorted.map(
      ({ number, met, evidence }, i) =>
        `criterion ${number} (${criteria[i]}) is ${met ? "met" : "not met"}${evidence && `: ${evidence}`}`,
    );
    const unmet = lines.filter((_, i) => !sorted[i]?.met);
    const issues = unmet.length > 0 || outcome === "done" ? unmet : listed;
    const notes = bullets(lines) || [summary, bullets(issues)].join("\n").trim();
    return issues.length > 0 ? { outcome: "changes", issues, needsRepair: true, notes } : { outcome: "done", notes };
  },
);

/** Its verdict has been acted on already, as in the standard pipeline. This only hands its findings on. */
const review: Reader = ({ outcome, issues, output }) => {
  const minor = z.array(text).catch([]).parse(Object(output).minor);
  const findings = [
    ...(outcome === "done" ? [] : issues.map((issue) => `Must be fixed: ${issue}`)),
    ...minor.map((issue) => `Minor: ${issue}`),
  ];
  return { outcome: outcome === "done" ? "done" : "changes", issues, notes: bullets(findings) };
};

const summarize = reader(
  z.object({ owner: optional, engineer: optional, commit: optional, pullTitle: optional, pullBody: optional }),
  ({ owner, engineer, commit, pullTitle, pullBody }, { summary }) => {
    const [subject = "", ...body] = commit.split("\n");
    const parts = [owner && `### For the product owner\n\n${owner}`, engineer && `### For an engineer\n\n${engineer}`];
    const notes = parts.filter(Boolean).join("\n\n") || summary;
    const texts = { subject, body: body.join("\n").trim() || summary, pullTitle: pullTitle || subject };
    return { outcome: "done", notes, texts: { ...texts, pullBody: pullBody || notes } };
  },
);

export const READERS: Partial<Record<Step, Reader>> = {
  refine,
  design: document,
  plan: document,
  accept,
  review,
  summarize,
};
