// Joins a page's terminal to one in the ticket's sandbox, which is the same as make agent-shell opens.

import { finished } from "node:stream/promises";
import type { WebSocket } from "ws";
import { z } from "zod";
import { openTerminal } from "../../lib/desk/client.ts";
import { Failure, messageOf } from "../../lib/failure.ts";
import { oneLine } from "../../lib/terminal.ts";
import { pick } from "../../lib/tickets.ts";
import type { Projects } from "./projects.ts";

const cells = z.coerce.number().int().min(1).max(2000);
const SIZE = z.object({ columns: cells, rows: cells });
/** Output waits while the page has this many pieces still to draw, so that a flood fills nobody's memory. */
const MAX_UNDRAWN = 16;

/** From the page, bytes are keys, and text is a new size or else word that a piece has been drawn. */
export async function joinTerminal(socket: WebSocket, projects: Projects, query: URLSearchParams): Promise<void> {
  const { project = "", ticket = "", kind, ...size } = Object.fromEntries(query);
  const note = (line: string): void => socket.send(Buffer.from(`\r\n\x1b[2m${oneLine(line, 2000)}\x1b[0m\x1b[K\r\n`));
  // What is typed while the sandbox starts waits in the socket.
  socket.pause();
  try {
    if (projects.isAlwaysDry) throw new Failure("a terminal could change the branch, so a dry run opens none");
    const run = await projects.find(project).run();
    const options = { agent: kind === "agent", size: SIZE.parse(size) };
    const terminal = await openTerminal(run, await pick(run, ticket), options);
    let undrawn = 0;
    terminal.on("note", note).on("data", (bytes) => {
      socket.send(bytes);
      if (++undrawn >= MAX_UNDRAWN) terminal.pause();
    });
    socket.on("message", (data, isBinary) => {
      if (isBinary) return terminal.write(data);
      const [, columns, rows] = /"columns":(\d+),"rows":(\d+)/.exec(String(data)) ?? [];
      const resized = SIZE.safeParse({ columns, rows });
      if (resized.success) terminal.resize(resized.data);
      else if (--undrawn < MAX_UNDRAWN) terminal.resume();
    });
    socket.on("close", () => terminal.destroy()).resume();
    if (socket.readyState !== socket.OPEN) terminal.destroy();
    await Promise.all([terminal.exited, finished(terminal, { writable: false }).catch(() => {})]);
  } catch (error) {
    note(messageOf(error));
  }
  socket.resume();
  socket.close();
}
