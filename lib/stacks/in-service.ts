// The gateway's end of `in-service`. The reply is JSON lines: pieces of output, and then the exit code.

import { spawn } from "node:child_process";
import { once } from "node:events";
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { z } from "zod";
import { Failure, messageOf } from "../failure.ts";
import { engineShell } from "../sandboxes/container.ts";

/** Readies a service, runs `command` with its container's name, and resolves to the exit code. */
export type Visit = (service: string, command: (container: string) => Promise<number>) => Promise<number>;

const frame = (stream: number, data: Buffer): string =>
  `${JSON.stringify({ stream, data: data.toString("base64") })}\n`;

export function inService(services: string[], seconds: number, visit: Visit): RequestListener {
  async function answer(req: IncomingMessage, res: ServerResponse): Promise<number> {
    const typed = JSON.parse(decodeURIComponent(String(req.headers["x-command"])));
    const [service = "", ...argv] = z.array(z.string()).parse(typed);
    if (!services.includes(service) || argv.length === 0)
      throw new Failure(
        `usage: in-service SERVICE COMMAND [ARGUMENT...], where SERVICE is one of: ${services.join(", ")}`,
      );
    return visit(service, async (container) => {
      const code = await exec(container, argv, seconds, req, res);
      // Docker's own failure is also 1, which a gate may take for the command's answer.
      if (
        code === 1 &&
        (await engineShell()`docker inspect --format {{.State.Running}} ${container}`).trim() !== "true"
      )
        throw new Failure(`service ${service} is not running`);
      return code;
    });
  }
  return (req, res) =>
    void answer(req, res)
      .catch((error) => {
        res.write(frame(2, Buffer.from(`in-service: ${messageOf(error)}\n`)));
        return 125;
      })
      .then((code) => res.end(`${JSON.stringify({ code })}\n`));
}

async function exec(
  container: string,
  argv: string[],
  seconds: number,
  req: IncomingMessage,
  res: ServerResponse,
): Promise<number> {
  if (res.destroyed) throw new Failure("the caller has gone");
  const options = { env: engineShell().env, cwd: "/", timeout: seconds * 1000, killSignal: "SIGKILL" } as const;
  const child = spawn("docker", ["exec", "-i", container, ...argv], options);
  req.pipe(child.stdin.on("error", () => {}));
  for (const [i, output] of [child.stdout, child.stderr].entries()) {
    output.on("data", (data: Buffer) => res.write(frame(i + 1, data)) || res.destroyed || output.pause());
    res.on("drain", () => output.resume()).on("close", () => output.destroy());
  }
  res.on("close", () => child.kill("SIGKILL"));
  const [code] = await once(child, "close");
  if (code === null) throw new Failure(`the command did not end in ${seconds} s`);
  return code;
}
