// Keyboard shortcuts. A control names its own key in aria-keyshortcuts, so a key does just what a click would.

import { html } from "htm/preact";
import { Dialog } from "./parts.js";

const SHORTCUTS = [
  ["n", "New task"],
  ["/", "Filter the board"],
  ["j k", "Next and previous ticket"],
  ["Enter", "Open the ticket, or send the text"],
  ["Shift+Enter", "New line"],
  ["1 2 3 4", "Log, diff, terminal and the ticket's text"],
  ["f", "Follow up"],
  ["Alt+Shift+L", "Land"],
  ["Alt+Shift+P", "Pause or resume the queue"],
  ["Alt+Shift+D", "Dry run on or off"],
  ["p", "Projects"],
  ["Esc", "Leave the field, or go back to the board"],
  ["Ctrl+Shift+X", "Leave the terminal"],
  ["?", "This list"],
];

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || target.closest(".xterm")) return;
  if (document.querySelector("dialog[open]")) return;
  if (target.matches("input:not([type=checkbox]), textarea")) return event.key === "Escape" ? target.blur() : undefined;

  // Whatever changes something takes a chord, so that words typed outside a field never land a ticket.
  const chord = `Alt+${event.shiftKey ? "Shift+" : ""}${event.code.replace("Key", "")}`;
  const key = event.altKey ? chord : event.key;
  if (key === "j" || key === "k") {
    const cards = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("a.card"))];
    return cards[Math.max(0, cards.indexOf(target) + (key === "j" ? 1 : -1))]?.focus();
  }
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (!(control instanceof HTMLElement) || event.repeat) return;
  event.preventDefault();
  control.focus();
  control.click();
}

/** @param {{ onClose(): void }} props */
export function Help({ onClose }) {
  return html`<${Dialog} title="Keyboard shortcuts" onClose=${onClose}>
    <dl class="pairs">
      ${SHORTCUTS.map(
        ([keys = "", does]) => html`<dt>${keys.split(" ").map((key) => html`<kbd>${key}</kbd>`)}</dt><dd>${does}</dd>`,
      )}
    </dl>
  <//>`;
}
