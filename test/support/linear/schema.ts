// Linear's schema, rebuilt from the type declarations that @linear/sdk generates from it. They keep every type, field,
// argument and enum, and which may be null. They lose default values, so an argument that has one is optional here.

import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSchema } from "graphql";

const dist = dirname(fileURLToPath(import.meta.resolve("@linear/sdk")));
const source = readdirSync(dist)
  .filter((name) => /^index-.*\.d\.mts$/.test(name))
  .map((name) => readFileSync(join(dist, name), "utf8"))
  .join("\n")
  .replace(/\/\*\*[\s\S]*?\*\/\s*/g, "")
  .replace(/(?<=\w)\$\d+/g, "");

const firstOfEach = (pattern) => new Map([...source.matchAll(pattern)].map(([, name, body]) => [name, body]).reverse());
const records = firstOfEach(/^type (\w+) = (?:\w+ & )*\{\n([\s\S]*?)^\};/gm);
const enums = firstOfEach(/^declare enum (\w+) \{\n([\s\S]*?)^\}/gm);
const fieldsOf = (name) => [...(records.get(name) ?? "").matchAll(/^\s*(\w+)(\??): (.*);$/gm)];

const definitions = new Map();

function typeOf(declared, kind) {
  const [, wrapper, inner] = /^(Maybe|InputMaybe|Array)<(.*)>$/.exec(declared) ?? [];
  if (wrapper === "Array") return `[${typeOf(inner, kind)}]!`;
  if (wrapper) return typeOf(inner, kind).replace(/!$/, "");
  const name = /^Scalars\["(\w+)"\]$/.exec(declared)?.[1] ?? declared;
  define(name, kind);
  return `${name}!`;
}

function define(name, kind) {
  if (definitions.has(name) || /^(ID|String|Boolean|Int|Float)$/.test(name)) return;
  // A union stays a scalar, so a query that selects from one fails rather than passes unchecked.
  definitions.set(name, `scalar ${name}`);
  if (enums.has(name))
    definitions.set(
      name,
      `enum ${name} { ${enums
        .get(name)
        .match(/(?<== ")\w+/g)
        .join(" ")} }`,
    );
  if (!records.has(name)) return;
  const fields = fieldsOf(name)
    .filter(([, field]) => field !== "__typename")
    .map(([, field, optional, declared]) => {
      if (kind === "input") return `${field}: ${inputOf(optional, declared)}`;
      const args = fieldsOf(`${name}${field[0].toUpperCase()}${field.slice(1)}Args`).map(
        ([, arg, isOptional, type]) => `${arg}: ${inputOf(isOptional, type)}`,
      );
      return `${field}${args.length > 0 ? `(${args.join(", ")})` : ""}: ${typeOf(declared, kind)}`;
    });
  definitions.set(name, `${kind} ${name} { ${fields.join("\n")} }`);
}

function inputOf(optional, declared) {
  return typeOf(optional ? `Maybe<${declared}>` : declared, "input");
}

define("Query", "type");
define("Mutation", "type");

export const schema = buildSchema([...definitions.values()].join("\n"));
