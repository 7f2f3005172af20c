// The package registries that the host's settings select. A sandbox gets their addresses, and never their credentials.

import { posix } from "node:path";
import { unescape as decoded } from "node:querystring";
import { guard, secret } from "../config/secrets.ts";
import type { Env } from "../shell.ts";
import { npmSettings, pipAndGoSettings, type Settings } from "./host-files.ts";
import { basic, type Login, splitLogin } from "./login.ts";

export interface Registries {
  /** Each address ends in a slash, and its credential is for the paths under it. */
  logins: Login[];
  npmrc: string;
  env: Env;
}

const ADDRESS_LISTS =
  "PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL GOPROXY".split(" ");
const PASSED_AS_THEY_ARE = "PIP_TRUSTED_HOST UV_INDEX_STRATEGY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB".split(" ");
/** npm's account API lists tokens, and Artifactory's auth/<scope> answers with the credential itself. */
const ABOUT_THE_ACCOUNT = /^(-\/|auth\/(?!-\/))/i;

export function hostRegistries(): Registries {
  const found: Registries = { logins: [], npmrc: "", env: {} };

  const npm = npmSettings();
  for (const [key, address] of Object.entries(npm)) {
    if (!address || !/^(@[^:]+:)?registry$/.test(key)) continue;
    const { url, authorization } = splitLogin(address.replace(/\/?$/, "/"), `npm's ${key}`);
    found.logins.push({ url, authorization: npmAuthorization(npm, url) ?? authorization });
    found.npmrc += `${key}=${url}\n`;
  }

  const files = pipAndGoSettings();
  for (const name of [...ADDRESS_LISTS, ...PASSED_AS_THEY_ARE]) {
    const value = secret(name) ?? files[name];
    if (value) found.env[name] = value;
    if (!value || !ADDRESS_LISTS.includes(name)) continue;
    const entries = name === "GOPROXY" ? /()(https?:\/\/[^\s,|]+)/gi : /(?:([\w-]+)=)?(https?:\/\/\S+)/gi;
    found.env[name] = value.replace(entries, (entry, index: string | undefined, address: string) => {
      const { url, authorization } = splitLogin(address, name);
      // A Python index keeps its files beside simple/, and not under it.
      url.pathname = url.pathname.replace(/(\/\+?simple)?\/?$/, "/");
      found.logins.push({ url, authorization: authorization ?? uvAuthorization(index) });
      return entry.replace(/\/\/[^/]*@/, "//");
    });
  }
  return found;
}

/** As npm does, takes the credential of the longest path that the registry's starts with. */
function npmAuthorization(npm: Settings, url: URL): string | undefined {
  for (let place = `//${url.host}${url.pathname}`; place !== "//"; place = place.replace(/([^/]+|\/)$/, "")) {
    const [token, pair, user, password] = ["_authToken", "_auth", "username", "_password"].map(
      (key) => npm[`${place}:${key}`],
    );
    for (const value of [token, pair, password]) guard(value);
    const text = (base64: string): string => Buffer.from(base64, "base64").toString();
    if (token) return `Bearer ${token}`;
    if (pair) return basic(text(pair).replace(/:.*/s, ""), text(pair).replace(/^[^:]*:?/, ""));
    if (user && password) return basic(user, text(password));
  }
}

function uvAuthorization(index: string | undefined): string | undefined {
  const prefix = `UV_INDEX_${index?.toUpperCase().replaceAll("-", "_")}`;
  const [user, password] = [secret(`${prefix}_USERNAME`), secret(`${prefix}_PASSWORD`)];
  return user || password ? basic(user ?? "", password ?? "") : undefined;
}

/** The credential to add to a request. Only one that reads from under a registry's own path gets any. */
export function authorizationFor(logins: Login[], method: string | undefined, url: URL): string | undefined {
  // A server may decode a path again, or drop a ";parameter", and so find a way up that was not there before.
  const path = decoded(url.pathname);
  if ((method !== "GET" && method !== "HEAD") || /[%;\\]|\/\.\.(\/|$)/.test(path)) return undefined;
  const [login] = logins
    .filter(
      (login) => login.authorization && login.url.origin === url.origin && url.pathname.startsWith(login.url.pathname),
    )
    .sort((a, b) => b.url.pathname.length - a.url.pathname.length);
  const rest = login && posix.relative(decoded(login.url.pathname), path);
  return ABOUT_THE_ACCOUNT.test(rest ?? "") ? undefined : login?.authorization;
}
