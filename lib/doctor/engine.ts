// The check of a remote engine's connection. That it starts a sandbox is the next check's question.

import { engineShell, remoteAddress } from "../sandboxes/container.ts";
import { reachEngine } from "../sandboxes/engine.ts";
import { type Check, type Finding, fail, need, warn } from "./check.ts";

export const engine: Check = async (known) => {
  const asked = known.config?.AGENT_SANDBOX;
  const name = asked === "podman" ? asked : "docker";
  const address = (asked === name || asked === "auto") && (await remoteAddress(name));
  if (!address) return [];
  await reachEngine(need(known, "run"), name);
  const findings: Finding[] = [{ verdict: "ok", text: `${name} answers at ${address}` }];
  if (address.startsWith("tcp:") && !(name === "docker" && (await verifiesTls()))) {
    const isLoopback = /^tcp:\/\/(localhost|127\.[\d.]+|\[::1\])(:|$)/.test(address);
    const text = "your code and AGENT_ENV go there without verified TLS; use ssh://, or set DOCKER_TLS_VERIFY=1";
    findings.push((isLoopback ? warn : fail)(text));
  }
  if (asked === "auto")
    findings.push(
      warn(`while it is down, auto starts sandboxes on this machine; set AGENT_SANDBOX=${name} to stop that`),
    );
  return findings;
};

/** Docker shows its variables as a context too. */
async function verifiesTls(): Promise<boolean> {
  const [{ Endpoints, TLSMaterial }] = JSON.parse(await engineShell()`docker context inspect`);
  return Boolean(TLSMaterial?.docker?.length) && !Endpoints.docker.SkipTLSVerify;
}
