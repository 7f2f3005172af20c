// The page's one socket: calls and their answers, the server's news, and reconnecting.

/** @import { Calls, News } from "../protocol.ts" */

const RETRY_MS = 1000;
const TRIES = 600;

/** @type {Map<number, { resolve(value: any): void, reject(error: Error): void, progress?(line: string): void }>} */
const waiting = new Map();
/** @type {WebSocket | undefined} */
let socket;
let lastId = 0;

/** The token is the first part of the page's own path. @param {string} path */
export function openSocket(path) {
  return new WebSocket(new URL(path, location.href).href.replace(/^http/, "ws"));
}

/** @param {"page" | "server"} side @param {string} nonce */
async function proofOf(side, nonce) {
  const text = new TextEncoder().encode(`${side} ${nonce} ${location.pathname.split("/")[1]}`);
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", text));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Anything may have taken the port while the server was down, and only the server may be shown the token. */
async function isOurServer() {
  const nonce = crypto.randomUUID();
  const answer = await fetch(`/${await proofOf("page", nonce)}/proof?${nonce}`, { signal: AbortSignal.timeout(5000) });
  return (await answer.text()) === (await proofOf("server", nonce));
}

/** @typedef {"connecting" | "open" | "retrying" | "lost"} LinkState */

/** @param {(state: LinkState) => void} onState @param {(news: News) => void} onNews */
export function connect(onState, onNews) {
  socket = openSocket("socket");
  socket.onopen = () => onState("open");
  socket.onmessage = ({ data }) => {
    const { id, news, progress, error, result } = JSON.parse(data);
    if (news) return onNews(news);
    const asker = waiting.get(id);
    if (progress) return asker?.progress?.(progress);
    waiting.delete(id);
    if (error) asker?.reject(new Error(error));
    else asker?.resolve(result);
  };
  socket.onclose = async () => {
    for (const { reject } of waiting.values()) reject(new Error("The server went away before it answered."));
    waiting.clear();
    onState("retrying");
    for (let tries = 0; tries < TRIES; tries++) {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      if (await isOurServer().catch(() => false)) return connect(onState, onNews);
    }
    onState("lost");
  };
}

/**
 * @template {keyof Calls} Name
 * @param {Name} name @param {Calls[Name][0]} args @param {(line: string) => void} [progress]
 * @returns {Promise<Calls[Name][1]>}
 */
export function call(name, args, progress) {
  return new Promise((resolve, reject) => {
    if (socket?.readyState !== WebSocket.OPEN) return reject(new Error("Not connected. Is make agent-web running?"));
    waiting.set(++lastId, { resolve, reject, progress });
    socket.send(JSON.stringify({ id: lastId, name, args }));
  });
}
