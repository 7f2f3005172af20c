// The box that takes a task, a URL, a slash command or a follow-up.

import { html } from "htm/preact";
import { useRef, useState } from "preact/hooks";

/** @import { Done } from "../protocol.ts" */

const COMMANDS = [
  ["/gh-issue", "number or URL", "Work a GitHub issue"],
  ["/linear", "key or URL", "Work a Linear issue"],
  ["/branch", "name, then what to do", "Continue a local or remote branch"],
];

/**
 * The text stays in the box until it has been taken.
 * @param {{ label: string, hint: string, button: string, shortcut: string, hasCommands?: boolean, isBusy: boolean, send(text: string): Promise<Done | undefined> }} props
 */
export function Box({ label, hint, button, shortcut, hasCommands, isBusy, send }) {
  const [text, setText] = useState("");
  const field = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  const offered = hasCommands && /^\/\S*$/.test(text) ? COMMANDS.filter(([name]) => name?.startsWith(text)) : [];

  /** @param {string} [name] */
  function choose(name) {
    setText(`${name} `);
    field.current?.focus();
  }

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    if (offered[0]) return choose(offered[0][0]);
    const typed = field.current?.value ?? "";
    const done = typed.trim() && (await send(typed));
    if (done && !done.isWithheld) setText((now) => (now === typed ? "" : now));
  }

  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event);
  /** @param {{ currentTarget: HTMLTextAreaElement }} event */
  const onInput = (event) => setText(event.currentTarget.value);

  return html`<form class="box" onSubmit=${submit}>
    <textarea ref=${field} rows=${Math.min(8, text.split("\n").length)} maxlength="30000" aria-label=${label} placeholder=${hint}
      aria-keyshortcuts=${shortcut} value=${text} onInput=${onInput} onKeyDown=${onKeyDown} />
    ${
      offered.length > 0 &&
      html`<div class="offers" role="group" aria-label="Commands">
        ${offered.map(
          ([name, takes, does]) =>
            html`<button type="button" onClick=${() => choose(name)}><code>${name}</code><i>${takes}</i><span>${does}</span></button>`,
        )}
      </div>`
    }
    <button class="primary" disabled=${isBusy || !text.trim()}>${button}</button>
  </form>`;
}
