// Markdown on its way from GitHub to an agent, and from an agent to GitHub.

import { redact } from "../config/secrets.ts";
import { closingNothing } from "../landing/closing-words.ts";

const MAX_LENGTH = 60_000;
const CUT = "\n\n[cut to fit]";

/** Joiners and the emoji selector stay, one at a time, since scripts and emoji need them. */
const UNSEEN = /(?<=[^\p{ASCII}\p{DI}])(?:\ufe0f\u200d|\u200c|\u200d|\ufe0f)|(\p{DI}|[^\P{Cc}\n\t])/gu;
/** A blank line has one way to match. With two, each would double the time that an unclosed fence takes. */
const FENCED =
  /^(?<indent> *)(?<fence>`{3,}(?!`)|~{3,}(?!~))[^`\n]*\n(?:(?!\n)\k<indent>.*\n|\n)*?(?: *\k<fence>[`~]* *$|(?![\s\S]))/;
const INLINE = /(?<![`\\])(?<ticks>`+)(?!`).*?(?<!`)\k<ticks>(?!`)/;
const COMMENT = /<!--[\s\S]*?(?:-->|(?![\s\S]))|<\?[^>]*>|<![A-Za-z[][^>]*>/;
const TAG = /<\/?[A-Za-z][\w-]*(?:\s+[\w:.-]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+))?)*\s*\/?>/;
const TITLE = /(?:"[^"]*"|'[^']*'|\([^()]*\))/;
const DEFINITION = new RegExp(
  String.raw`^[ >]*(?:(?:[*+-]|\d+[.)]) +(?!\[[ x]\]))*\[(?<label>[^[\]]+)\]:\s*(?<url><[^<>\n]*>|\S+)(?:\s+${TITLE.source})? *$`,
);
const IMAGE_TEXT = /!\[[^[\]]*\](?=[([])/;
const LINK_TITLE = new RegExp(String.raw`\]\((?<target>[^\s()]*)\s+${TITLE.source}\s*\)`);

/** One pass, so that whichever begins first wins: a comment in code is shown, and code in a comment is not. */
const PARTS = new RegExp(
  [FENCED, INLINE, COMMENT, TAG, DEFINITION, IMAGE_TEXT, LINK_TITLE].map(({ source }) => source).join("|"),
  "gm",
);
const HIDDEN = new RegExp(`${COMMENT.source}|${TAG.source}`, "g");
const CODE_OR_MENTION = new RegExp(`${FENCED.source}|${INLINE.source}|(?<![a-z\\d])@(?=[a-z\\d])`, "gim");

/** What a person who reads it on GitHub sees. They cannot have vouched for the rest. */
export function visible(markdown: string | null | undefined): string {
  const text = (markdown ?? "").replace(/\r\n?/g, "\n").replace(UNSEEN, (part, unseen) => (unseen ? "" : part));
  const shown = text.replace(PARTS, (part, ...rest) => {
    const { fence, ticks, label, url, target } = rest.at(-1);
    const at: number = rest.at(-3);
    if (fence || ticks) {
      // In a block of HTML, backticks are only text.
      const isHtml = /^[ >*+\d.-]*<(?!!--)/m.test(text.slice(text.lastIndexOf("\n\n", at) + 1, at));
      const code = fence ? part.replace(/^( *[`~]+ *[\w+#.-]{0,20}).*/, "$1") : part;
      return isHtml ? code.replace(HIDDEN, bareTag) : code;
    }
    if (label) {
      const isUsed = /^https?:/.test(url) && text.indexOf(`[${label}]`) < text.lastIndexOf(`[${label}]`);
      return isUsed ? `[${label}]: ${url}` : "";
    }
    if (target !== undefined) return `](${target})`;
    return part.startsWith("!") ? "![image]" : bareTag(part);
  });
  return shown.trim();
}

/** A tag with no attribute but its address, and nothing for a comment. */
function bareTag(html: string): string {
  const [name] = /^<\/?[A-Za-z][\w-]*/.exec(html) ?? [];
  return name ? `${name}${/ (?:href|src)="https?:[^\s"]*"/.exec(html)?.[0] ?? ""}>` : "";
}

/** Text that is safe to post: no secret, no mention that notifies, no phrase that closes an issue, and not too long. */
export function fit(markdown: string): string {
  const quiet = redact(markdown)
    .slice(0, MAX_LENGTH + 1)
    .replace(CODE_OR_MENTION, (part) => (part === "@" ? "@\u200b" : part));
  const text = closingNothing(quiet);
  return text.length > MAX_LENGTH ? text.slice(0, MAX_LENGTH - CUT.length).replace(/\p{Cs}$/u, "") + CUT : text;
}

/** A quote of someone else's @agent, or one in code, asks for nothing. */
export function mentionsAgent(shown: string): boolean {
  return /(?<![\w/])@agent(?![\w/-])/i.test(shown.replace(/```[\s\S]*?```|`[^`]*`|^ *>.*/gm, ""));
}
