// The page's one socket: calls and their answers, the server's news, and reconnecting.

/** @import { Calls, News } from "../protocol.ts" */

const RETRY_MS = 1000;
const TRIES = 600;
/** Never put it in the browser's storage, which any page that is later served from this port can read. */
const KEY = document.querySelector("meta[name=key]")?.getAttribute("content");

/** @type {Map<number, { resolve(value: any): void, reject(error: Error): void, progress?(line: string): void }>} */
const waiting = new Map();
/** @type {WebSocket | undefined} */
let socket;
let lastId = 0;
let path = location.pathname;

const showPath = () => history.replaceState(null, "", path + location.hash);
// The Back button can lead to an entry that has an earlier server's token.
addEventListener("popstate", showPath);

/** The token is the first part of the page's own path. @param {string} name */
export function openSocket(name) {
  return new WebSocket(new URL(name, location.href).href.replace(/^http/, "ws"));
}

/** As in ../address.ts. @param {"token" | "page" | "server"} purpose @param {string} text */
async function derive(purpose, text) {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`${purpose} ${text} ${KEY}`));
  return Array.from(new Uint8Array(hash, 0, 20), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Anything may have taken the port meanwhile, so the page moves to the new address only once the server proves itself. */
async function followServer() {
  const nonce = crypto.randomUUID();
  const answer = await fetch(`/${await derive("page", nonce)}/proof?${nonce}`, { signal: AbortSignal.timeout(5000) });
  const [salt = "", proof] = (await answer.text()).split(" ");
  if (proof !== (await derive("server", `${nonce} ${salt}`))) return false;
  path = `/${await derive("token", salt)}/`;
  showPath();
  return true;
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
      if (await followServer().catch(() => false)) return connect(onState, onNews);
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
