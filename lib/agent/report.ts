// The JSON that an agent writes to AGENT_REPORT. Only `status` has to be right; the rest is taken as far as it can be.

import * as z from "zod";
import type { Report } from "../events.ts";
import { plain } from "../terminal.ts";

export const MAX_REPORT_BYTES: number = 256 * 1024;
export const MAX_FOLLOWUPS = 10;
const MAX_ITEMS = 100;
/** The journal could not write an `output` that is nested thousands deep. */
const MAX_DEPTH = 20;

const text = z.unknown().transform((value) =>
  plain(typeof value === "string" ? value : (JSON.stringify(value ?? undefined) ?? ""))
    .trim()
    .slice(0, 8000),
);
const many = z.unknown().transform((value): unknown[] => [value ?? []].flat().slice(0, MAX_ITEMS));
const lines = many.pipe(z.array(text)).transform((items) => items.filter(Boolean));
const followup = z.object({ title: text, body: text.default("") }).catch({ title: "", body: "" });

const schema = z.object({
  status: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(["done", "changes", "blocked"])),
  summary: text.default(""),
  issues: lines.default([]),
  changelog: lines.default([]),
  followups: many
    .pipe(z.array(followup))
    .transform((items) => items.filter(({ title }) => title).slice(0, MAX_FOLLOWUPS))
    .default([]),
  output: z.unknown().optional(),
});

/** With no report, `problem` names the limit that it broke, if it broke one. */
export function readReport(json: string): { report?: Report; problem?: string } {
  if (Buffer.byteLength(json) > MAX_REPORT_BYTES) return { problem: "its report is larger than the limit of 256 KB" };
  try {
    const value = JSON.parse(json.trim());
    if (isDeeper(value, MAX_DEPTH)) return { problem: `its report is nested deeper than the limit of ${MAX_DEPTH}` };
    return { report: schema.parse(value) };
  } catch {
    return {};
  }
}

function isDeeper(value: unknown, depth: number): boolean {
  return value instanceof Object && (depth === 0 || Object.values(value).some((item) => isDeeper(item, depth - 1)));
}
