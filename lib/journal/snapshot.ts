// The folded state, saved beside the journal so that a command need not read months of events. It can always be deleted.

import { readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { deserialize, serialize } from "node:v8";
import writeFileAtomic from "write-file-atomic";
import { readBytes } from "../bytes.ts";
import { digest } from "../digest.ts";
import { KIT } from "../kit.ts";
import { State } from "./state.ts";

export interface Snapshot {
  state: State;
  /** How much of the journal it covers. */
  offset: number;
}

const SAMPLE_BYTES = 4096;

/** The text of state.ts and of all that it imports. It is read at the start, since the files may be edited during a run. */
const FOLDING_CODE = ((): string[] => {
  const files = new Set([join(KIT, "lib/journal/state.ts")]);
  const texts: string[] = [];
  for (const file of files) {
    const text = readFileSync(file, "utf8");
    texts.push(text);
    for (const [, path = ""] of text.matchAll(/^(?:import|export|\}).* from ["'](\..*\.ts)["']/gm))
      files.add(join(dirname(file), path));
  }
  return texts;
})();

/** All that the state depends on. Spend is added up by the user's own days, so that includes the time zone. */
function keyOf(journal: string, offset: number): string {
  const length = Math.min(SAMPLE_BYTES, offset);
  const ends = [0, offset - length].map((from) => readBytes(journal, from, from + length).toString());
  const zone = [0, 6].map((month) => new Date(new Date().getFullYear(), month).getTimezoneOffset());
  return digest([statSync(journal).ino, ends, FOLDING_CODE, zone]);
}

export function loadSnapshot(journal: string): Snapshot | undefined {
  try {
    const { key, state, offset } = deserialize(readFileSync(`${journal}.snapshot`));
    if (key !== keyOf(journal, offset)) return undefined;
    // Maps and sets come back whole, but an instance of one of our classes comes back without its methods.
    for (const [field, fresh] of Object.entries(new State()))
      if (fresh instanceof Object && state[field]) Object.setPrototypeOf(state[field], Object.getPrototypeOf(fresh));
    return { state: Object.setPrototypeOf(state, State.prototype), offset };
  } catch {
    return undefined;
  }
}

export function saveSnapshot(journal: string, snapshot: Snapshot): void {
  try {
    writeFileAtomic.sync(`${journal}.snapshot`, serialize({ key: keyOf(journal, snapshot.offset), ...snapshot }));
  } catch {
    // A full disk or a read-only folder only makes the next command slower.
  }
}
