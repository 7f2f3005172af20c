// The page's one socket: calls and their answers, the server's news, and reconnecting.

/** @import { Calls, News } from "../protocol.ts" */

const RETRY_MS = 1000;
/** Each try shows the token to whatever has the port, so the page does not try for ever. */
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

/** @typedef {"connecting" | "open" | "retrying" | "lost"} LinkState */

/** @param {(state: LinkState) => void} onState @param {(news: News) => void} onNews */
export function connect(onState, onNews, tries = TRIES) {
  socket = openSocket("socket");
  socket.onopen = () => {
    tries = TRIES;
    onState("open");
  };
  socket.onmessage = ({ data }) => {
    const { id, news, progress, error, result } = JSON.parse(data);
    if (news) return onNews(news);
    const asker = waiting.get(id);
    if (progress) return asker?.progress?.(progress);
    waiting.delete(id);
    if (error) asker?.reject(new Error(error));
    else asker?.resolve(result);
  };
  socket.onclose = () => {
    for (const { reject } of waiting.values()) reject(new Error("The server went away before it answered."));
    waiting.clear();
    onState(tries > 0 ? "retrying" : "lost");
    if (tries > 0) setTimeout(() => connect(onState, onNews, tries - 1), RETRY_MS);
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
