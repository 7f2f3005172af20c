// Passing one HTTP request on, and its answer back, with no buffering.

import type { ClientRequest, IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream";
import { redact } from "../config/secrets.ts";

export const IDLE_MS = 15 * 60_000;

export function pick(headers: IncomingHttpHeaders, wanted: (name: string) => boolean): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => wanted(name)));
}

/** In the error shape that the model APIs share, so that an agent's CLI shows the message. */
export function refuse(res: ServerResponse, status: number, message: string): void {
  const body = { type: "error", error: { type: "gateway_error", message: `Nightcrew: ${redact(message)}` } };
  res.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

/** `signed` is for a request to which the gateway has added a credential. It only reads, so it has no body. */
export function forward(req: IncomingMessage, res: ServerResponse, upstream: ClientRequest, signed: boolean): void {
  const fail = (why: string): void =>
    res.headersSent ? void res.destroy() : refuse(res, 502, `cannot reach ${upstream.host}: ${why}`);
  upstream.setTimeout(IDLE_MS, () => upstream.destroy(new Error("no answer for 15 minutes")));
  upstream.on("error", (error) => res.writableEnded || fail(error.message));
  upstream.on("close", () => res.headersSent || fail("it gave no answer"));
  upstream.on("response", (answer) => {
    const status = answer.statusCode ?? 0;
    if (status < 200) return void upstream.destroy();
    // A proxy's error page may quote the request, with the proxy's password in it.
    if (status >= 400 && upstream.hasHeader("proxy-authorization")) {
      answer.resume();
      return refuse(res, status, `${upstream.host} or the host's proxy answered ${status}`);
    }
    // A session's cookie is as good as the credential that it was given for.
    const isPassed = (name: string): boolean =>
      !/^(connection|keep-alive|transfer-encoding|trailer|proxy-.*)$/.test(name) && !(signed && name === "set-cookie");
    res.writeHead(status, pick(answer.headers, isPassed)).flushHeaders();
    pipeline(answer, res, () => {});
  });
  res.on("close", () => res.writableFinished || upstream.destroy());
  if (signed) upstream.end();
  else req.pipe(upstream);
}
