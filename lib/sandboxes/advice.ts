// The usual reasons why a backend cannot start, each with its fix.

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { which } from "./toolchain.ts";

export interface Host {
  platform: string;
  /** A kernel setting's value, or nothing where the kernel lacks it. */
  sysctl(name: string): string | undefined;
  /** Where a program really is. */
  path(program: string): string;
}

const THIS_HOST: Host = {
  platform: process.platform,
  sysctl(name) {
    const file = `/proc/sys/${name.replaceAll(".", "/")}`;
    return existsSync(file) ? readFileSync(file, "utf8").trim() : undefined;
  },
  path: (program) => realpathSync(which(program) ?? "/"),
};

const NAMESPACE_SWITCHES = { "kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000 };

/** What to do about a backend's complaint, if it is a known one. */
export function adviceFor(backend: string, complaint: string, host: Host = THIS_HOST): string | undefined {
  const isMac = host.platform === "darwin";
  if (backend === "docker" && /permission denied while trying to connect/i.test(complaint))
    return 'run: sudo usermod -aG docker "$USER", and log in again (that group is as good as root; Podman needs none)';
  if (backend === "docker" && /(cannot|failed to) connect to the docker|error during connect/i.test(complaint))
    return `check DOCKER_HOST, or start Docker: ${isMac ? "open -a Docker (or colima start)" : "sudo systemctl start docker"}`;
  if (backend === "podman" && /(cannot|unable to) connect to podman/i.test(complaint))
    return `check CONTAINER_HOST, or run: ${isMac ? "podman machine init; podman machine start" : "systemctl --user start podman.socket"}`;
  if (backend === "podman" && /newuidmap.*not found/.test(complaint)) return "run: sudo apt install uidmap";
  if (backend === "podman" && /subuid|insufficient UIDs/.test(complaint))
    return 'run: sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 "$USER" && podman system migrate';
  if (backend === "bwrap" && /uid map|new namespace|RTM_NEW/.test(complaint)) return namespaceAdvice(host);
}

function namespaceAdvice({ sysctl, path }: Host): string {
  for (const [name, value] of Object.entries(NAMESPACE_SWITCHES)) {
    if (sysctl(name) === "0")
      return `user namespaces are off; run: echo ${name}=${value} | sudo tee -a /etc/sysctl.d/99-userns.conf && sudo sysctl --system`;
  }
  if (sysctl("kernel.apparmor_restrict_unprivileged_userns") !== "1")
    return "it needs user namespaces, which AppArmor or a container around it may forbid; run the kit outside that container, or use Docker or Podman";
  const file = "/etc/apparmor.d/nightcrew-bwrap";
  const profile = `abi <abi/4.0>, profile nightcrew-bwrap "${path("bwrap")}" flags=(unconfined) { userns, }`;
  return `AppArmor denies it user namespaces; run: echo '${profile}' | sudo tee ${file} && sudo apparmor_parser -r ${file}`;
}
