// A connection that drops is no fault of what ran in the sandbox, so it is told apart from a sandbox that died.

import { Outage } from "../failure.ts";
import type { Sandbox } from "./sandbox.ts";

/** A pass that this ends stays open, and its work is collected once the engine answers. */
export async function checkNotDropped({ isOpen, backend, name }: Sandbox): Promise<void> {
  if (!isOpen && (await backend.wasDropped?.(name))) throw new Outage(`the connection to ${backend.name} dropped`);
}
