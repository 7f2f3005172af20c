// The JSON that an agent writes to AGENT_REPORT. Only `status` has to be right; the rest is taken as far as it can be.

import * as z from "zod";
import type { Report } from "../events.ts";
import { plain } from "../terminal.ts";

export const MAX_REPORT_BYTES: number = 256 * 1024;
const MAX_FOLLOWUPS = 10;
const MAX_ITEMS = 100;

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

export function parseReport(json: string): Report | undefined {
  try {
    return Buffer.byteLength(json) > MAX_REPORT_BYTES ? undefined : schema.parse(JSON.parse(json.trim()));
  } catch {
    return undefined;
  }
}
