// A ticket's work, file by file, with line numbers.

import { html } from "htm/preact";
import { useMemo, useState } from "preact/hooks";
import { call } from "./link.js";
import { Blank, useAnswer } from "./parts.js";

/** @typedef {{ kind: string, old?: number, now?: number, text: string }} Line */
/** @typedef {{ name: string, lines: Line[] }} File */

/** Files past this many lines in all start folded, and are drawn only when opened. */
const OPEN_LINES = 1500;

/** @param {string} patch @returns {File[]} */
function filesOf(patch) {
  return patch.split(/(?:^|\n)(?=diff --git )/).flatMap((part) => {
    const [first = "", ...rest] = part.replace(/\n$/, "").split("\n");
    if (!first) return [];
    let [old, now, isBody] = [0, 0, false];
    const lines = rest.flatMap((text) => {
      const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
      if (hunk) [old, now, isBody] = [Number(hunk[1]), Number(hunk[2]), true];
      if (!isBody && /^(index |--- |\+\+\+ )/.test(text)) return [];
      if (!isBody || hunk || text[0] === "\\") return /** @type {Line} */ ({ kind: "note", text });
      if (text[0] === "+") return { kind: "added", now: now++, text };
      return text[0] === "-" ? { kind: "removed", old: old++, text } : { kind: "", old: old++, now: now++, text };
    });
    const names = first.slice("diff --git ".length);
    return { name: /^a\/(.*) b\/\1$/.exec(names)?.[1] ?? names, lines };
  });
}

/** @param {{ project: string, ticket: string, tip?: string, isLinked: boolean }} props */
export function Diff({ project, ticket, tip, isLinked }) {
  const { value, error } = useAnswer(() => call("diff", { project, ticket }), [tip, isLinked]);
  const files = useMemo(() => filesOf(value?.patch ?? ""), [value]);
  if (!value)
    return html`<${Blank} title=${error ? "The diff cannot be read" : "Loading the diff…"} isError=${Boolean(error)}>${error}<//>`;
  if (files.length === 0) return html`<${Blank} title="No changes yet">Work shows here when a pass hands it in.<//>`;
  let drawn = 0;
  return html`<div class="diff" tabindex="0" role="region" aria-label="Diff">
    ${value.isCut && html`<p class="banner">This is only the start of a long diff. make agent-diff N=${ticket} shows all of it.</p>`}
    ${files.map((file) => {
      drawn += file.lines.length;
      return html`<${FileDiff} key=${file.name} file=${file} startsOpen=${drawn <= OPEN_LINES} />`;
    })}
  </div>`;
}

/** @param {{ file: File, startsOpen: boolean }} props */
function FileDiff({ file: { name, lines }, startsOpen }) {
  const [isOpen, setOpen] = useState(startsOpen);
  /** @param {string} wanted */
  const count = (wanted) => lines.filter(({ kind }) => kind === wanted).length;
  /** @param {{ currentTarget: HTMLDetailsElement }} event */
  const onToggle = (event) => setOpen(event.currentTarget.open);
  return html`<details open=${isOpen} onToggle=${onToggle}>
    <summary><code>${name}</code><ins>+${count("added")}</ins><del>−${count("removed")}</del></summary>
    ${isOpen && lines.map(({ kind, old, now, text }) => html`<div class="line ${kind}"><i>${old}</i><i>${now}</i><code>${text}</code></div>`)}
  </details>`;
}
