// A terminal in the ticket's sandbox. xterm.js is loaded when the first one opens.

import { html } from "htm/preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { openSocket } from "./link.js";
import { Blank } from "./parts.js";

/** xterm.js makes style elements and has no setting for a nonce, without which the page's policy refuses them. */
const create = document.createElement.bind(document);
const nonce = /** @type {HTMLElement} */ (document.querySelector("script[nonce]")).nonce;
document.createElement = (/** @type {string} */ tag) => Object.assign(create(tag), tag === "style" && { nonce });

/** @param {HTMLElement} element @param {Record<string, string>} query @param {() => void} onEnd @param {AbortSignal} signal */
async function attach(element, query, onEnd, signal) {
  // The import map has the address that the page was loaded from, which a restart of the server changes.
  const load = (/** @type {string} */ name) => import(new URL(`vendor/${name}.js`, location.href).href);
  /** @type {[typeof import("@xterm/xterm"), typeof import("@xterm/addon-fit")]} */
  const [xterm, { FitAddon }] = await Promise.all([load("xterm"), load("fit")]);
  if (signal.aborted) return;
  const { fontFamily, backgroundColor: background, color: foreground } = getComputedStyle(element);
  const terminal = new xterm.Terminal({
    fontFamily,
    fontSize: 13,
    scrollback: 5000,
    theme: { background, foreground },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(element);
  fit.fit();
  terminal.focus();
  terminal.write("\x1b[2mOpening the sandbox…\x1b[0m\r\n");

  const size = { columns: String(terminal.cols), rows: String(terminal.rows) };
  const socket = openSocket(`terminal?${new URLSearchParams({ ...query, ...size })}`);
  socket.binaryType = "arraybuffer";
  const opened = new Promise((resolve) => socket.addEventListener("open", resolve));
  /** @param {string | Uint8Array<ArrayBuffer>} data */
  const send = (data) => void opened.then(() => socket.readyState === WebSocket.OPEN && socket.send(data));
  // Keys go as bytes, and a new size as text.
  terminal.onData((keys) => send(new TextEncoder().encode(keys)));
  terminal.onResize(({ cols, rows }) => send(JSON.stringify({ columns: cols, rows })));
  socket.onmessage = ({ data }) => terminal.write(new Uint8Array(data), () => send("{}"));
  socket.onclose = () => signal.aborted || onEnd();
  // Tab and Escape belong to the shell, so the keyboard needs another way out.
  terminal.attachCustomKeyEventHandler(({ ctrlKey, shiftKey, code }) => {
    if (!ctrlKey || !shiftKey || code !== "KeyX") return true;
    /** @type {HTMLElement | null} */ (document.querySelector("[role=tab][aria-selected=true]"))?.focus();
    return false;
  });

  const sizer = new ResizeObserver(() => element.offsetParent && fit.fit());
  sizer.observe(element);
  signal.addEventListener("abort", () => {
    sizer.disconnect();
    socket.close();
    terminal.dispose();
  });
}

/** @param {{ project: string, ticket: string, dryRun: boolean, isLinked: boolean }} props */
export function Terminal({ project, ticket, dryRun, isLinked }) {
  const [session, setSession] = useState(/** @type {{ kind: string } | undefined} */ (undefined));
  const [hasEnded, setEnded] = useState(false);
  const screen = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    if (!session || !screen.current) return;
    const stopper = new AbortController();
    setEnded(false);
    const onEnd = () => setEnded(true);
    attach(screen.current, { project, ticket, ...session }, onEnd, stopper.signal).catch(onEnd);
    return () => stopper.abort();
  }, [session]);

  // While the server is away, xterm.js would be loaded from whatever has its port.
  const isOff = dryRun || !isLinked;
  const buttons = html`<div class="buttons">
    <button class="primary" disabled=${isOff} onClick=${() => setSession({ kind: "shell" })}>Open a shell</button>
    <button disabled=${isOff} onClick=${() => setSession({ kind: "agent" })}>Open the agent's CLI</button>
  </div>`;
  if (!session)
    return html`<${Blank} title="A terminal in this ticket's sandbox">
      ${dryRun ? "It could change the branch, so it does not open in a dry run." : "Commits that you make there come back to the branch."}
      ${buttons}
    <//>`;
  return html`<div class="terminal-pane">
    <div class="screen" ref=${screen} inert=${dryRun} />
    ${dryRun && !hasEnded && html`<footer>The terminal takes no keys in a dry run.</footer>`}
    ${hasEnded && html`<footer role="status">The terminal has closed. ${buttons}</footer>`}
  </div>`;
}
