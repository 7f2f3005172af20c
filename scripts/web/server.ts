// The server. HTTP gives only the page's own files. All else goes over two kinds of socket: calls, and terminals.

import { createServer } from "node:http";
import { WebSocketServer } from "ws";
import { messageOf } from "../../lib/failure.ts";
import { admit, listen, proofFor, urlOf } from "./address.ts";
import { answerCalls } from "./calls.ts";
import { removeCopies } from "./editor.ts";
import { respond, sendFile } from "./files.ts";
import type { Projects } from "./projects.ts";
import { joinTerminal } from "./terminal.ts";

const MAX_MESSAGE_BYTES = 256 * 1024;

export async function serve(projects: Projects, state: string, port?: number): Promise<{ url: string; close(): void }> {
  const server = createServer({ requestTimeout: 10_000, headersTimeout: 10_000 });
  const sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES });
  const address = await listen(server, state, port);
  removeCopies();

  server.on("request", (request, response) => {
    const asked = admit(request, address, false);
    if (!asked) return respond(response, 403, "Open the whole address that make agent-web printed.\n");
    const hasBody = Number(request.headers["content-length"]) > 0 || request.headers["transfer-encoding"];
    if (request.method !== "GET" || hasBody) return respond(response, 405, "Only GET, with no body.\n");
    if (asked.path === "proof") return respond(response, 200, proofFor(asked.query, address));
    try {
      sendFile(response, asked.path || "index.html", address.key);
    } catch (error) {
      respond(response, 500, `${messageOf(error)}\n`);
    }
  });

  server.on("upgrade", (request, connection, head) => {
    connection.on("error", () => {});
    const asked = admit(request, address, true);
    if (asked?.path !== "socket" && asked?.path !== "terminal")
      return connection.end("HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n", () => connection.destroy());
    sockets.handleUpgrade(request, connection, head, (socket) => {
      // ws closes a socket that has broken a limit.
      socket.on("error", () => {});
      if (asked.path === "socket") answerCalls(socket, projects);
      else void joinTerminal(socket, projects, new URLSearchParams(asked.query));
    });
  });

  function close(): void {
    for (const socket of sockets.clients) socket.terminate();
    server.close().closeAllConnections();
    removeCopies();
  }
  return { url: urlOf(address), close };
}
