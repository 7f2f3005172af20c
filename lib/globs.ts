import picomatch from "picomatch";

/**
 * Matches paths from the repository's root, as .gitignore would, with {a,b} as well: a pattern with no slash matches at
 * any depth, and a folder takes in all that it holds. Letter case and control characters cannot hide a path.
 */
export function matcher(globs: string[]): (path: string) => boolean {
  const patterns = globs.map((glob) =>
    folded(/\/./.test(glob) ? glob : `**/${glob}`)
      .replace(/^\.?\/|\/$/g, "")
      // picomatch would read app/(admin) as a regular expression's group.
      .replace(/[()|"]/g, "\\$&"),
  );
  const matches = picomatch(
    patterns.flatMap((glob) => [glob, `${glob}/**`]),
    { dot: true, nonegate: true, noextglob: true },
  );
  return (path) => matches(folded(path));
}

/** One spelling for the names that macOS takes for one file. It ignores some invisible characters, and folds the long s. */
export function folded(path: string): string {
  return path
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\p{Cf}/gu, "")
    .replace(/[\p{Cc}\u2028\u2029]/gu, "_");
}

/** A pattern for exactly this path from the root. */
export function literal(path: string): string {
  // picomatch reads a run of escaped backslashes as one, so each goes in brackets.
  return `/${folded(path).replace(/[\\*?[\]{}!+@^$]/g, (char) => (char === "\\" ? "[\\\\]" : `\\${char}`))}`;
}
