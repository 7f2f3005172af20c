// What each button does. Most run a Make target's own script, so an edit to that script changes the button too.

import { z } from "zod";
import { rebuildDesk } from "../../lib/desk/client.ts";
import { Failure } from "../../lib/failure.ts";
import { askRestart } from "../../lib/launcher/presence.ts";
import { openRun, type Run } from "../../lib/run.ts";
import { startWorker } from "../../lib/tasks/worker.ts";
import { pick } from "../../lib/tickets.ts";
import { openInEditor } from "./editor.ts";
import type { Project } from "./project.ts";
import type { Done, Request } from "./protocol.ts";
import { pullBase } from "./pull.ts";
import { runScript, type Variables } from "./script.ts";
import { taskFrom } from "./slash.ts";

interface Context {
  request: Omit<Request, "action">;
  /** The request's ticket. */
  N: string;
  run(): Promise<Run>;
  make(script: string, variables?: Variables): Promise<string>;
}

interface Action {
  real(context: Context): Promise<string | Done>;
  /** What a dry run does instead, or the words for what it holds back. Each action has to say. */
  dry: "the same" | { would: string } | Action["real"];
}

const ACTIONS: Record<string, Action> = {
  task: {
    dry: { would: "start this task" },
    async real({ make, request, run }) {
      const said = await make("tasks/task.ts", await taskFrom((await run()).repo, request.text ?? ""));
      return { text: said.replace(/\nnext: .*(\n +.*)*/, ""), ticket: /^(\S+) has started/.exec(said)?.[1] };
    },
  },
  followUp: {
    dry: { would: "send this follow-up" },
    real: ({ make, N, request }) => make("tasks/task.ts", { N, TEXT: request.text }),
  },
  land: {
    dry: async ({ make, N }) => `Dry run: the gates ran, and nothing landed.\n${await make("steps/gates.ts", { N })}`,
    real: ({ make, N }) => make("steps/land.ts", { N }),
  },
  publish: {
    dry: "the same",
    real: ({ make, N, request: { title, branch, unpushed, dryRun } }) =>
      make("tasks/publish.ts", { N, TITLE: title, BRANCH: branch, UNPUSHED: unpushed, DRY_RUN: dryRun ? "1" : "" }),
  },
  requeue: {
    dry: { would: "queue the ticket" },
    async real({ make, N, run }) {
      const said = await make("requeue.ts", { N });
      const ticket = await pick(await run(), N);
      if (!ticket.task) return said;
      await startWorker(await run(), ticket);
      return `${ticket.id} goes on`;
    },
  },
  restart: {
    dry: { would: "restart the agent" },
    async real({ run, N }) {
      await askRestart(await run(), { id: N });
      return "The agent hands in its work, and starts again from there.";
    },
  },
  rebuild: {
    dry: { would: "save the sandbox's work, and start a fresh one" },
    async real({ make, run, N }) {
      const built = await make("setup/build.ts");
      return [built, ...(await rebuildDesk(await run(), await pick(await run(), N)))].join("\n");
    },
  },
  up: { dry: { would: "start the ticket's sandbox" }, real: ({ make, N }) => make("desk/up.ts", { N }) },
  down: { dry: { would: "save the sandbox's work, and stop it" }, real: ({ make, N }) => make("desk/down.ts", { N }) },
  edit: { dry: "the same", real: async ({ run, N }) => openInEditor(await run(), await pick(await run(), N)) },
  start: { dry: { would: "start the launcher" }, real: ({ make }) => make("start.ts") },
  stop: { dry: "the same", real: ({ make }) => make("stop.ts") },
  pause: { dry: "the same", real: ({ make }) => make("operate/pause.ts") },
  resume: { dry: { would: "let the queue go on" }, real: ({ make }) => make("operate/resume.ts") },
  pull: { dry: "the same", real: async ({ run, request }) => pullBase((await run()).repo, request.dryRun) },
};

const words = z.string().max(100_000).optional();
export const REQUEST = z.object({
  action: z.enum(Object.keys(ACTIONS)),
  dryRun: z.boolean(),
  ticket: words,
  text: words,
  title: words,
  branch: words,
  unpushed: words,
});

export async function act(project: Project, request: Request, progress: (line: string) => void): Promise<Done> {
  const { real, dry } = ACTIONS[request.action] as Action;
  const chosen = request.dryRun && dry !== "the same" ? dry : real;
  if ("would" in chosen) return { text: `Dry run: this would ${chosen.would}. Nothing has changed.`, isWithheld: true };
  let opened: Promise<Run> | undefined;
  const done = await chosen({
    request,
    get N() {
      if (request.ticket) return request.ticket;
      throw new Failure(`${request.action} needs a ticket`);
    },
    // A fresh one, as a command would open: the user's git settings may have changed.
    run() {
      opened ??= openRun(project.root, { tickets: "readable" });
      return opened;
    },
    make: (script, variables) => runScript(script, { ...variables, REPO: project.root }, progress),
  });
  return typeof done === "string" ? { text: done } : done;
}
