// Fields in the body of a Markdown ticket. Code, HTML comments, quotes and `## Comments` never set one.

import { fieldKey } from "./front-matter.ts";

export const COMMENTS = /^#{1,3}[ \t]+comments[ \t:]*\r?$/im;

/** `Key: value`, `**Key:** value` or `- **Key**: value`. The groups are the part before the value, the key and the value. */
export const FIELD =
  /^( {0,3}(?:[-*][ \t]+)?[*_]{0,2}([a-z][a-z _-]{0,20}?)[*_]{0,2}[ \t]*:[*_]{0,2}[ \t]*)([^\r\n]*)/gim;

const FENCED = /^[ \t]*(`{3,}(?=[^`\n]*$)|~{3,}).*$[\s\S]*?(?:^[ \t]*\1[`~]*[ \t\r]*$|(?![\s\S]))/;
const NOT_PROSE = new RegExp(`${FENCED.source}|\`[^\`\n]+\`|<!--[\\s\\S]*?(?:-->|(?![\\s\\S]))`, "gm");

/** The body before its comments, with whatever is not prose blanked out. Offsets stay the same. */
export function prose(body: string): string {
  const blanked = body.replace(NOT_PROSE, (part) => part.replace(/[^\r\n]/g, part.startsWith("<") ? " " : "\0"));
  return blanked.slice(0, COMMENTS.exec(blanked)?.index);
}

export interface FieldLine {
  key: string;
  value: string;
  /** Where the value starts in the body. */
  at: number;
}

export function fieldLines(body: string): FieldLine[] {
  return [...prose(body).matchAll(FIELD)].map(({ 1: before = "", 2: key = "", 3: seen = "", index }) => {
    const at = index + before.length;
    // The key has to be prose, but its value may be typed as `code`.
    return { key: fieldKey(key), value: body.slice(at, at + seen.trimEnd().length), at };
  });
}

export function firstHeading(body: string): string | undefined {
  const heading = /^( {0,3}#{1,6}[ \t]+)(\S.*)|^()(\S.*)(?=\n===+[ \t]*$)/m.exec(prose(body));
  if (!heading) return undefined;
  const at = heading.index + (heading[1]?.length ?? 0);
  return body.slice(at, heading.index + heading[0].trimEnd().length).replace(/ #+$/, "");
}

/** What "Blocked by" lines and sections list, one item for each line. */
export function blockerLines(body: string): string[] {
  const seen = prose(body);
  const name = "(?:blocked[ _-]?by|depends[ _-]?on)";
  const section = `^ {0,3}#{1,6}[ \\t]+[*_]*${name}[*_: \\t]*$((?:\\n(?! {0,3}#{1,6}[ \\t]).*)*)`;
  const list = "((?:\\n+[ \\t]*(?:[-*+]|\\d+\\.)[ \\t].*)*)";
  const line = `^ {0,3}(?:[-*][ \\t]+)?[*_]{0,2}${name}[*_]{0,2}(?:[ \\t]*:[*_]{0,2}[ \\t]*$${list}|[ \\t]*:[*_]{0,2}(.*)|[ \\t]+(#\\d.*))`;
  return [...seen.matchAll(new RegExp(`${section}|${line}`, "gim"))].flatMap((match) => {
    const found = match.slice(1).find(Boolean) ?? "";
    let at = match.index + match[0].length - found.length;
    return found.split("\n").flatMap((part) => {
      const typed = body.slice(at, at + part.trimEnd().length);
      at += part.length + 1;
      const isCodeOrField = match[1] && (/^\0*$/.test(part.trim()) || /^\W*(status|priority|labels)\W*:/i.test(part));
      return isCodeOrField || !part.trim() ? [] : [typed.replace(/^\s*([-*+]|\d+\.)\s+(\[[ x]\]\s+)?/i, "").trim()];
    });
  });
}
