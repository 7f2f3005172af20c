// Asking the server to do something, and the notices that show how it goes.

import { html } from "htm/preact";
import { useState } from "preact/hooks";
import { call } from "./link.js";

/** @import { Done, Request } from "../protocol.ts" */
/** @typedef {{ key: string, title: string, text: string, state: "running" | "done" | "failed" }} Notice */
/** @typedef {Omit<Request, "dryRun"> & { project?: string }} Wish */
/** @typedef {{ act(title: string, wish: Wish): Promise<Done | undefined>, isBusy(wish: Wish): boolean }} Actor */

const SHOWN_MS = 6000;

/** @param {string} current The project on the page. @param {boolean} dryRun */
export function useActions(current, dryRun) {
  const [notices, setNotices] = useState(/** @type {Notice[]} */ ([]));
  /** @param {Wish} wish */
  const keyOf = ({ project = current, action, ticket }) => JSON.stringify([project, action, ticket]);
  /** @param {Notice} notice */
  const dismiss = (notice) => setNotices((all) => all.filter((it) => it !== notice));

  /** @type {Actor} */
  const actor = {
    isBusy: (wish) => notices.some(({ key, state }) => key === keyOf(wish) && state === "running"),
    async act(title, wish) {
      if (actor.isBusy(wish)) return;
      /** @param {Notice["state"]} state @param {string} text */
      const show = (state, text) => {
        const notice = { key: keyOf(wish), title, text, state };
        setNotices((all) => [...all.filter(({ key }) => key !== notice.key), notice]);
        if (state === "done") setTimeout(() => dismiss(notice), Math.max(SHOWN_MS, text.length * 80));
      };
      show("running", "");
      try {
        const done = await call("act", { project: current, ...wish, dryRun }, (line) => show("running", line));
        show("done", done.text);
        return done;
      } catch (error) {
        show("failed", /** @type {Error} */ (error).message);
      }
    },
  };

  const view = html`<div class="notices" aria-live="polite">
    ${notices.map(
      (
        notice,
      ) => html`<div key=${notice.key} class="notice ${notice.state}" role=${notice.state === "failed" ? "alert" : undefined}>
        <strong>${notice.title}${{ running: "…", done: "", failed: ": failed" }[notice.state]}</strong>
        ${notice.state !== "running" && html`<button class="quiet" aria-label="Dismiss" onClick=${() => dismiss(notice)}>✕</button>`}
        ${notice.text && html`<pre>${notice.text}</pre>`}
      </div>`,
    )}
  </div>`;
  return { actor, notices: view };
}

/** @param {{ actor: Actor, label: string, wish: Wish, kind?: string, shortcut?: string, then?(): void }} props */
export function Action({ actor, label, wish, kind, shortcut, then }) {
  const onClick = () => actor.act([label, wish.ticket].filter(Boolean).join(" · "), wish).then(then);
  return html`<button class=${kind} aria-keyshortcuts=${shortcut} disabled=${actor.isBusy(wish)} onClick=${onClick}>${label}</button>`;
}
