// A desk that died leaves its sandbox, if anybody worked there. The next command saves that work.

import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../failure.ts";
import { Gateway } from "../gateway/gateway.ts";
import type { Run } from "../run.ts";
import { createBackend } from "../sandboxes/choose.ts";
import { Sandbox } from "../sandboxes/sandbox.ts";
import { say } from "../terminal.ts";
import { allRecords, type DeskInfo, deskLock, recordOf, removeRecord } from "./records.ts";
import { save } from "./save.ts";

/** Those that no sweep may remove. */
export function keptSandboxes(run: Run): string[] {
  return allRecords(run).flatMap(({ isUsed, sandbox }) => (isUsed ? sandbox : []));
}

export async function reenter(run: Run, info: DeskInfo): Promise<Sandbox | undefined> {
  const backend = await createBackend(run, info.backend);
  if (!(await backend.sandboxes()).includes(info.sandbox)) return undefined;
  const sandbox = await Sandbox.enter(
    backend,
    info.sandbox,
    new Gateway(run.config),
    await backend.reopen(info.sandbox),
  );
  sandbox.precious = true;
  return sandbox;
}

/** The caller holds the desk's lock. Resolves to lines for the user. */
export async function recoverDesk(run: Run, ticket: { id: string }, discard: boolean = false): Promise<string[]> {
  const info = recordOf(run, ticket);
  if (!info) return [];
  rmSync(dirname(info.socket), { recursive: true, force: true });
  // With its record gone, a sandbox that is not entered here is swept like any other.
  await using sandbox = info.isUsed && !discard ? await reenter(run, info) : undefined;
  const notes = sandbox ? await save(run, info, sandbox, "strays") : [];
  removeRecord(run, ticket);
  if (sandbox) sandbox.precious = false;
  return notes;
}

export async function recoverDesks(run: Run): Promise<void> {
  for (const { ticket } of run.dryRun ? [] : allRecords(run)) {
    using lock = run.locks.take(deskLock(ticket));
    if (lock) for (const note of await recoverDesk(run, ticket).catch((error) => [messageOf(error)])) say(note, ticket);
  }
}
