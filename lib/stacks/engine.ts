// A stack as Docker sees it: its network, its containers' health and logs, and the removal of it all.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isAlive } from "../lock.ts";
import { inLines, Log } from "../log.ts";
import type { Run } from "../run.ts";
import { engineShell } from "../sandboxes/container.ts";
import { engineId } from "../sandboxes/engine.ts";
import { ownerOf } from "../sandboxes/sandbox.ts";
import { stacksFolder } from "../sandboxes/services.ts";
import type { Env } from "../shell.ts";
import { containerOf } from "./layout.ts";

export const LABEL = "nightcrew.stack";
const LOOK_MS = 300;

export const prefixOf = ({ repo }: Run): string => `nightcrew-stack-${engineId(repo.gitDir)}-`;
const lines = (text: string): string[] => text.split("\n").filter(Boolean);

/** An internal network alone still gives the engine's host an address on it. */
export async function createNetwork(name: string, labels: Env): Promise<void> {
  const flags = Object.entries(labels).map((label) => `--label=${label.join("=")}`);
  await engineShell()`docker network create --internal -o com.docker.network.bridge.inhibit_ipv4=true ${flags} ${name}`;
}

/** Waits until each service is healthy, runs with no health check, or has ended well. Otherwise says what is wrong. */
export async function unwell(
  stack: string,
  services: string[],
  until: number,
  signal: AbortSignal,
): Promise<string | undefined> {
  const containers = services.map((service) => containerOf(stack, service));
  for (;;) {
    const listed = await engineShell()`docker inspect --format ${"{{json .State}}"} ${containers}`;
    const waiting = lines(listed).flatMap((line, i) => {
      const { Status, ExitCode, Health, Error: error } = JSON.parse(line);
      const say = (what: string, isFinal: boolean) => [{ text: `service ${services[i]} ${what}`, isFinal, Status }];
      if (error) return say(`did not start (${error})`, true);
      if (Status === "exited") return ExitCode === 0 ? [] : say(`exited with code ${ExitCode}`, true);
      if (Status === "running" && Health?.Status === "unhealthy") return say("is unhealthy", true);
      const isReady = Status === "running" && Health?.Status !== "starting";
      return isReady ? [] : say("did not get healthy within AGENT_COMPOSE_TIMEOUT", false);
    });
    // One that was never started is only waiting for another.
    const worst =
      waiting.find(({ isFinal }) => isFinal) ?? waiting.find(({ Status }) => Status !== "created") ?? waiting[0];
    if (!worst || worst.isFinal || Date.now() >= until) return worst?.text;
    await sleep(LOOK_MS, undefined, { signal });
  }
}

/** Ends when the container does. */
export async function followLog(container: string, path: string): Promise<void> {
  using log = new Log(path);
  const child = spawn("docker", ["logs", "-f", container], { env: engineShell().env, cwd: "/" });
  const sinks = [child.stdout, child.stderr].map((output) => output.pipe(inLines((text) => log.write(text))));
  await Promise.all(sinks.map((sink) => once(sink, "finish")));
}

/** `filter` picks them by label. */
export async function removeAll(kind: "container" | "volume", filter: string): Promise<void> {
  const sh = engineShell();
  const found = lines(
    (await sh.try`docker ${kind} ls -q ${kind === "container" ? ["-a"] : []} --filter ${`label=${filter}`}`).stdout,
  );
  if (found.length > 0) await sh.try`docker ${kind} rm -f ${kind === "container" ? ["-v"] : []} ${found}`;
}

/** `spared` are sandboxes with work still to give up. They cannot start again without their network, so it stays. */
export async function removeStack(name: string, spared: string[]): Promise<boolean> {
  const sh = engineShell();
  await removeAll("container", `${LABEL}=${name}`);
  await removeAll("volume", `${LABEL}=${name}`);
  const attached = lines((await sh.try`docker ps -a --filter ${`network=${name}`} --format {{.Names}}`).stdout);
  if (attached.some((container) => spared.some((sandbox) => container.endsWith(`-${sandbox}`)))) return false;
  if (attached.length > 0) await sh.try`docker rm -f -v ${attached}`;
  return sh.ok`docker network rm ${name}`;
}

/** The stacks of dead processes. A stack's network is made first and removed last, so it stands for the rest. */
export async function leftStacks(run: Run): Promise<{ name: string; remove(): Promise<boolean> }[]> {
  const prefix = prefixOf(run);
  const listed = await engineShell()`docker network ls --filter ${`name=${prefix}`} --format {{.Name}}`;
  const dead = lines(listed).filter((name) => name.startsWith(prefix) && !isAlive(ownerOf(name.slice(prefix.length))));
  const wanted = [...run.journal.read().tickets.values()].flatMap(({ open }) => open?.sandbox ?? []);
  return dead.map((name) => ({ name, remove: () => removeStack(name, wanted) }));
}

export async function sweepStacks(run: Run): Promise<void> {
  await Promise.all((await leftStacks(run)).map(({ remove }) => remove()));
  const folder = stacksFolder(run.repo);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    if (!isAlive(ownerOf(name))) rmSync(join(folder, name), { recursive: true, force: true });
  }
}
