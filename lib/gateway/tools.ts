// What a sandbox's tools are told, so that they use the host's registries and trust what the host trusts.

import type { Env } from "../shell.ts";
import { isLoopback } from "./hosts.ts";
import type { Registries } from "./registries.ts";
import { extraAuthorities, withUsualAuthorities } from "./trust.ts";

export interface ToolSettings {
  /** By their paths in the sandbox. With nothing special on the host, there are none. */
  files: Record<string, string>;
  env(gatewayUrl: string): Env;
}

const BUNDLE_VARIABLES =
  "SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO".split(" ");

export async function toolSettings(registries: Registries, folder: string): Promise<ToolSettings> {
  const files: ToolSettings["files"] = {};
  const env = { ...registries.env };
  const add = (name: string, text: string, variables: string[]): void => {
    files[`${folder}/${name}`] = `${text}\n`;
    for (const variable of variables) env[variable] = `${folder}/${name}`;
  };

  const extra = extraAuthorities();
  if (registries.logins.some(({ url, authorization }) => authorization && url.protocol === "https:"))
    extra.push(await (await import("./authority.ts")).certificate);
  if (extra.length > 0) {
    add("extra.pem", extra.join("\n"), ["NODE_EXTRA_CA_CERTS"]);
    add("all.pem", withUsualAuthorities(extra).join("\n"), BUNDLE_VARIABLES);
  }

  // As the global file, it gives way to the project's own .npmrc, as ~/.npmrc does on the host.
  if (registries.npmrc) add("npmrc", registries.npmrc, ["NPM_CONFIG_GLOBALCONFIG"]);

  if (!registries.logins.some(({ url }) => isLoopback(url.hostname))) return { files, env: () => env };
  // NO_PROXY keeps loopback for the sandbox's own servers, and only installers may go around it. pip has a setting
  // for that. npm ignores its own, but unlike other programs it does not recognise a name in capitals.
  const own = "LOCALHOST,127.0.0.1,::1";
  return { files, env: (gatewayUrl) => ({ ...env, NO_PROXY: own, no_proxy: own, PIP_PROXY: gatewayUrl }) };
}
