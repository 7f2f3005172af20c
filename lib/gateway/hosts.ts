// The hosts that a sandbox may reach through the gateway's proxy.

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

export interface Target {
  host: string;
  port: number;
}

/** A pattern is `name`, `*.name` or either with `:port`. With no port, it allows 80 and 443. */
export function isAllowed(patterns: string[], { host, port }: Target): boolean {
  return patterns.some((pattern) => {
    const [, name = "", onlyPort] = /^(.*?)(?::(\d+))?$/.exec(pattern.toLowerCase()) ?? [];
    const nameMatches = name.startsWith("*.") ? host.endsWith(name.slice(1)) : host === name;
    return nameMatches && (onlyPort ? port === Number(onlyPort) : port === 80 || port === 443);
  });
}

/** As a user would write it in AGENT_ALLOW_HOSTS. */
export function describe({ host, port }: Target): string {
  return port === 80 || port === 443 ? host : `${host}:${port}`;
}
