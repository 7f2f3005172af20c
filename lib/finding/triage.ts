// How tickets are shared among a triage's passes, and which of an agent's verdicts are believed. Pure functions.

import * as z from "zod";
import { oneLine } from "../terminal.ts";
import { idKey } from "../trackers/ticket.ts";

export interface Verdict {
  verdict: "ready" | "lacking" | "person" | "unjudged";
  reason: string;
  lacks: string[];
}

export function unjudged(reason: string): Verdict {
  return { verdict: "unjudged", reason, lacks: [] };
}

/** In order, each batch within both limits. */
export function batches<T extends { text: string }>(
  tickets: T[],
  most: { tickets: number; characters: number },
): T[][] {
  const all: T[][] = [];
  let room = 0;
  for (const ticket of tickets) {
    if (ticket.text.length > room || (all.at(-1)?.length ?? Infinity) >= most.tickets) {
      all.push([]);
      room = most.characters;
    }
    all.at(-1)?.push(ticket);
    room -= ticket.text.length;
  }
  return all;
}

const line = z.string().transform((typed) => oneLine(typed));
const withId = z.object({ id: z.union([z.string(), z.number()]).transform((id) => idKey(String(id))) });
const judged = z.object({
  verdict: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(["ready", "lacking", "person"])),
  reason: line.nullish().transform((reason) => reason ?? ""),
  lacks: z.preprocess((typed) => [typed ?? []].flat().filter(Boolean).slice(0, 10), z.array(line)).default([]),
});

/** `output` is the agent's own JSON. What it says of any other ticket is never looked at. */
export function verdictOn(id: string, output: unknown): Verdict {
  const said = (Array.isArray(output) ? output : []).filter((item) => withId.safeParse(item).data?.id === idKey(id));
  if (said.length !== 1) return unjudged(`the agent gave it ${said.length === 0 ? "no" : "more than one"} verdict`);
  const { data } = judged.safeParse(said[0]);
  if (!data) return unjudged("the agent's verdict on it is not valid");
  return data.verdict === "ready" && data.lacks.length > 0 ? { ...data, verdict: "lacking" } : data;
}
