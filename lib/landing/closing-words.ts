// "Fixes #7" closes issue 7 once it reaches GitHub's default branch, whether or not that ticket has landed.

const CLOSING =
  /\b((?:clos(?:e|es|ed)|fix(?:es|ed)?|resolve[sd]?)[*_:\s]+)(?=(?:[\w.-]+\/[\w.-]+)?#\d|GH-\d|https?:\S+\/(?:issues|pull)\/\d)/gi;

export function closingNothing(text: string): string {
  return text.replace(CLOSING, "$1issue ");
}
