// Fits tables into a terminal's width and height.

import { styleText } from "node:util";
import stringWidth from "string-width";
import type { Section } from "./words.ts";

export interface Screen {
  columns: number;
  rows: number;
  hasColours: boolean;
}

type Style = Parameters<typeof styleText>[0];

const GAP = "  ";
const total = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);

const letters = new Intl.Segmenter();

function truncate(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let used = 0;
  for (const { segment, index } of letters.segment(text)) {
    used += stringWidth(segment);
    if (used >= width) return `${text.slice(0, index)}…`;
  }
  return text;
}

/** Takes one from the largest, again and again, until they fit or none is above 1. */
function shrink(sizes: number[], fits: (sizes: number[]) => boolean): number[] {
  const now = [...sizes];
  while (!fits(now) && Math.max(...now) > 1) {
    const largest = Math.max(...now);
    now[now.lastIndexOf(largest)] = largest - 1;
  }
  return now;
}

/** Leaves out the ends of the longest lists, and says how much. The overview, which has no heading, stays whole. */
function shorten(sections: Section[], rows: number): (Section & { more: number })[] {
  const cut = (counts: number[]) =>
    sections.map(({ heading, items }, i) => {
      // "and 1 more" would take the place of the line that it stands for.
      const isWhole = !heading || (items.length - 1 === counts[i] && !items.at(-1)?.note);
      const shown = isWhole ? items : items.slice(0, counts[i]);
      return { heading, items: shown, more: items.length - shown.length };
    });
  const height = ({ heading, items, more }: Section & { more: number }): number =>
    (heading ? 2 : 0) + total(items.map(({ note }) => (note ? 2 : 1))) + (more > 0 ? 1 : 0);
  const counts = sections.map(({ items }) => Math.min(items.length, rows));
  return cut(shrink(counts, (now) => total(cut(now).map(height)) <= rows));
}

/** At most `rows` lines, each of at most `columns` cells. The first line is the title. */
export function fit(title: string, sections: Section[], { columns, rows, hasColours }: Screen): string[] {
  const line = (text: string, style?: Style): string => {
    const cut = truncate(text.trimEnd(), columns);
    return style && hasColours ? styleText(style, cut) : cut;
  };
  const shown = shorten(sections, rows - 1);
  const rowsOf = ({ heading, items }: Section): string[][] => [heading ?? [], ...items.map(({ cells }) => cells)];

  const lines = shown.flatMap(({ heading, items, more }) => {
    // Tables of one shape line up with each other, and all do in their first column.
    const alike = shown.filter((other) => other.heading?.length === heading?.length).flatMap(rowsOf);
    const natural = (heading ?? items[0]?.cells ?? []).map((_, i) =>
      Math.max(...(i === 0 ? shown.flatMap(rowsOf) : alike).map((cells) => stringWidth(cells[i] ?? ""))),
    );
    const widths = shrink(natural, (now) => total(now) + GAP.length * (now.length - 1) <= columns);
    const join = (cells: string[]): string =>
      widths
        .map((width, i) => {
          const cut = truncate(cells[i] ?? "", width);
          return cut + " ".repeat(Math.max(0, width - stringWidth(cut)));
        })
        .join(GAP);
    const indent = " ".repeat(widths[0] ?? 0) + GAP;
    return [
      ...(heading ? ["", line(join(heading), "bold")] : []),
      ...items.flatMap(({ cells, note, isUrgent }) => [
        line(join(cells), isUrgent ? "yellow" : undefined),
        ...(note ? [line(indent + note, "dim")] : []),
      ]),
      ...(more > 0 ? [line(`${indent}and ${more} more`, "dim")] : []),
    ];
  });
  return [line(title, "bold"), ...lines].slice(0, rows);
}
