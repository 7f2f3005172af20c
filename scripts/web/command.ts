// Summary: Serve the board as a web page, on this machine only
// Usage: make agent-web [PORT=<port>] [DRY_RUN=1]
// The address that it prints is a password. DRY_RUN=1 keeps the page's dry-run switch on.

import { once } from "node:events";
import { join } from "node:path";
import { plainCommand, repoFolder } from "../../lib/command.ts";
import { Failure } from "../../lib/failure.ts";
import { findRoot } from "../../lib/git/repo.ts";
import { Locks } from "../../lib/lock.ts";
import { print, say } from "../../lib/terminal.ts";
import { lastAddress, urlOf } from "./address.ts";
import { Projects } from "./projects.ts";
import { serve } from "./server.ts";

// It opens no run, so that a mistake in agent.config shows on the page, and the other projects can still be reached.
plainCommand(import.meta, async (args) => {
  const { PORT, DRY_RUN } = args;
  if (PORT && !(/^\d+$/.test(PORT) && Number(PORT) < 65_536))
    throw new Failure(`PORT must be a number up to 65535, not "${PORT}"`);
  const place = await findRoot(repoFolder(args));
  using lock = new Locks(join(place.state, "locks")).take("web");
  if (!lock) {
    const last = lastAddress(place.state);
    throw new Failure(`the page is already being served${last ? ` at ${urlOf(last)}` : ""}; Ctrl-C there ends it`);
  }
  const projects = new Projects(place.root, Boolean(DRY_RUN));
  const server = await serve(projects, place.state, PORT ? Number(PORT) : undefined);
  const stopped = Promise.race(["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => once(process, signal)));
  print(server.url);
  say("open that address, and keep it to yourself; Ctrl-C ends the page, and agents go on");
  await stopped;
  server.close();
  // A landing that was begun from the page is a process of its own, and goes on to its end.
  setTimeout(() => process.exit(0), 200).unref();
});
