// What the page can ask over its socket. A message is { id, name, args }, and its answer has a `result` or an `error`.

import type { WebSocket } from "ws";
import { z } from "zod";
import { redact } from "../../lib/config/secrets.ts";
import { Failure, messageOf } from "../../lib/failure.ts";
import { plain } from "../../lib/terminal.ts";
import { pick } from "../../lib/tickets.ts";
import { act, REQUEST } from "./actions.ts";
import { readPiece } from "./log.ts";
import type { Projects } from "./projects.ts";
import type { Calls, News } from "./protocol.ts";
import { settingsOf } from "./settings.ts";
import { detailOf, patchOf } from "./ticket.ts";
import { Timeline } from "./timeline.ts";

const MESSAGE = z.object({ id: z.number(), name: z.string(), args: z.unknown() });
const PROJECT = z.object({ project: z.string() });
const TICKET = PROJECT.extend({ ticket: z.string() });
const offset = z.int().nonnegative().optional();
const LOG = PROJECT.extend({ name: z.string(), after: offset, before: offset, isLive: z.boolean() });

type Progress = (line: string) => void;
type Answers = {
  [Name in keyof Calls]: (args: Calls[Name][0], progress: Progress) => Calls[Name][1] | Promise<Calls[Name][1]>;
};

function checked<Args, Result>(shape: z.ZodType<Args>, answer: (args: Args, progress: Progress) => Result) {
  return (args: Args, progress: Progress): Result => answer(shape.parse(args), progress);
}

function callsFor(projects: Projects, socket: WebSocket, tell: (news: News) => void): Answers {
  let stopWatching = (): void => {};
  let timeline: Timeline | undefined;
  socket.on("close", () => stopWatching());

  return {
    watch: checked(PROJECT, ({ project }) => {
      stopWatching();
      const found = projects.find(project);
      const { isAlwaysDry } = projects;
      stopWatching = found.watch((news) => tell({ ...news, project, id: found.id, isAlwaysDry }));
    }),
    ticket: checked(TICKET, async ({ project, ticket }) => {
      const found = projects.find(project);
      const run = await found.run();
      if (timeline?.id !== ticket || timeline.journal !== run.journal) timeline = new Timeline(run.journal, ticket);
      return detailOf(run, found.entryOf(ticket), timeline);
    }),
    text: checked(TICKET, async ({ project, ticket }) =>
      plain((await pick(await projects.find(project).run(), ticket)).text),
    ),
    diff: checked(TICKET, async ({ project, ticket }) => patchOf(await projects.find(project).run(), ticket)),
    log: checked(LOG, async ({ project, ...part }) => readPiece((await projects.find(project).run()).repo.state, part)),
    act: checked(REQUEST.extend(PROJECT.shape), async ({ project, ...request }, progress) => {
      const found = projects.find(project);
      const dryRun = request.dryRun || projects.isAlwaysDry;
      return act(found, { ...request, dryRun }, progress).finally(() => found.look(true));
    }),
    projects: () => projects.list(),
    addProject: checked(z.object({ path: z.string() }), ({ path }) => projects.add(path)),
    settings: checked(PROJECT, async ({ project }) => settingsOf(await projects.find(project).run())),
  };
}

export function answerCalls(socket: WebSocket, projects: Projects): void {
  const send = (message: object): void =>
    socket.send(JSON.stringify(message, (_, value) => (typeof value === "string" ? redact(value) : value)));
  const calls = callsFor(projects, socket, (news) => send({ news }));

  socket.on("message", async (data) => {
    let id: number | undefined;
    try {
      const message = MESSAGE.parse(JSON.parse(String(data)));
      id = message.id;
      if (!Object.hasOwn(calls, message.name)) throw new Failure(`there is no call ${message.name}`);
      const progress: Progress = (line) => send({ id, progress: line });
      send({ id, result: await calls[message.name as keyof Calls](message.args as never, progress) });
    } catch (error) {
      send({ id, error: plain(error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error)) });
    }
  });
}
