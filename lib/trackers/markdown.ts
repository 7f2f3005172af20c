// The body of a Markdown ticket, line by line. Code, HTML comments, quotes and `## Comments` never set a field.
// A line can be a megabyte long, so no pattern here may try the same stretch of it twice.

import { fieldKey } from "./front-matter.ts";

export interface Line {
  /** Where it starts in the body. */
  at: number;
  text: string;
  /** The same columns, with inline code as NULs and HTML comments as spaces. Empty in a code block. */
  prose: string;
}

export interface Body {
  /** The lines before `## Comments`. */
  lines: Line[];
  hasComments: boolean;
  /** A code block or HTML comment that runs to the end: the index of its first line, and what would close it. */
  unclosed?: { line: number; closer: string };
}

export interface BodyField {
  key: string;
  /** Less any emphasis, brackets or backticks around it. */
  value: string;
  /** Where the value starts in the body. */
  at: number;
  /** Whether it comes before the first section. */
  atTop: boolean;
}

const COMMENTS = /^ {0,3}#{1,3}[ \t]+comments[ \t:]*$/i;
const FENCE = /^\s*(?:(?:[-*+]|\d+\.) +)?(`{3,}(?=[^`]*$)|~{3,})/;
const CODE_OR_COMMENT = /(?<!`)`+[^`]+`+|<!--.*?(?:-->|$)/gs;
const HEADING = /^ {0,3}(#{1,6})[ \t]+(?=\S)/;
const BULLET = /^\s*(?:[-*+]|\d+[.)])\s+(?:\[[ x]\]\s+)?/i;
/** `Key:`, `**Key:**` or `- **Key**:`. */
const FIELD = /^ {0,3}(?:[-*+][ \t]+)?[*_]{0,2}([a-z][a-z _-]{0,20}?)[*_]{0,2}\s{0,20}:/i;
const OWN_FIELD = /^(status|priority|labels?|tags|model|runtime)$/;
const BLOCKED_BY = /^[*_]{0,2}(?:blocked[ _-]?(?:by|on)|blockers|depends[ _-]?on)(?![a-z])[*_]{0,2}\s*(:[*_]{0,2})?/i;
const REFERENCE =
  /^(?:(?:ticket|issue)s? )?[`*]*(?:#?\d|\[|<?https?:|[a-z][a-z\d]{0,9}-\d|[\w./-]{1,200}(?:#\d|\.md\b))/i;

export function readBody(body: string): Body {
  const lines: Line[] = [];
  let unclosed: Body["unclosed"];
  let at = 0;
  for (const text of body.split("\n")) {
    if (!unclosed && COMMENTS.test(text)) return { lines, hasComments: true };
    const { prose, closer } = readLine(text, unclosed?.closer);
    unclosed = closer ? { line: unclosed?.line ?? lines.length, closer } : undefined;
    lines.push({ at, text, prose });
    at += text.length + 1;
  }
  return { lines, hasComments: false, unclosed };
}

/** `closer` is what ends the code block or comment that is open, before this line and then after it. */
function readLine(text: string, closer?: string): { prose: string; closer?: string } {
  if (closer && closer !== "-->") {
    const closes = text.trim().startsWith(closer) && /^[`~]+$/.test(text.trim());
    return { prose: "", closer: closes ? undefined : closer };
  }
  const fence = closer ? undefined : FENCE.exec(text)?.[1];
  if (fence) return { prose: "", closer: fence };
  const reopened = closer ? "<!--" : "";
  let isOpen = false;
  const prose = (reopened + text).replace(CODE_OR_COMMENT, (part) => {
    isOpen = part.startsWith("<") && !part.endsWith("-->");
    return (part.startsWith("<") ? " " : "\0").repeat(part.length);
  });
  return { prose: prose.slice(reopened.length), closer: isOpen ? "-->" : undefined };
}

