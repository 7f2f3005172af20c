// Logs of passes and gates: redacted, capped, and streamed, so that no amount of output fills memory or the disk.

import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { redact } from "./config/secrets.ts";
import { asOutage, isNoSpace } from "./disk.ts";

const MAX_LOG_BYTES = 20 * 1024 * 1024;
const MAX_LINE = 4 * 1024 * 1024;
const TAIL = 8000;
const MAX_FAILURES = 30;
const FAILURE = /\b(not ok|fail(ed|ure|ing|s)?|\w*error|\w*exception|panic(ked)?|traceback|assert\w*)\b|[✖✗✕]/gi;
const KEEP_DAYS = 30;
const KEEP_BYTES = 1024 ** 3;

export class Log implements Disposable {
  private readonly file: number;
  private bytes = 0;
  private tail = "";
  private failures: string[] = [];

  constructor(readonly path: string) {
    mkdirSync(dirname(path), { recursive: true });
    this.file = openSync(path, "a", 0o600);
  }

  write(lines: string): void {
    const text = redact(lines);
    if (this.bytes < MAX_LOG_BYTES) {
      this.put(Buffer.from(text).subarray(0, MAX_LOG_BYTES - this.bytes));
      this.noteFailures(text);
    }
    this.bytes += Buffer.byteLength(text);
    this.tail = (this.tail + text.slice(-TAIL)).slice(-TAIL);
  }

  /** Begins the part of the log that its excerpt is about. */
  section(title: string): void {
    this.write(`==> ${title}\n`);
    this.tail = "";
    this.failures = [];
  }

  /** Keeps, beside the log, the lines that look like failures and the end of the output. */
  saveExcerpt(): void {
    const earlier = this.failures.filter((lines) => !this.tail.includes(lines)).map((lines) => `${lines}\n[...]\n`);
    writeFileSync(`${this.path}.excerpt`, [...earlier, this.tail].join(""), { mode: 0o600 });
  }

  [Symbol.dispose](): void {
    if (this.bytes > MAX_LOG_BYTES)
      this.put(Buffer.from(`\n[cut at 20 MB of ${this.bytes} bytes; the end follows]\n${this.tail}`));
    closeSync(this.file);
  }

  /** A gap in a log is no reason to end a pass. */
  private put(bytes: Buffer): void {
    try {
      writeSync(this.file, bytes);
    } catch (error) {
      if (!isNoSpace(error)) throw error;
    }
  }

  private noteFailures(text: string): void {
    FAILURE.lastIndex = 0;
    while (this.failures.length < MAX_FAILURES) {
      const match = FAILURE.exec(text);
      if (!match) return;
      const start = Math.max(text.lastIndexOf("\n", match.index) + 1, match.index - 200);
      const [line = "", ...after] = text.slice(start, start + 800).split("\n", 5);
      // A passing test is often named after the error that it expects.
      const passed = /^\s*(ok\b|pass|[✓✔√]|# Subtest)|\b(PASSED|ok)\s*(\[.*\])?$/i.test(line);
      const lines = passed ? line : [line, ...after].join("\n");
      if (!passed) this.failures.push(lines);
      FAILURE.lastIndex = Math.max(FAILURE.lastIndex, start + lines.length);
    }
  }
}

/** A stream that hands on whole lines, many at a time, so that no secret or event is split in two. */
export function inLines(consume: (lines: string) => void, onOutput?: () => void): Writable {
  const decoder = new StringDecoder();
  let partial = "";
  let skipping = false;
  // An error that is thrown from a stream's callback would end the process, and not only this command.
  const hand = (lines: string): void => {
    try {
      consume(lines);
    } catch (error) {
      stream.destroy(asOutage(error) as Error);
    }
  };
  const stream: Writable = new Writable({
    write(chunk: Buffer, _encoding, done): void {
      onOutput?.();
      let text = decoder.write(chunk);
      const end = text.lastIndexOf("\n") + 1;
      if (skipping && end === 0) return done();
      if (end > 0) {
        const lines = skipping ? text.slice(text.indexOf("\n") + 1, end) : partial + text.slice(0, end);
        [partial, text, skipping] = ["", text.slice(end), false];
        hand(lines);
      }
      partial += text;
      if (partial.length > MAX_LINE) {
        hand(`${redact(partial).slice(0, TAIL)} [line cut]\n`);
        [partial, skipping] = ["", true];
      }
      done();
    },
    final(done): void {
      if (partial) hand(`${partial}\n`);
      done();
    },
  });
  return stream;
}

export function excerptOf(log: string): string {
  return existsSync(`${log}.excerpt`) ? readFileSync(`${log}.excerpt`, "utf8").trim() : "(the log is gone)";
}

let serial = 0;

export function logPath(stateFolder: string, name: string): string {
  const time = new Date().toISOString().replace(/[-:]|\..*/g, "");
  return join(stateFolder, "logs", `${time}-${process.pid}-${serial++}-${name}.log`);
}

/** Keeps the newest gigabyte of logs from the last 30 days. */
export function pruneLogs(stateFolder: string): void {
  const folder = join(stateFolder, "logs");
  mkdirSync(folder, { recursive: true });
  let total = 0;
  for (const name of readdirSync(folder).sort().reverse()) {
    const { size = 0, mtimeMs = 0 } = statSync(join(folder, name), { throwIfNoEntry: false }) ?? {};
    total += size;
    if (total > KEEP_BYTES || Date.now() - mtimeMs > KEEP_DAYS * 86_400_000)
      rmSync(join(folder, name), { force: true });
  }
}
