// bubblewrap: new namespaces around the host's own tools, read-only. A layer is the lower half of an overlay.

import { lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { Repo } from "../git/repo.ts";
import { shell } from "../shell.ts";
import { type Backend, type Launch, NotInstalled, ROOT, relayArgs } from "./backend.ts";
import { folders } from "./folders.ts";
import { findToolchain, isWithin, SYSTEM, type Wanted, which } from "./toolchain.ts";

// The parts of /etc that programs need in order to run. The rest of it describes the host, or holds its secrets.
const ETC =
  /^(alternatives|ld\.so\..*|ca-certificates|localtime|os-release|fonts|java.*|maven|python3.*|perl|php|protocols|services|mime\.types)$/;
const CERTIFICATES = [
  "ssl/certs",
  "ssl/cert.pem",
  "ssl/openssl.cnf",
  "pki/ca-trust",
  "pki/tls/certs",
  "pki/tls/cert.pem",
  "crypto-policies",
];
const WRITTEN: Record<string, string> = {
  passwd: `agent:x:1000:1000::${ROOT}/home:/bin/bash\n`,
  group: "agent:x:1000:\n",
  hosts: "127.0.0.1 localhost sandbox\n::1 localhost\n",
};

export async function bwrapBackend(repo: Repo, project: string, wanted: Wanted): Promise<Backend> {
  const bwrap = which("bwrap");
  if (!bwrap) throw new NotInstalled("bwrap");
  const store = folders("bwrap", project);
  const toolchain = await findToolchain(repo, wanted, store.home);
  for (const [name, text] of Object.entries(WRITTEN))
    writeFileAtomic.sync(join(store.home, name), text, { fsync: false });

  const bind = (path: string): string[] => ["--ro-bind-try", path, path];
  const bindSystem = (path: string): string[] =>
    lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : bind(path);
  // A checkout in /usr/src, or a home folder in /usr/home, would come in with the system folders.
  const secluded = [repo.root, repo.gitDir, homedir(), realpathSync(store.home)].filter((path) =>
    SYSTEM.some((folder) => isWithin(path, folder)),
  );
  const confinement = [
    ["--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL", "--hostname", "sandbox"],
    ["--die-with-parent", "--new-session"],
    ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"],
    // Started by root, the sandbox's user is root to the kernel, and so owns the machine's settings in /proc.
    process.getuid?.() === 0 ? ["--remount-ro", "/proc"] : [],
    ...SYSTEM.map(bindSystem),
    ...secluded.map((path) => ["--tmpfs", path]),
    ...[...readdirSync("/etc").filter((name) => ETC.test(name)), ...CERTIFICATES].map((name) => bind(`/etc/${name}`)),
    ...Object.keys(WRITTEN).map((name) => ["--ro-bind", join(store.home, name), `/etc/${name}`]),
    ...toolchain.paths.map(bind),
    ...[...toolchain.links].map(([name, target]) => ["--symlink", target, `/opt/nightcrew/bin/${name}`]),
    ["--setenv", "PATH", ["/opt/nightcrew/bin", ...toolchain.bins, "/usr/local/bin", "/usr/bin", "/bin"].join(":")],
  ].flat();

  // The environment is empty because the sandbox can read that of bubblewrap's own process.
  async function reopen(sandbox: string, command: string[] = [process.execPath, ...relayArgs(ROOT)]): Promise<Launch> {
    const [files, lower] = [store.files(sandbox), store.lower(sandbox)];
    const mount = lower
      ? ["--overlay-src", lower, "--overlay", files, join(dirname(files), "work"), ROOT]
      : ["--bind", files, ROOT];
    return { argv: [bwrap ?? "", ...confinement, ...mount, "--chdir", "/", ...command], env: {} };
  }

  // Overlays need bubblewrap 0.10, Linux 5.11 and a file system that can hold one. Only trying tells.
  let overlays: boolean | undefined;
  async function start(sandbox: string, layer?: string): Promise<Launch> {
    await store.create(sandbox, layer, overlays === false ? "copy" : "overlay");
    if (!layer || overlays !== undefined) return reopen(sandbox);
    overlays = await shell({ seconds: 20 }).ok`${(await reopen(sandbox, ["true"])).argv}`;
    if (overlays) return reopen(sandbox);
    await store.remove([sandbox]);
    return start(sandbox, layer);
  }

  return { ...store, name: "bwrap", tools: toolchain.version, root: () => ROOT, start, reopen };
}
