// Makes every read conditional, since GitHub does not count a 304 against the quota.
// Answers are kept on disk, so that one command gains from the last.

import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { digest } from "../digest.ts";
import { hostFetch } from "../gateway/fetch.ts";

interface Kept {
  etag: string;
  link: string;
  body: string;
}

const TIMEOUT_MS = 30_000;
const KEEP_FILES = 4000;
const KEEP_BYTES = 100 * 1024 ** 2;
const PRUNE_EVERY = 50;

export function conditionalFetch(folder: string): (url: string, init: RequestInit) => Promise<Response> {
  let writes = 0;
  return async (url, init) => {
    const headers = new Headers(init.headers);
    const path = join(folder, digest([url, headers.get("accept"), headers.get("authorization")], 32));
    const kept = init.method === "GET" ? readKept(path) : undefined;
    if (kept) headers.set("if-none-match", kept.etag);
    const response = await hostFetch(url, { ...init, headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
    // Octokit takes a body that breaks off for an empty one, which would look like an empty queue.
    const body = await response.text();
    // Octokit's paging reads a response's address.
    const answer = (text: string | null, options: ResponseInit): Response =>
      Object.defineProperty(new Response(text, options), "url", { value: url });
    if (kept && response.status === 304)
      return answer(kept.body, { headers: { "content-type": "application/json", link: kept.link } });

    const [etag, link] = [response.headers.get("etag"), response.headers.get("link") ?? ""];
    const isJson = response.headers.get("content-type")?.startsWith("application/json");
    if (init.method === "GET" && response.status === 200 && etag && isJson && !mayGrowUnseen(url, link, body)) {
      mkdirSync(folder, { recursive: true });
      if (writes++ % PRUNE_EVERY === 0) prune(folder);
      writeFileAtomic.sync(path, JSON.stringify({ etag, link, body }), { mode: 0o600, fsync: false });
    }
    return answer(body || null, response);
  };
}

/** A last page that is full keeps its ETag when a page is added after it. */
function mayGrowUnseen(url: string, link: string, body: string): boolean {
  return !link.includes('rel="next"') && JSON.parse(body).length >= (new URL(url).searchParams.get("per_page") ?? 30);
}

function readKept(path: string): Kept | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch {
    return undefined;
  }
}

function prune(folder: string): void {
  const files = readdirSync(folder).map((name) => {
    const { size = 0, mtimeMs = 0 } = statSync(join(folder, name), { throwIfNoEntry: false }) ?? {};
    return { name, size, mtimeMs };
  });
  let total = 0;
  for (const [i, { name, size }] of files.sort((a, b) => b.mtimeMs - a.mtimeMs).entries()) {
    total += size;
    if (i >= KEEP_FILES || total > KEEP_BYTES) rmSync(join(folder, name), { force: true });
  }
}
