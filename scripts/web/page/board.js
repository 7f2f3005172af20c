// The board: the box, the queue's state, and the tickets in columns.

import { html } from "htm/preact";
import { useState } from "preact/hooks";
import { Action } from "./actions.js";
import { Box } from "./box.js";
import { Badge, Blank, dollars, Elapsed, hashOf } from "./parts.js";

/** @import { Board, Card } from "../protocol.ts" */
/** @import { Actor } from "./actions.js" */

const COLUMNS = [
  { title: "Queued", states: ["ready", "blocked", "idle"], empty: "Nothing is waiting" },
  { title: "Working", states: ["working"], empty: "No agent is at work" },
  { title: "Needs you", states: ["held"], empty: "Nothing needs you" },
  { title: "Done", states: ["done"], empty: "Nothing has landed yet" },
];
/** A column draws this many more at a time, so that the length of the queue costs nothing. */
const PAGE = 25;

/** @param {{ project: string, board: Board, actor: Actor }} props */
export function BoardView({ project, board, actor }) {
  const [filter, setFilter] = useState("");
  const words = filter.toLowerCase().split(/\s+/);
  const cards = board.cards.filter(({ id, title, label }) =>
    words.every((word) => `#${id} ${title} ${label}`.toLowerCase().includes(word)),
  );
  /** @param {string} text */
  async function send(text) {
    const done = await actor.act("New task", { action: "task", text });
    if (done?.ticket) location.hash = hashOf(project, done.ticket);
    return done;
  }
  /** @param {{ currentTarget: HTMLInputElement }} event */
  const onInput = (event) => setFilter(event.currentTarget.value);

  return html`<main class="board">
    <h1 class="unseen">Tickets of ${board.status.project}</h1>
    <${Box} label="New task" hint="A task, a URL or a /command" button="Start" shortcut="n" hasCommands
      isBusy=${actor.isBusy({ action: "task" })} send=${send} />
    <div class="toolbar">
      <${Queue} status=${board.status} actor=${actor} />
      <input type="search" aria-label="Filter tickets" aria-keyshortcuts="/" placeholder="Filter" value=${filter} onInput=${onInput} />
    </div>
    ${board.warnings.map((warning) => html`<p class="banner">${warning}</p>`)}
    ${
      board.cards.length === 0
        ? html`<${Blank} title="No tickets yet">Describe a task above. An agent writes it, another reviews it, and your gates judge it.<//>`
        : html`<div class="columns">
          ${COLUMNS.map(({ title, states, empty }) => {
            const own = cards.filter(({ state }) => states.includes(state));
            return html`<${Column} project=${project} title=${title} cards=${own} empty=${filter ? "No match" : empty} />`;
          })}
        </div>`
    }
  </main>`;
}

/** @param {{ status: Board["status"], actor: Actor }} props */
function Queue({ status: { launcher, paused, progress, today }, actor }) {
  const [tone, label] = paused ? ["amber", "Paused"] : launcher ? ["green", "Running"] : ["grey", "Stopped"];
  return html`<div class="queue">
    <span class="badge ${tone}" role="status">${label}</span>
    <${Action} actor=${actor} label=${launcher ? "Stop launcher" : "Start launcher"} wish=${{ action: launcher ? "stop" : "start" }} />
    <${Action} actor=${actor} label=${paused ? "Resume" : "Pause"} shortcut="Alt+Shift+P" wish=${{ action: paused ? "resume" : "pause" }} />
    ${
      progress.total > 0 &&
      html`<label class="figure"><progress value=${progress.landed} max=${progress.total} /><b>${progress.landed}</b> of ${progress.total} landed</label>`
    }
    <span class="figure"><b>${dollars(today.usd)}</b> of ${dollars(today.cap)} today</span>
  </div>`;
}

/** @param {{ project: string, title: string, cards: Card[], empty: string }} props */
function Column({ project, title, cards, empty }) {
  const [shown, setShown] = useState(PAGE);
  return html`<section class="column ${cards[0]?.state ?? "empty"}" aria-label=${title}>
    <h2>${title} <span class="count">${cards.length}</span></h2>
    ${cards.slice(0, shown).map(
      (card) => html`<a key=${card.id} class="card" href=${hashOf(project, card.id)}>
        <span class="id">${card.id}</span>
        <h3>${card.title}</h3>
        ${card.reason && html`<p>${card.reason}</p>`}
        <footer>
          <${Badge} card=${card} />
          ${card.state === "working" && card.since && html`<${Elapsed} from=${card.since} />`}
          ${card.usd > 0 && html`<span class="cost">${dollars(card.usd)}</span>`}
        </footer>
      </a>`,
    )}
    ${cards.length === 0 && html`<p class="none">${empty}</p>`}
    ${cards.length > shown && html`<button class="quiet" onClick=${() => setShown(shown + 4 * PAGE)}>Show more (${cards.length - shown} left)</button>`}
  </section>`;
}