/** What was typed from a column on, less HTML comments. A key has to be prose, but its value may be `code`. */
function typedFrom({ text, prose }: Line, column: number): string {
  return prose.slice(column).replace(/\0+/g, (code, at) => text.slice(column + at, column + at + code.length));
}

export function keyOf({ prose }: Line): string {
  return fieldKey(FIELD.exec(prose)?.[1] ?? "");
}

export function bodyFields(lines: Line[]): BodyField[] {
  const first = lines.findIndex(({ prose }) => prose.trim());
  const section = lines.findIndex(({ prose }, i) => i > first && (HEADING.exec(prose)?.[1]?.length ?? 0) > 1);
  return lines.flatMap((line, i) => {
    const [before, key = ""] = FIELD.exec(line.prose) ?? [];
    if (!before) return [];
    const found = /[^\s*_`"'[](?:.*[^\s*_`"'\].])?/s.exec(typedFrom(line, before.length));
    if (!found || found[0] === "]") return [];
    const at = line.at + before.length + found.index;
    return [{ key: fieldKey(key), value: found[0], at, atTop: section < 0 || i < section }];
  });
}

export function firstHeading(lines: Line[]): string | undefined {
  for (const [i, line] of lines.entries()) {
    const [marker] = HEADING.exec(line.prose) ?? [];
    if (marker) return typedFrom(line, marker.length).trim().replace(/ #+$/, "");
    if (line.prose.trim() && /^===+\s*$/.test(lines[i + 1]?.prose ?? "")) return typedFrom(line, 0);
  }
}

/** What "Blocked by" lines, lists and sections name, one item for each line. */
export function blockerLines(lines: Line[]): string[] {
  const items: string[] = [];
  /** Says whether a line goes on with the latest "Blocked by". */
  let goesOn: ((line: Line, item: string, afterGap: boolean) => boolean) | undefined;
  for (const [i, line] of lines.entries()) {
    if (!line.prose.trim() || /^\s*[-=*_]{3,}\s*$/.test(line.prose)) continue;
    const [heading] = HEADING.exec(line.prose) ?? [];
    const [marker = ""] = heading ? [heading] : (BULLET.exec(line.prose) ?? /^ {0,3}/.exec(line.prose) ?? []);
    const [name, colon] = BLOCKED_BY.exec(line.prose.slice(marker.length)) ?? [];
    const value = typedFrom(line, marker.length + (name?.length ?? 0)).trim();
    // With no colon and no number, "blocked by the firewall" is a sentence.
    if (name && (colon || !value || REFERENCE.test(value) || (heading && /^(\(|none)/i.test(value)))) {
      items.push(value.replace(/^(#+|\(.*)$/s, (aside) => (/\d/.test(aside) ? aside : "")));
      goesOn = heading || /^(---|===)/.test(lines[i + 1]?.prose ?? "") ? () => true : listAfter(line, value);
    } else if (heading) goesOn = undefined;
    else if (goesOn && !OWN_FIELD.test(keyOf(line))) {
      const item = typedFrom(line, marker.length).trim();
      if (goesOn(line, item, !lines[i - 1]?.text.trim())) items.push(item);
      else goesOn = undefined;
    }
  }
  return items.filter(Boolean);
}

/** Which lines carry on from a "Blocked by:" line: its list, or the rest of a value that was wrapped. */
function listAfter(opener: Line, value: string): (line: Line, item: string, afterGap: boolean) => boolean {
  const depth = ({ prose }: Line): number => (BULLET.test(prose) ? prose.search(/\S/) : -1);
  const least = depth(opener);
  let expectsMore = /(^|,|\band)$/.test(value);
  return (line, item, afterGap) => {
    const isWrapped = expectsMore && depth(line) < 0 && (afterGap ? REFERENCE.test(item) : !keyOf(line));
    expectsMore = item.endsWith(",");
    return isWrapped || (!value && depth(line) > least) || (!afterGap && /^(#\d|\d+$)/.test(item));
  };
}
