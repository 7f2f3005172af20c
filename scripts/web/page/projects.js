// The switcher: the machine's projects, their settings, and pulling their base.

import { html } from "htm/preact";
import { useState } from "preact/hooks";
import { call } from "./link.js";
import { Blank, Dialog, hashOf, useAnswer } from "./parts.js";

/** @param {{ current: string, dryRun: boolean, onClose(): void }} props */
export function Projects({ current, dryRun, onClose }) {
  const [said, say] = useState({ text: "", tone: "" });
  const [opened, open] = useState("");
  const { value: projects, error } = useAnswer(() => call("projects", {}), [said]);

  /** A modal covers the page's notices, so it shows its own. @param {string} doing @param {Promise<{ text: string }>} work */
  function report(doing, work) {
    say({ text: doing, tone: "grey" });
    work.then(
      ({ text }) => say({ text, tone: "green" }),
      ({ message }) => say({ text: message, tone: "red" }),
    );
  }
  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  function add(event) {
    event.preventDefault();
    report("Adding…", call("addProject", { path: String(new FormData(event.currentTarget).get("path")) }));
  }

  return html`<${Dialog} title="Projects" onClose=${onClose}>
    ${!projects && html`<${Blank} title=${error ?? "Loading…"} isError=${Boolean(error)} />`}
    <ul class="projects">
      ${projects?.map(
        ({ id: project, name, root }) => html`<li key=${project}>
          <a href=${hashOf(project)} aria-current=${project === current} onClick=${onClose}><b>${name}</b><span class="id">${root}</span></a>
          <button aria-expanded=${opened === project} onClick=${() => open(opened === project ? "" : project)}>Settings</button>
          <button onClick=${() => report("Pulling…", call("act", { project, action: "pull", dryRun }))}>Pull base</button>
          ${opened === project && html`<${Settings} project=${project} />`}
        </li>`,
      )}
    </ul>
    <form class="add" onSubmit=${add}>
      <input name="path" required aria-label="Path of a repository" placeholder="~/code/another-project" />
      <button class="primary">Add project</button>
    </form>
    <div role="status">${said.text && html`<p class="banner ${said.tone}">${said.text}</p>`}</div>
  <//>`;
}

/** @param {{ project: string }} props */
function Settings({ project }) {
  const { value, error } = useAnswer(() => call("settings", { project }), []);
  if (!value) return html`<${Blank} title=${error ?? "Loading…"} isError=${Boolean(error)} />`;
  return html`<dl class="pairs settings" tabindex="0" aria-label="Settings">
    ${value.map(({ key, text, isDefault }) => html`<dt class=${isDefault ? "default" : ""}>${key}</dt><dd class=${isDefault ? "default" : ""}>${text || "–"}</dd>`)}
  </dl>`;
}
