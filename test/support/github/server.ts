// A fake GitHub on loopback, with one repository, acme/shop, whose branches are those of a real bare repository.
// The token `token-<login>` acts as that user. owner, kit and writer can push, triager can label, and others can read.
//
// In a node test: `const fake = await new FakeGitHub(bare).start()`, then put `fake.env` in process.env.
// Set the scene with the methods in hub.ts or with `fake.api`, and use `fake.faults` and `fake.requests`.
//
// In bats: `load support/github/fake`, and `fake_github` after `new_project`. Then, with [AS=<login>] in front:
//   api POST issues '{"title": "Work", "labels": ["ready-for-agent"]}'
//   api GET pulls/2 '' 'it.head.sha'           prints an expression of the answer, `it`
//   api POST check-runs '{"head_sha": "agent/1", "name": "test", "conclusion": "failure", "log": "boom"}'
//   api POST 'statuses/*' '{"state": "success"}'     `*` is every commit, and the latest of each name wins
//   api POST /_/faults '{"match": "PUT .*/merge", "status": 405, "times": 1}'     see Fault below
//   api DELETE /_/faults
//   api GET /_/requests '' 'it.filter((request) => request.counted).length'

import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type Call, Hub, Refusal, type Routes, refuse } from "./hub.ts";
import { issueRoutes } from "./issues.ts";
import { pullRoutes } from "./pulls.ts";
import { NAME } from "./shapes.ts";

export interface Fault {
  /** A pattern for "METHOD /path?query". Every request, if there is none. */
  match?: string;
  /** With none, the connection breaks halfway through the answer. */
  status?: number;
  message?: string;
  headers?: Record<string, string>;
  /** For ever, if not given. */
  times?: number;
  /** The request takes effect, and only its answer is lost. */
  applied?: boolean;
}

export interface Logged {
  method: string;
  path: string;
  login: string;
  status: number;
  /** Whether it used some of the primary quota. */
  counted: boolean;
  body: unknown;
}

interface Answer {
  status: number;
  headers: Record<string, string>;
  body: string;
}

const JSON_TYPE = { "content-type": "application/json; charset=utf-8" };
const failure = (status: number, message: string): Answer => ({
  status,
  headers: { ...JSON_TYPE },
  body: JSON.stringify({ message }),
});

export class FakeGitHub extends Hub {
  url = "";
  faults: Fault[] = [];
  requests: Logged[] = [];
  /** What is left of the primary quota, and when it is said to come back, in seconds. */
  quota = { remaining: 5000, reset: Math.floor(Date.now() / 1000) + 3600 };
  private readonly server = createServer((request, response) => void this.serve(request, response));
  private readonly routes: Routes = {
    ...issueRoutes(this),
    ...pullRoutes(this),
    "POST /_/faults": ({ body }) => void this.faults.push(body),
    "DELETE /_/faults": () => void this.faults.splice(0),
    "GET /_/requests": () => this.requests,
    "DELETE /_/requests": () => void this.requests.splice(0),
  };

  get env(): Record<string, string> {
    return { GITHUB_API_URL: this.url, GITHUB_REPOSITORY: NAME, GH_TOKEN: "token-kit" };
  }

  async start(): Promise<this> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  /** A call that is not logged, counted, paged or faulted. A path with no leading slash is below the repository. */
  api(method: string, path: string, body: Call["body"] = {}, login: string = "owner"): Call["body"] {
    const url = new URL(path, `http://fake/repos/${NAME}/`);
    const local = url.pathname.replace(/^\/api(\/v3)?/, "").replace(new RegExp(`^/repos/${NAME}(/|$)`, "i"), "");
    if (body.body?.length > 65_536) refuse(422, "Validation Failed: Body is too long (maximum is 65536 characters)");
    for (const [pattern, route] of Object.entries(this.routes)) {
      const args = new RegExp(`^${pattern}$`).exec(`${method} ${decodeURIComponent(local)}`)?.slice(1);
      if (args) return route({ login, args, query: url.searchParams, body });
    }
    return refuse();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = "GET", url: path = "/", headers } = request;
    const body = JSON.parse((await text(request)) || "{}");
    const login = / token-(.+)/.exec(headers.authorization ?? "")?.[1] ?? "";
    const isScene = path.startsWith("/_/") || "x-scene" in headers;
    const answer = (): Answer => this.answer(method, path, body, login, isScene);
    const send = ({ status, headers, body }: Answer): void => void response.writeHead(status, headers).end(body);
    if (isScene) return send(answer());

    const fault = this.faults.find(({ match = "", times = 1 }) => times > 0 && RegExp(match).test(`${method} ${path}`));
    if (fault?.times) fault.times--;
    if (fault?.applied) answer();
    let result: Answer;
    if (fault) result = failure(fault.status ?? 0, fault.message ?? "Injected");
    else if (!login) result = failure(401, "Bad credentials");
    else if (this.quota.remaining <= 0) result = failure(403, "API rate limit exceeded");
    else result = answer();
    if (result.headers.etag && result.headers.etag === headers["if-none-match"])
      result = { status: 304, headers: { etag: result.headers.etag }, body: "" };

    const counted = result.status !== 304;
    if (counted && this.quota.remaining > 0) this.quota.remaining--;
    this.requests.push({ method, path, login, status: result.status, counted, body });
    const limits = { "x-ratelimit-remaining": `${this.quota.remaining}`, "x-ratelimit-reset": `${this.quota.reset}` };
    if (result.status) send({ ...result, headers: { ...result.headers, ...limits, ...fault?.headers } });
    else response.writeHead(200, JSON_TYPE).write("[", () => response.destroy());
  }

  private answer(method: string, path: string, sent: unknown, login: string, isScene: boolean): Answer {
    let data: unknown;
    try {
      data = this.api(method, path, sent, login);
    } catch (error) {
      return error instanceof Refusal ? failure(error.status, error.message) : failure(500, String(error));
    }
    if (data === undefined) return { status: 204, headers: {}, body: "" };
    if (data instanceof URL) return { status: 302, headers: { location: this.url + data.pathname }, body: "" };
    if (typeof data === "string") return { status: 200, headers: { "content-type": "text/plain" }, body: data };

    const headers: Answer["headers"] = { ...JSON_TYPE };
    if (method === "GET" && Array.isArray(data) && !isScene) {
      const next = new URL(path, this.url);
      const size = Math.min(Number(next.searchParams.get("per_page") ?? 30), 100);
      const page = Number(next.searchParams.get("page") ?? 1);
      next.searchParams.set("page", String(page + 1));
      if (data.length > page * size) headers.link = `<${next}>; rel="next"`;
      data = data.slice((page - 1) * size, page * size);
    }
    const body = JSON.stringify(data);
    if (method === "GET") headers.etag = `W/"${createHash("sha1").update(body).digest("hex")}"`;
    return { status: method === "POST" && !/(graphql|\d\/labels|reviews)$/.test(path) ? 201 : 200, headers, body };
  }
}

if (process.argv[1] === import.meta.filename) {
  void new FakeGitHub(process.argv[2]).start().then(({ url }) => console.log(`listening ${new URL(url).port}`));
}
