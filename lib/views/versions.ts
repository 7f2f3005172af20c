// Whether an edit to the prompts helped: each version's results, side by side.

import { changedBetween } from "../agent/templates.ts";
import type { Score } from "../journal/tally.ts";
import type { Run } from "../run.ts";
import { dollars } from "../spend/ledger.ts";
import { some, table } from "../terminal.ts";

export interface VersionRow extends Pick<Score, "pipeline" | "tickets" | "landed" | "held" | "mixed"> {
  /** Null for tickets from before versions were recorded. */
  version: string | null;
  /** Of all its tickets, from 0 to 1. */
  firstPassRate: number;
  /** What held tickets took counts too, so that failing never looks cheap. Null while none has landed. */
  roundsPerLanded: number | null;
  usdPerLanded: number | null;
  /** The files that differ from the pipeline's row before, where that is known. */
  changed: string[] | null;
}

/** Each pipeline's latest versions, oldest first. */
export function promptVersions({ journal, repo }: Run, most: number = Infinity): VersionRow[] {
  const { tally } = journal.read();
  const order = new Map([...tally.versions].map((version, i) => [version, i]));
  const scores = tally.scores().sort((a, b) => (order.get(a.version) ?? 0) - (order.get(b.version) ?? 0));
  return (["standard", "story"] as const).flatMap((pipeline) =>
    scores
      .filter((score) => score.pipeline === pipeline)
      .slice(-most - 1)
      .map(({ version, tickets, landed, held, mixed, firstPass, rounds, usd }, i, own) => ({
        version: version || null,
        pipeline,
        tickets,
        landed,
        held,
        mixed,
        firstPassRate: firstPass / tickets,
        roundsPerLanded: landed ? rounds / landed : null,
        usdPerLanded: landed ? usd / landed : null,
        changed: changedBetween(repo.state, own[i - 1]?.version ?? "", version),
      }))
      .slice(-most),
  );
}

/** A heading and a line for each row, or nothing. */
export function versionLines(rows: VersionRow[]): string[] {
  const heading = ["version", "pipeline", "tickets", "landed", "held", "first pass", "rounds/landed", "cost/landed"];
  const cells = rows.map((row) => [
    row.version ?? "(unnamed)",
    row.pipeline,
    `${row.tickets}${row.mixed ? ` (${row.mixed} mixed)` : ""}`,
    String(row.landed),
    String(row.held),
    `${Math.round(100 * row.firstPassRate)}%`,
    row.roundsPerLanded?.toFixed(1) ?? "-",
    row.usdPerLanded === null ? "-" : dollars(row.usdPerLanded),
    some(row.changed?.map((file) => file.replace("prompts/", "")) ?? [], 3),
  ]);
  return rows.length > 0 ? table([[...heading, "changed"], ...cells]).split("\n") : [];
}
