// YAML from a ticket or a branch, within limits. The parser takes far more memory than the text, so callers cap its size.

import { createRequire } from "node:module";
import type { Document, DocumentOptions, ParseOptions, SchemaOptions } from "yaml";
import { Failure } from "./failure.ts";

const MAX_DEPTH = 20;
export const MAX_ALIASES = 100;

// It is slow to load, and most tickets are too plain to need it.
const load = createRequire(import.meta.url);

/** Its message goes on from a subject, such as "the front matter". */
export class OverLimit extends Failure {}

/** Faults of syntax are left in its `errors`. */
export function yamlDocument(source: string, options: ParseOptions & DocumentOptions & SchemaOptions = {}): Document {
  const { CST, Lexer, Parser, parseDocument, visit }: typeof import("yaml") = load("yaml");
  // Depth is checked first, since Node may abort, and not throw, when the parser runs out of stack.
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(source)) {
    Array.from(parser.next(lexeme));
    if (parser.stack.filter(CST.isCollection).length > MAX_DEPTH)
      throw new OverLimit(`is nested deeper than the limit of ${MAX_DEPTH}`);
  }

  const document = parseDocument(source, { prettyErrors: false, logLevel: "error", ...options });
  let aliases = 0;
  visit(document, {
    Alias() {
      if (++aliases > MAX_ALIASES) throw new OverLimit(`has more than ${MAX_ALIASES} aliases`);
    },
  });
  return document;
}
