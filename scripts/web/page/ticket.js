// One ticket: what can be done with it, its timeline, and its log, diff, terminal and text.

import { html } from "htm/preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Action } from "./actions.js";
import { Box } from "./box.js";
import { Diff } from "./diff.js";
import { call } from "./link.js";
import { Log } from "./log.js";
import { Badge, Blank, Dialog, dollars, Elapsed, hashOf, Outside, useAnswer } from "./parts.js";
import { Terminal } from "./terminal.js";

/** @import { Card, Detail } from "../protocol.ts" */
/** @import { Actor } from "./actions.js" */

const TABS = ["Log", "Diff", "Terminal", "Ticket"];

/** @param {KeyboardEvent & { target: HTMLElement }} event */
function onArrow({ key, target }) {
  const next = { ArrowLeft: target.previousElementSibling, ArrowRight: target.nextElementSibling }[key];
  if (next instanceof HTMLElement) next.focus();
}

/** @param {{ project: string, card: Card, version: string, actor: Actor, dryRun: boolean, isLinked: boolean }} props */
export function TicketView({ project, card, version, actor, dryRun, isLinked }) {
  const ticket = card.id;
  const { value: detail, error } = useAnswer(() => call("ticket", { project, ticket }), [version, isLinked]);
  const [tab, setTab] = useState("Log");
  const [chosen, choose] = useState("");
  const heading = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => heading.current?.focus(), []);

  const logged = detail?.timeline.filter(({ log }) => log) ?? [];
  const step = logged.find(({ log }) => log === chosen) ?? logged.at(-1);
  /** Choosing the latest goes back to following each new step. @param {string} log */
  function showLog(log) {
    choose(log === logged.at(-1)?.log ? "" : log);
    setTab("Log");
  }
  const common = { project, ticket, isLinked };

  return html`<main class="ticket">
    <header>
      <a class="back" href=${hashOf(project)} aria-keyshortcuts="Escape">← Board</a>
      <h1 ref=${heading} tabindex="-1">${card.title}</h1>
      <div class="facts">
        <${Badge} card=${card} />
        <span class="id">${detail?.branch ?? ticket}</span>
        <span class="figure"><b>${dollars(card.usd)}</b> spent</span>
        ${Boolean(detail?.tokens) && html`<span class="figure"><b>${detail?.tokens.toLocaleString()}</b> tokens</span>`}
        ${detail?.links.map(({ name, url }) => html`<${Outside} url=${url}>${name}<//>`)}
      </div>
      ${detail && html`<${Actions} card=${card} detail=${detail} actor=${actor} />`}
      ${card.reason && html`<p class="banner ${card.tone}">${card.reason}</p>`}
      ${error && isLinked && html`<p class="banner red" role="alert">${error}</p>`}
    </header>
    <aside aria-label="Timeline">
      <h2>Timeline</h2>
      <${Timeline} detail=${detail} shown=${tab === "Log" ? step?.log : undefined} showLog=${showLog} />
      ${
        detail?.takesFollowUp &&
        html`<${Box} label="Follow-up" hint="Ask for a change" button="Send" shortcut="f" isBusy=${actor.isBusy({ action: "followUp", ticket })}
          send=${(/** @type {string} */ text) => actor.act("Follow-up", { action: "followUp", ticket, text })} />`
      }
    </aside>
    <section class="panes">
      <div role="tablist" aria-label="Views of the ticket" onKeyDown=${onArrow}>
        ${TABS.map(
          (name, i) =>
            html`<button role="tab" aria-selected=${name === tab} aria-keyshortcuts=${i + 1} onClick=${() => setTab(name)}>${name}</button>`,
        )}
      </div>
      <div role="tabpanel" aria-label=${tab}>
        ${tab === "Log" && step && html`<${Log} key=${step.log} ...${common} name=${step.log} isLive=${step.tone === "live"} />`}
        ${tab === "Log" && !step && html`<${Blank} title=${detail ? "No pass has run yet" : "Loading…"} />`}
        ${tab === "Diff" && html`<${Diff} ...${common} tip=${detail?.tip} />`}
        ${tab === "Ticket" && html`<${Text} ...${common} version=${detail?.revision} />`}
        <div key="terminal" hidden=${tab !== "Terminal"}><${Terminal} ...${common} dryRun=${dryRun} /></div>
      </div>
    </section>
  </main>`;
}

/** @param {{ card: Card, detail: Detail, actor: Actor }} props */
function Actions({ card, detail: { actions, branch }, actor }) {
  const [isPublishing, setPublishing] = useState(false);
  const ticket = card.id;
  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  function publish({ currentTarget }) {
    const fields = Object.fromEntries(new FormData(currentTarget));
    void actor.act(`Publish · ${ticket}`, { action: "publish", ticket, ...fields });
  }
  return html`<div class="buttons" role="group" aria-label="Actions">
    ${actions.map(({ action, label }) => {
      if (action === "publish")
        return html`<button key=${action} disabled=${actor.isBusy({ action, ticket })} onClick=${() => setPublishing(true)}>${label}</button>`;
      const land = action === "land" && { shortcut: "Alt+Shift+L", kind: card.tone === "green" ? "primary" : "" };
      return html`<${Action} key=${action} actor=${actor} label=${label} wish=${{ action, ticket }} ...${land} />`;
    })}
    ${
      isPublishing &&
      html`<${Dialog} title="Publish" onClose=${() => setPublishing(false)}>
        <form class="fields" method="dialog" onSubmit=${publish}>
          <p>Pushes the branch from this machine, and opens or updates its pull request.</p>
          <label>Title <input name="title" placeholder=${card.title} autofocus /></label>
          <label>Branch on the remote <input name="branch" placeholder=${branch} /></label>
          <label class="tick"><input type="checkbox" name="unpushed" value="1" /> Also push commits of your base that the remote lacks</label>
          <button class="primary">Push and open</button>
        </form>
      <//>`
    }
  </div>`;
}

/** @param {{ detail?: Detail, shown?: string, showLog(log: string): void }} props */
function Timeline({ detail, shown, showLog }) {
  const list = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => void list.current?.scrollTo(0, list.current.scrollHeight), [detail?.timeline.length]);
  if (!detail?.timeline.length) return html`<p class="none">${detail ? "Nothing has happened yet" : "Loading…"}</p>`;
  return html`<ol class="timeline" ref=${list}>
    ${detail.timeline.map(
      ({
        title,
        outcome,
        tone,
        text,
        at,
        end,
        usd,
        log,
      }) => html`<li class="${tone} ${log && log === shown ? "shown" : ""}">
        <div>
          ${log ? html`<button aria-pressed=${log === shown} title="Show its log" onClick=${() => showLog(log)}>${title}</button>` : html`<b>${title}</b>`}
          <span class="outcome">${outcome}</span>
          <span class="cost">
            ${usd ? `${dollars(usd)} · ` : ""}
            ${end || tone === "live" ? html`<${Elapsed} from=${at} to=${end} />` : new Date(at).toLocaleTimeString([], { timeStyle: "short" })}
          </span>
        </div>
        ${text && html`<p>${text}</p>`}
      </li>`,
    )}
  </ol>`;
}

/** @param {{ project: string, ticket: string, version?: string }} props */
function Text({ project, ticket, version }) {
  const { value, error } = useAnswer(() => call("text", { project, ticket }), [version]);
  if (value === undefined) return html`<${Blank} title=${error ?? "Loading…"} isError=${Boolean(error)} />`;
  return html`<pre class="text" tabindex="0">${value}</pre>`;
}
