// The kit's own files, wherever this copy of it lives.

import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";

export const KIT: string = realpathSync(join(import.meta.dirname, ".."));

/** Where make was run. scripts/exec.sh moves into the kit, so that Node finds the kit's packages. */
export const CWD: string = process.env.NIGHTCREW_CWD ?? process.cwd();

export function kitFile(path: string): string {
  return readFileSync(join(KIT, path), "utf8");
}
