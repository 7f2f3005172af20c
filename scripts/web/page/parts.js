// Small pieces that several views draw. Preact sets every value as text, and nothing here or elsewhere sets markup.

import { html } from "htm/preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

/** @import { ComponentChildren } from "preact" */
/** @import { Card } from "../protocol.ts" */

/** @param {number} usd */
export const dollars = (usd) => (usd > 0 && usd < 0.005 ? "<$0.01" : `$${usd.toFixed(2)}`);

/** The address of a view. @param {string} project @param {string} [ticket] */
export const hashOf = (project, ticket) => `#${new URLSearchParams({ project, ...(ticket && { ticket }) })}`;

/** How long something took or, with no end, has been going. @param {{ from: string, to?: string }} props */
export function Elapsed({ from, to }) {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = to ? undefined : setInterval(() => tick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [to]);
  const seconds = Math.max(0, Math.round(((to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  const text = hours ? `${hours}h ${minutes % 60}m` : minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
  return html`<time datetime=${from} title=${new Date(from).toLocaleString()}>${text}</time>`;
}

/** @param {{ card: Card }} props */
export function Badge({ card }) {
  return html`<span class="badge ${card.tone}">${card.label}</span>`;
}

/** A link out of the page. Any other scheme, such as javascript:, stays text. @param {{ url: string, children: ComponentChildren }} props */
export function Outside({ url, children }) {
  if (!/^https?:\/\//.test(url)) return html`<span class="chip">${children}</span>`;
  return html`<a class="chip" href=${url} target="_blank" rel="noopener noreferrer">${children} ↗</a>`;
}

/** What stands in for content that is empty, loading or failed. @param {{ title: string, isError?: boolean, children?: ComponentChildren }} props */
export function Blank({ title, isError, children }) {
  return html`<div class="blank ${isError ? "failed" : ""}" role=${isError ? "alert" : "status"}>
    <strong>${title}</strong>${children && html`<div>${children}</div>`}
  </div>`;
}

/** The browser's own modal, which keeps the focus and gives it back. @param {{ title: string, onClose(): void, children: ComponentChildren }} props */
export function Dialog({ title, onClose, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return html`<dialog ref=${dialog} aria-label=${title} onClose=${onClose}>
    <header>
      <h2>${title}</h2>
      <button class="quiet" aria-label="Close" onClick=${() => dialog.current?.close()}>✕</button>
    </header>
    ${children}
  </dialog>`;
}

/**
 * Asks again whenever a key changes, and keeps the last answer meanwhile.
 * @template T @param {() => Promise<T>} ask @param {unknown[]} keys @returns {{ value?: T, error?: string }}
 */
export function useAnswer(ask, keys) {
  const [answer, setAnswer] = useState({});
  useEffect(() => {
    let isWanted = true;
    ask().then(
      (value) => isWanted && setAnswer({ value }),
      (error) => isWanted && setAnswer((last) => ({ ...last, error: error.message })),
    );
    return () => {
      isWanted = false;
    };
  }, keys);
  return answer;
}
