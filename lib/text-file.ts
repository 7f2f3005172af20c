import { readFileSync, statSync } from "node:fs";
import { Failure } from "./failure.ts";

const MAX_BYTES = 1024 * 1024;

/** A file that a person typed. The BOM and line ends stay, so that writing it back changes nothing else. */
export function readTextFile(path: string): string {
  if (statSync(path).size > MAX_BYTES) throw new Failure("the file is larger than the limit of 1 MB");
  const bytes = readFileSync(path);
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw new Failure("the file is not UTF-8 text; save it as UTF-8");
  }
}

/** The same text with no BOM, and LF line ends. */
export function normalized(text: string): string {
  return text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
}
