// Which agent may run now: the usual one, its fallback while the usual one is limited, or none until later.

import { nextMidnight } from "../clock.ts";
import type { Role } from "../config/schema.ts";
import { Paused } from "../failure.ts";
import type { Access } from "../gateway/models.ts";
import type { Run } from "../run.ts";
import type { Ticket } from "../trackers/ticket.ts";
import { type Agent, chooseAgent, fallbackAgent } from "./adapter.ts";
import { accessFor, accountsOf, isMetered } from "./credentials.ts";
import { activeLimits, dailyCap } from "./limits.ts";

export async function availableAgent(run: Run, role: Role, ticket: Ticket): Promise<Agent & { access: Access }> {
  const { repo, config } = run;
  const pauses: Paused[] = [];
  for (const agent of [chooseAgent(repo.root, config, role, ticket), fallbackAgent(repo.root, config)]) {
    if (!agent) continue;
    const access = await accessFor(agent);
    const pause = pauseOf(run, access);
    if (!pause) return { ...agent, access };
    pauses.push(pause);
  }
  throw pauses.sort((a, b) => a.until - b.until)[0];
}

function pauseOf(run: Run, access: Access): Paused | undefined {
  const capped = isMetered(access) && dailyCap(run);
  if (capped) return new Paused(capped, nextMidnight(new Date()), "cap");
  const limit = activeLimits(run).find(({ account }) => accountsOf(access).includes(account));
  return limit && new Paused(limit.reason, Date.parse(limit.until), limit.strikes > 8 ? "lasting" : "limit");
}
