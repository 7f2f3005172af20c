// The page's files, and the headers that confine it. Only a name on this list is ever read from the disk.

import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { createRequire } from "node:module";
import { dirname, extname, join } from "node:path";

const PAGE = join(import.meta.dirname, "page");
const beside = (name: string, file: string): string =>
  join(dirname(createRequire(import.meta.filename).resolve(name)), file);

const FILES = new Map<string, string>([
  ...readdirSync(PAGE).map((name): [string, string] => [name, join(PAGE, name)]),
  ["vendor/preact.js", beside("preact", "preact.mjs")],
  ["vendor/hooks.js", beside("preact/hooks", "hooks.mjs")],
  ["vendor/htm.js", beside("htm", "htm.mjs")],
  ["vendor/htm-preact.js", beside("htm/preact", "index.mjs")],
  ["vendor/xterm.js", beside("@xterm/xterm", "xterm.mjs")],
  ["vendor/xterm.css", beside("@xterm/xterm", "../css/xterm.css")],
  ["vendor/fit.js", beside("@xterm/addon-fit", "addon-fit.mjs")],
]);
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/** xterm.js colours text with style attributes. Trusted Types, with no policy, refuses every string as markup. */
const policy = (nonce: string): string =>
  [
    "default-src 'none'",
    `script-src 'self' 'nonce-${nonce}'`,
    `style-src 'self' 'nonce-${nonce}'`,
    "style-src-attr 'unsafe-inline'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join("; ");

export function respond(response: ServerResponse, status: number, body: string, type: string = "text/plain"): void {
  const nonce = randomBytes(16).toString("base64");
  response.writeHead(status, {
    "Content-Type": `${type}; charset=utf-8`,
    "Content-Security-Policy": policy(nonce),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
    // So that the body of a refused request is never read.
    ...(status !== 200 && { Connection: "close" }),
  });
  response.end(type === "text/html" ? body.replace("NONCE", nonce) : body);
}

export function sendFile(response: ServerResponse, name: string, key: string): void {
  const [path, type] = [FILES.get(name), TYPES[extname(name)]];
  if (path && type) {
    const text = readFileSync(path, "utf8");
    respond(response, 200, type === "text/html" ? text.replace("KEY", key) : text, type);
  } else respond(response, 404, "There is no such file.\n");
}
