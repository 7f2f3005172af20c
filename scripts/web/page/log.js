// A log, as a window that follows its end. However long the log is, the page holds only a few pieces of it.

import { html } from "htm/preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call } from "./link.js";
import { Blank } from "./parts.js";

/** @import { Piece } from "../protocol.ts" */

const LOOK_MS = 500;
const KEPT_BYTES = 256 * 1024;

/** @param {{ project: string, name: string, isLive: boolean, isLinked: boolean }} props */
export function Log({ project, name, isLive, isLinked }) {
  const [shown, setShown] = useState(/** @type {Piece[] | undefined} */ (undefined));
  const [error, setError] = useState("");
  /** Set while the reader has paged back: the piece that ends there is shown. */
  const [before, setBefore] = useState(/** @type {number | undefined} */ (undefined));
  const pane = useRef(/** @type {HTMLElement | null} */ (null));
  const isAtEnd = useRef(true);

  useEffect(() => {
    /** @type {Piece[]} */
    let pieces = [];
    let isWanted = isLinked;
    async function follow() {
      while (isWanted) {
        const after = pieces.at(-1)?.to;
        const piece = await call("log", { project, name, after, before, isLive });
        if (!isWanted) return;
        if (piece.to !== after) {
          pieces = [...(piece.from === after ? pieces.filter(({ to }) => to > piece.to - KEPT_BYTES) : []), piece];
          setShown(pieces);
        }
        if (!isLive || before !== undefined) return;
        await new Promise((resolve) => setTimeout(resolve, LOOK_MS));
      }
    }
    setError("");
    follow().catch((failure) => isWanted && setError(failure.message));
    return () => {
      isWanted = false;
    };
  }, [isLive, isLinked, before]);

  useLayoutEffect(() => {
    if (isAtEnd.current) pane.current?.scrollTo(0, pane.current.scrollHeight);
  }, [shown]);

  /** @param {{ currentTarget: HTMLElement }} event */
  function onScroll({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) {
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 40;
  }
  /** @param {number} [end] */
  function turnTo(end) {
    isAtEnd.current = true;
    setBefore(end);
  }

  if (error && !shown) return html`<${Blank} title="The log cannot be read" isError>${error}<//>`;
  if (!shown) return html`<${Blank} title="Loading the log…" />`;
  const start = shown[0]?.from ?? 0;
  if (start === 0 && before === undefined && !shown.some(({ text }) => text))
    return html`<${Blank} title=${isLive ? "No output yet" : "This step printed nothing"} />`;
  return html`<pre class="log" ref=${pane} tabindex="0" role="region" aria-label="Log" onScroll=${onScroll}>
    ${start > 0 && html`<button onClick=${() => turnTo(start)}>Show earlier (${Math.ceil(start / 1024).toLocaleString()} KB)</button>`}
    ${shown.map(({ from, text }) => html`<span key=${from}>${text}</span>`)}
    ${before !== undefined && html`<button onClick=${() => turnTo()}>Jump to the end</button>`}
  </pre>`;
}
