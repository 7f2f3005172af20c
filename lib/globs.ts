import picomatch from "picomatch";

/**
 * Matches paths from the repository's root, as .gitignore would: a pattern with no slash matches at any depth, and a
 * folder takes in all that it holds. Letter case and control characters cannot hide a path.
 */
export function matcher(globs: string[]): (path: string) => boolean {
  const anchored = globs.map((glob) => (/\/./.test(glob) ? glob : `**/${glob}`).replace(/^\.?\/|\/$/g, ""));
  const matches = picomatch(
    anchored.flatMap((glob) => [glob, `${glob}/**`]),
    { dot: true, nocase: true, nonegate: true },
  );
  // macOS ignores these invisible characters in a name, and folds the long s and the Kelvin sign.
  return (path) =>
    matches(
      path
        .normalize("NFKC")
        .replace(/\p{Cf}/gu, "")
        .replace(/[\p{Cc}\u2028\u2029]/gu, "_"),
    );
}

/** A pattern for exactly this path from the root. */
export function literal(path: string): string {
  return `/${path.normalize("NFKC").replace(/[\\*?[\]{}()!+@|^$]/g, "\\$&")}`;
}
