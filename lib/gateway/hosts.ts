// The hosts that a sandbox may reach through the gateway's proxy.

import { BlockList, isIP } from "node:net";

/** The usual public package registries. Code hosts such as github.com are left out, since anyone can receive data there. */
export const REGISTRIES: string[] = [
  "registry.npmjs.org",
  "registry.yarnpkg.com",
  "repo.yarnpkg.com",
  "npm.jsr.io",
  "jsr.io",
  "nodejs.org",
  "pypi.org",
  "files.pythonhosted.org",
  "rubygems.org",
  "index.rubygems.org",
  "proxy.golang.org",
  "sum.golang.org",
  "index.crates.io",
  "static.crates.io",
  "static.rust-lang.org",
  "repo.maven.apache.org",
  "repo1.maven.org",
  "plugins.gradle.org",
  "plugins-artifacts.gradle.org",
  "api.nuget.org",
  "repo.packagist.org",
  "repo.hex.pm",
  "builds.hex.pm",
  "pub.dev",
];

// The documentation ranges and 198.18/15 are left out, since package caches and VPNs answer from them.
const PRIVATE_V4 =
  "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16".split(" ");
const PRIVATE_V6 = "::/96 64:ff9b:1::/48 fc00::/7 fe80::/10 fec0::/10".split(" ");
const THROUGH_NAT64 = PRIVATE_V4.map((range) =>
  range.replace(/(.*)\/(.*)/, (_, start, bits) => `64:ff9b::${start}/${96 + Number(bits)}`),
);

export interface Target {
  /** As in a URL: in lower case, and an IPv6 address in brackets. */
  host: string;
  port: number;
}

export function targetOf(url: URL): Target {
  return { host: url.hostname, port: Number(url.port || (url.protocol === "https:" ? 443 : 80)) };
}

/** A host without the brackets of an IPv6 address. */
export function bare(host: string): string {
  return host.replace(/^\[|\]$/g, "");
}

/** The one spelling that a URL gives to a name or an address. */
export function spelled(host: string): string {
  const url = `http://${isIP(host) === 6 ? `[${host.replace(/%.*/, "")}]` : host}`;
  return URL.canParse(url) ? new URL(url).hostname : host;
}

/** Ranges are written as 10.0.0.0/8. An IPv4 range also holds its addresses when they are mapped into IPv6. */
export function isInRanges(ranges: string[], host: string): boolean {
  const list = new BlockList();
  const family = (address: string): "ipv4" | "ipv6" => (address.includes(":") ? "ipv6" : "ipv4");
  for (const [start = "", bits] of ranges.map((range) => range.split("/"))) {
    if (isIP(start) && Number(bits) <= (isIP(start) === 4 ? 32 : 128))
      list.addSubnet(start, Number(bits), family(start));
  }
  return list.check(bare(host), family(host));
}

export function isPrivate(address: string): boolean {
  return isInRanges([...PRIVATE_V4, ...PRIVATE_V6, ...THROUGH_NAT64], spelled(address));
}

export function isLoopback(host: string): boolean {
  return /(^|\.)localhost$/.test(host) || isInRanges(["127.0.0.0/8", "::1/128"], host);
}

/** A pattern is `name`, `*.name` or either with `:port`. With no port, it allows 80 and 443. */
export function isAllowed(patterns: string[], { host, port }: Target): boolean {
  return patterns.some((pattern) => {
    const [, name = "", onlyPort] = /^(.*?)(?::(\d+))?$/.exec(pattern.toLowerCase()) ?? [];
    const nameMatches = name.startsWith("*.") ? !isIP(host) && host.endsWith(name.slice(1)) : host === spelled(name);
    return nameMatches && (onlyPort ? port === Number(onlyPort) : port === 80 || port === 443);
  });
}

/** As a user would write it in AGENT_ALLOW_HOSTS. */
export function describe({ host, port }: Target): string {
  return port === 80 || port === 443 ? host : `${host}:${port}`;
}
