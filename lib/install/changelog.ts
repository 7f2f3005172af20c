// The steps that a user must take by hand after an update.

import { normalized } from "../text-file.ts";

/** Each bullet or paragraph under an "### Upgrade steps" heading, oldest version first. */
function stepsOf(changelog: string): { version: string; step: string }[] {
  const releases = normalized(changelog).split(/^## +/m).slice(1).reverse();
  return releases.flatMap((release) => {
    const section = release.split(/^### +/m).find((part) => /^upgrade steps\s/i.test(part)) ?? "";
    const steps = section.replace(/.*/, "").split(/\n(?=[-*] |\d+\. )|\n\n(?=\S)/);
    return steps
      .filter((step) => step.trim())
      .map((step) => ({ version: release.replace(/\n.*/s, ""), step: step.trim() }));
  });
}

/** Steps are compared by their words: a copy taken between releases has seen some under "Unreleased". */
export function newUpgradeSteps(before: string, after: string): string {
  const words = (step: string): string => step.replace(/\s+/g, " ");
  const seen = stepsOf(before).map(({ step }) => words(step));
  // A later version may ask for the same thing again, so each old step excuses only one new one.
  const fresh = stepsOf(after).filter(({ step }) => {
    const index = seen.indexOf(words(step));
    if (index >= 0) seen.splice(index, 1);
    return index < 0;
  });
  return fresh
    .map(({ version, step }, i) =>
      version === fresh[i - 1]?.version ? step : `Upgrade steps for ${version}:\n${step}`,
    )
    .join("\n");
}
