// A desk's socket. It is in a folder that only the user can enter, and that no sandbox can see.

import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { PassThrough, Writable } from "node:stream";
import { Failure, messageOf } from "../failure.ts";
import type { Desk } from "./desk.ts";
import type { Session } from "./terminal.ts";
import { type Input, type Request, receive, send } from "./wire.ts";

export async function listen(desk: () => Desk): Promise<Disposable & { path: string }> {
  // A socket's path holds 104 bytes, which the repository's or $TMPDIR's may not leave room for.
  const folder = mkdtempSync("/tmp/nightcrew-desk-");
  const path = join(folder, "socket");
  const server = createServer((socket) =>
    answer(
      socket.on("error", () => {}),
      desk(),
    ),
  );
  await once(server.listen(path), "listening");
  return {
    path,
    [Symbol.dispose](): void {
      server.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

function answer(socket: Socket, desk: Desk): void {
  const [stdin, hangUp] = [new PassThrough(), new AbortController()];
  const note = (line: string): void => send(socket, { note: line });
  const leave = (): void => hangUp.abort(new Failure("the terminal was closed"));
  let session: Session | undefined;
  let asked: Request | undefined;

  const output = (name: "stdout" | "stderr"): Writable =>
    new Writable({
      write(chunk: Buffer, _encoding, done): void {
        desk.touch();
        send(socket, { [name]: chunk.toString("base64") }, done);
      },
    });

  async function serve(request: Request): Promise<number> {
    desk.touch();
    if (request.want === "terminal") {
      if (request.agent && !request.size)
        throw new Failure("AGENT=1 needs a terminal; for a task, use make agent-task");
      // In a terminal, both go to the one screen.
      const streams = { stdin, stdout: output("stdout"), stderr: output(request.size ? "stdout" : "stderr") };
      return desk.terminal(request, streams, hangUp, { note, opened: (opened) => (session = opened) });
    }
    if (request.want === "up") (await desk.up()).forEach(note);
    if (request.want === "rebuild") (await desk.rebuild()).forEach(note);
    if (request.want === "down")
      [...(await desk.close("its sandbox was stopped", request.discard)), "its sandbox has stopped"].forEach(note);
    return 0;
  }

  socket.on("close", leave);
  stdin.on("drain", () => socket.resume());
  receive<Request & Input>(socket, (message) => {
    if (!asked) {
      asked = message;
      return void serve(message)
        .then(
          (code) => ({ code }),
          (error) => ({ error: messageOf(error) }),
        )
        .then((last) => send(socket, last, () => socket.destroy()));
    }
    desk.touch();
    if (message.stdin && stdin.writable && !stdin.write(Buffer.from(message.stdin, "base64"))) socket.pause();
    if (message.end) stdin.end();
    if (message.hangUp) leave();
    if (message.size && session) session.resize(message.size);
    else if (message.size && asked.want === "terminal" && asked.size) asked.size = message.size;
  });
}
