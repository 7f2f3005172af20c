// The programs that a shell command looks up on PATH. Where that takes a shell to tell, it names too few.

const INERT =
  /\\.|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|\$\((?:[^()]|\([^()]*\))*\)|\$\{[^}]*\}|[<>]&|&>|(?<=^|\s)#[^\n]*/gs;
const LEAD_IN = /^(\w+=.*|!|\{|if|then|elif|else|while|until|do|time|exec|env)$/;
const SYNTAX = /^(fi|done|for|set|cd|export|echo|exit|true|false|test)$/;
/** What follows one of these may be found elsewhere, may be optional, or may be no command at all. */
const UNKNOWABLE =
  /\bPATH=|<<|\(\(|\[\[|\(\)|=\(|(^|[;&|({\n]|\b(if|then|do)\s|!)\s*(\.|source|eval|case|function|command|which|type|hash)\s/;

export function programsIn(command: string): string[] {
  const code = command.replace(INERT, (part) => (part === "\\\n" || part.startsWith("#") ? " " : "$"));
  return code
    .slice(0, UNKNOWABLE.exec(code)?.index)
    .split(/[;&|()\n]+/)
    .map((simple) => simple.split(/\s+/).find((word) => word && !LEAD_IN.test(word)) ?? "")
    .filter((word) => /^[a-z][\w.+-]*$/i.test(word) && !SYNTAX.test(word));
}
