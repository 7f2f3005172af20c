// Summary: Show tokens and spend by day, ticket, step and model
// Usage: make agent-cost [N=<ticket>] [JSON=1]
// With N=, it shows that ticket alone, pass by pass.

import { command } from "../lib/command.ts";
import { dollars, type Line, NOTHING, sum, type Totals } from "../lib/spend/ledger.ts";
import { oneLine, print, printJson, table } from "../lib/terminal.ts";
import { finder } from "../lib/trackers/blockers.ts";

type Row = Totals & { name: string };

const SHOWN = 15;

function groupBy(lines: Line[], nameOf: (line: Line) => string): Row[] {
  const groups = new Map<string, Totals>();
  for (const line of lines) groups.set(nameOf(line), sum(groups.get(nameOf(line)) ?? NOTHING, line));
  return [...groups].map(([name, totals]) => ({ name, ...totals }));
}

function cells({ name, tokens, usd, approximate }: Row): string[] {
  const counts = [tokens.input, tokens.cacheRead, tokens.cacheWrite, tokens.output].map((n) => n.toLocaleString("en"));
  return [
    oneLine(name, 40),
    ...counts.map((text) => text.padStart(11)),
    `${approximate ? "~" : ""}${dollars(usd)}`.padStart(9),
  ];
}

command(import.meta, async ({ journal, tracker, config }, { N, JSON: asJson }) => {
  const { ledger } = journal.read();
  const only = N && (finder((await tracker.list()).tickets)(N)?.id ?? N);
  const lines = [...ledger.lines.values()].filter(({ ticket }) => !only || ticket === only);
  const view = {
    total: lines.reduce(sum, NOTHING),
    days: groupBy(lines, ({ day }) => day),
    tickets: groupBy(lines, ({ ticket }) => ticket),
    steps: groupBy(lines, ({ step }) => step),
    models: groupBy(lines, ({ model }) => model),
    passes: lines,
  };
  if (asJson) return printJson(view);
  if (lines.length === 0) return print("No model calls have been recorded.");

  const passes = lines.map((line) => ({ ...line, name: `${line.step} with ${line.runtime}` }));
  const sections: [string, Row[]][] = [
    ["Day", view.days],
    only ? ["Pass", passes] : ["Ticket", view.tickets],
    ["Step", view.steps],
    ["Model", view.models],
  ];
  const headings = [
    ...["input", "cache read", "cache write", "output"].map((text) => text.padStart(11)),
    "cost".padStart(9),
  ];
  const rows = sections.flatMap(([title, all]) => [
    [all.length > SHOWN ? `${title} (last ${SHOWN})` : title, ...headings],
    ...all.slice(-SHOWN).map(cells),
    [],
  ]);
  print(table([...rows, cells({ name: "Total", ...view.total })]));

  print(
    `\nToday: ${dollars(ledger.spentOn(new Date()))} of ${dollars(config.AGENT_MAX_DAILY_USD)}. A ticket may spend ${dollars(config.AGENT_MAX_TICKET_USD)}.`,
  );
  if (view.total.approximate)
    print("~ rests on an assumed price (AGENT_PRICES sets one), or on a reply that gave no count.");
  if (lines.some(({ basis }) => basis === "subscription"))
    print("Tokens on a subscription are counted, and add nothing to the cost.");
});
