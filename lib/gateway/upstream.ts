// The gateway's own requests to the outside.

import http, { type ClientRequest, type RequestOptions } from "node:http";
import https from "node:https";

/** A request to an address that the user configured, such as a model's endpoint. */
export function outgoing(url: URL, options: RequestOptions): ClientRequest {
  return (url.protocol === "https:" ? https : http).request(url, options);
}
