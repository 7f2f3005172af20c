// What git needs to reach a remote with the user's own credentials.

import { type Env, hostEnv } from "../shell.ts";

const NETWORK_VARIABLES =
  /^(GIT_(SSH\w*|SSL_\w+|ASKPASS)|SSL_CERT_\w+|(https?|all|no)_proxy|GH_\w+|GITHUB_TOKEN|DBUS_SESSION_BUS_ADDRESS)$/i;
// Asked only after the user's own helpers. The token is in the environment, so that it shows in no process list.
const TOKEN_HELPER = '!f() { echo "username=$NIGHTCREW_USER"; echo "password=$NIGHTCREW_TOKEN"; }; f';

/** Git offers the token to that site alone. A `username` says that it was typed for this command, so no helper stores it. */
export function asLogin(site: string, token?: string, username?: string): { options: string[]; env: Env } {
  const helpers = [...(username ? [""] : []), ...(token === undefined ? [] : [TOKEN_HELPER])];
  const login = { NIGHTCREW_USER: username ?? "x-access-token", NIGHTCREW_TOKEN: token ?? "" };
  return {
    options: helpers.flatMap((helper) => ["-c", `credential.${site}.helper=${helper}`]),
    env: { ...hostEnv(NETWORK_VARIABLES), ...login, GCM_INTERACTIVE: "never" },
  };
}
