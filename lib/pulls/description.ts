// A pull request's text, in the shape of the repository's own template.

import { fileAt, type Repo } from "../git/repo.ts";
import { normalized } from "../text-file.ts";

export interface Parts {
  summary: string;
  testing: string;
  /** "Closes #12", or the ticket's name in another tracker. */
  ticket: string;
}

const HEADINGS: Record<keyof Parts, RegExp> = {
  testing: /\btest|verif/i,
  ticket: /\b(issues?|tickets?)\b/i,
  summary: /summary|descri|what|why|overview|^\W*(proposed )?changes\b/i,
};

/** From the base, in the places where GitHub looks. */
export async function templateOf(repo: Repo, base: string): Promise<string> {
  const paths = (await repo.sh`git ls-tree -z --name-only ${base} .github/ docs/ .`).split("\0");
  const found = paths.filter((path) => /(^|\/)pull_request_template(\.md|\.txt)?$/i.test(path));
  const path = found.find((it) => it.startsWith(".github/")) ?? found.find((it) => !it.includes("/")) ?? found[0];
  return normalized((path && (await fileAt(repo, base, path))) ?? "");
}

/** Each part goes under the first heading that asks for it, or else on top. Checkboxes are left for a person. */
export function fillTemplate(template: string, parts: Parts): string {
  const left = new Set(["testing", "ticket", "summary"] as const);
  const cleaned = template.replace(/<!--[\s\S]*?-->\n?/g, "").replace(/^\W*(closes|fixes|resolves):? *#\D*?$/gim, "");
  const filled = cleaned.replace(/^#{1,6} .*$/gm, (heading) => {
    const part = [...left].find((name) => HEADINGS[name].test(heading));
    return part && left.delete(part) ? `${heading}\n\n${parts[part]}\n` : heading;
  });
  const rest = (["summary", "testing", "ticket"] as const).filter((name) => left.has(name)).map((name) => parts[name]);
  return [...rest, filled]
    .filter(Boolean)
    .join("\n\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

/** A hidden last line, by which another clone knows whose pull request it is. */
export function withFingerprint(body: string, fingerprint: string): string {
  return `${body}\n\n<!-- nightcrew:ticket ${fingerprint} -->`;
}

export function fingerprintIn(body: string): string | undefined {
  return [...body.matchAll(/^<!-- nightcrew:ticket (\S+) -->\r?$/gm)].at(-1)?.[1];
}
