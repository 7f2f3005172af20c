// Passing one HTTP request on, and its answer back, with no buffering.

import type { ClientRequest, IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream";

const IDLE_MS = 15 * 60_000;

export function pick(headers: IncomingHttpHeaders, wanted: (name: string) => boolean): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => wanted(name)));
}

/** In the error shape that the model APIs share, so that an agent's CLI shows the message. */
export function refuse(res: ServerResponse, status: number, message: string): void {
  const body = { type: "error", error: { type: "gateway_error", message: `Nightcrew: ${message}` } };
  res.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

export function forward(req: IncomingMessage, res: ServerResponse, upstream: ClientRequest): void {
  upstream.setTimeout(IDLE_MS, () => upstream.destroy(new Error("no answer for 15 minutes")));
  upstream.on("error", (error) =>
    res.headersSent ? res.destroy() : refuse(res, 502, `cannot reach ${upstream.host}: ${error.message}`),
  );
  upstream.on("response", (answer) => {
    const headers = pick(answer.headers, (name) => !/^(connection|keep-alive|transfer-encoding)$/.test(name));
    res.writeHead(answer.statusCode ?? 502, headers).flushHeaders();
    pipeline(answer, res, () => {});
  });
  res.on("close", () => res.writableFinished || upstream.destroy());
  req.pipe(upstream);
}
