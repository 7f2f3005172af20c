// The page: its header, which view the address names, and the link to the server.

import { html } from "htm/preact";
import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useActions } from "./actions.js";
import { BoardView } from "./board.js";
import { Help, onKey } from "./keys.js";
import { call, connect } from "./link.js";
import { Blank, hashOf } from "./parts.js";
import { Projects } from "./projects.js";
import { TicketView } from "./ticket.js";

/** @import { News } from "../protocol.ts" */
/** @import { LinkState } from "./link.js" */

const routeNow = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
/** Kept in the browser, so that it outlasts a reload and a restart, and holds in every tab. */
const isSwitchedOn = () => localStorage.getItem("dry-run") === "on";

function App() {
  const [{ project = "", ticket }, setRoute] = useState(routeNow);
  const [link, setLink] = useState(/** @type {LinkState} */ ("connecting"));
  const [heard, setHeard] = useState(/** @type {News | undefined} */ (undefined));
  const [switchedOn, setSwitch] = useState(isSwitchedOn);
  const [dialog, setDialog] = useState("");
  const { board, error, version = "", isAlwaysDry = false } = heard?.project === project ? heard : {};
  const dryRun = switchedOn || isAlwaysDry;
  const { actor, notices } = useActions(project, dryRun);
  const isLinked = link === "open";

  useEffect(() => {
    connect(setLink, (news) => setHeard((last) => (last?.project === news.project ? { ...last, ...news } : news)));
    addEventListener("hashchange", () => setRoute(routeNow()));
    addEventListener("storage", () => setSwitch(isSwitchedOn()));
    addEventListener("keydown", onKey);
  }, []);
  useEffect(() => {
    if (isLinked) call("watch", { project }).catch(({ message }) => setHeard({ project, error: message }));
  }, [isLinked, project]);
  useEffect(() => {
    const held = board?.status.counts.held;
    document.title = `${held ? `(${held}) ` : ""}${board ? `${board.status.project} · ` : ""}Nightcrew`;
  }, [board]);

  function flip() {
    localStorage.setItem("dry-run", switchedOn ? "off" : "on");
    setSwitch(!switchedOn);
  }

  function view() {
    if (!board && error) return html`<main><${Blank} title="This project cannot be shown" isError>${error}<//></main>`;
    if (!board) return html`<main><${Blank} title="Loading the board…" /></main>`;
    if (!ticket) return html`<${BoardView} key=${project} project=${project} board=${board} actor=${actor} />`;
    const card = board.cards.find(({ id }) => id === ticket);
    if (!card)
      return html`<main><${Blank} title="There is no ticket ${ticket}"><a href=${hashOf(project)} aria-keyshortcuts="Escape">Back to the board</a><//></main>`;
    return html`<${TicketView} key=${hashOf(project, ticket)} ...${{ project, card, version, actor, dryRun, isLinked }} />`;
  }

  // A dialog says that it has closed a moment later, when a key may have opened another.
  const close = () => setDialog((now) => (now === dialog ? "" : now));
  return html`
    <header class="top">
      <a class="brand" href=${hashOf(project)} aria-label="Nightcrew board"><img src="icon.svg" alt="" /><span>Nightcrew</span></a>
      <button class="quiet switcher" title="Projects" aria-haspopup="dialog" aria-keyshortcuts="p" onClick=${() => setDialog("projects")}>
        ${board?.status.project ?? "Projects"}
      </button>
      <label class="switch">
        <input type="checkbox" role="switch" aria-keyshortcuts="Alt+Shift+D" checked=${dryRun} disabled=${isAlwaysDry} onChange=${flip} />
        Dry run
      </label>
      <button class="quiet" aria-label="Keyboard shortcuts" aria-keyshortcuts="?" onClick=${() => setDialog("help")}><kbd>?</kbd></button>
    </header>
    <div class="strips" role="status">
      ${
        dryRun &&
        html`<p class="amber"><b class="dry">DRY RUN</b> Nothing that you do here changes the base, a ticket or a remote.
          ${board?.status.launcher ? " The launcher is still working for real." : ""}</p>`
      }
      ${link === "retrying" && html`<p class="red">The server is not answering. Reconnecting…</p>`}
      ${link === "lost" && html`<p class="red">The server has gone. Run make agent-web, and open the address that it prints.</p>`}
      ${board && error && html`<p class="red">This may be out of date: ${error}</p>`}
    </div>
    ${view()} ${notices}
    ${dialog === "help" && html`<${Help} onClose=${close} />`}
    ${dialog === "projects" && html`<${Projects} current=${project || heard?.id} dryRun=${dryRun} onClose=${close} />`}
  `;
}

render(html`<${App} />`, document.body);
