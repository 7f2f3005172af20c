// Front matter as people type it. Every value is text, so `id: 012` is never read as a number.

import matter from "gray-matter";
import { parse, YAMLParseError } from "yaml";
import { Failure, messageOf } from "../failure.ts";

export type Fields = Map<string, string[]>;

const MAX_BYTES = 64 * 1024;

/** `Blocked by`, `blocked-by` and `blockedBy` are one key. */
export function fieldKey(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, "");
}

export function readFrontMatter(text: string): { fields?: Fields; body: string } {
  const opening = /^---(?!-)(.*)/.exec(text.trimStart());
  if (!opening) return { body: text };
  // gray-matter would run `---js` as code.
  if (!/^\s*(ya?ml)?\s*$/i.test(opening[1] ?? ""))
    throw new Failure(`the front matter opens with ${opening[0]}; only YAML is read, so use ---`);
  if (!text.trimStart().includes("\n---"))
    throw new Failure("the front matter is never closed; end it with a line of ---");
  // Passing options also keeps gray-matter from its cache, which returns broken YAML as empty the second time.
  const { data, content } = matter(text.trimStart(), { engines: { yaml: parseYaml } });

  const fields: Fields = new Map();
  for (const [typed, value] of Object.entries(data)) {
    const key = fieldKey(typed);
    if (fields.has(key)) throw new Failure(`the front matter sets ${typed} twice`);
    const values = [value ?? []].flat().map((item) => (typeof item === "string" ? item.trim() : JSON.stringify(item)));
    fields.set(
      key,
      values.filter((item) => !/^(~|null|)$/.test(item)),
    );
  }
  return { fields, body: content };
}

function parseYaml(source: string): object {
  if (source.length > MAX_BYTES) throw new Failure("the front matter is larger than the limit of 64 KB");
  let data: unknown;
  try {
    data = parse(forgiving(source), { schema: "failsafe", logLevel: "error", maxAliasCount: 100 });
  } catch (error) {
    const line = error instanceof YAMLParseError ? ` near line ${error.linePos?.[0].line}` : "";
    throw new Failure(`the front matter is not valid YAML${line}: ${messageOf(error).replace(/ at line \d+.*/s, "")}`);
  }
  if (typeof data !== "object" || Array.isArray(data)) throw new Failure("the front matter must be `key: value` lines");
  return data ?? {};
}

/** Quotes what people leave bare, and YAML would reject or cut short: `title: Fix: #3`, `blocked_by: #1`, `[@me]`. */
function forgiving(source: string): string {
  const entry = /^(\w[\w -]*?)[ \t]*:[ \t]*(.*)((?:\n(?:[ \t-].*|(?=\n)))*)/gm;
  return source.replace(entry, (_, key: string, first: string, rest: string) => {
    if (/^(blockedby|dependson|dependencies|id)$/.test(fieldKey(key))) {
      return `${key}: ${(first + rest).replace(/(^|[\s,[])#(?=\S)/g, "$1")}`;
    }
    const value = first.replace(/(^|\s+)#(\s.*)?$/, "").trim();
    const isYaml = /^(["'].*["']$|["'][^"']*$|[|>][-+\d]*$|$)/.test(value) || rest.trim();
    const needsQuotes = fieldKey(key) === "title" || /^[@`]|^[^[{].*:(\s|$)/.test(value);
    if (!isYaml && needsQuotes) return `${key}: ${JSON.stringify(value)}${rest}`;
    return `${key}: ${(first + rest).replace(/((?:^\[|,|\n\s*-)\s*)(@[\w.-]+)(?=\s*([,\]\n]|$))/g, "$1_$2")}`;
  });
}
