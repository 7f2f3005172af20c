// Sandboxes and layers as folders in the user's cache, for the backends that have no engine to keep them.

import { randomInt } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { rename } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { SELF } from "../lock.ts";
import { shell } from "../shell.ts";
import type { Backend } from "./backend.ts";

export interface Folders extends Pick<Backend, "freeze" | "remove" | "removeLayer" | "sandboxes" | "layers"> {
  home: string;
  /** A sandbox's own files. With an overlay, these are only its changes. */
  files(sandbox: string): string;
  /** The layer that a sandbox's files lie over, if they do. */
  lower(sandbox: string): string | undefined;
  create(sandbox: string, layer: string | undefined, how: "overlay" | "copy"): Promise<void>;
}

export function folders(backend: string, project: string): Folders {
  const home = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "nightcrew", project, backend);
  const [sandboxes, layers] = [join(home, "sandboxes"), join(home, "layers")];
  for (const folder of [sandboxes, layers]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const sh = shell({ seconds: 1800 });
  const files = (sandbox: string): string => join(sandboxes, sandbox, "files");
  const lower = (sandbox: string): string | undefined => {
    const note = join(sandboxes, sandbox, "lower");
    return existsSync(note) ? readFileSync(note, "utf8") : undefined;
  };
  // Go's module cache and overlayfs both leave folders that their owner cannot write.
  const erase = async (paths: string[]): Promise<void> => {
    await sh.try`rm -rf ${paths} 2>/dev/null || { chmod -R u+rwx ${paths} || true; rm -rf ${paths}; }`;
  };

  return {
    home,
    files,
    lower,

    async create(sandbox, layer, how) {
      mkdirSync(join(sandboxes, sandbox, "work"), { recursive: true });
      if (layer && how === "copy") await sh`cp -a ${join(layers, layer)} ${files(sandbox)}`;
      else mkdirSync(files(sandbox));
      if (layer && how === "overlay") writeFileSync(join(sandboxes, sandbox, "lower"), join(layers, layer));
    },

    async freeze(sandbox, layer) {
      if (!existsSync(join(layers, layer))) renameSync(files(sandbox), join(layers, layer));
    },

    remove: (names) => erase(names.map((name) => join(sandboxes, name))),

    async removeLayer(layer) {
      const path = join(layers, layer);
      if (readdirSync(sandboxes).some((sandbox) => lower(sandbox) === path)) return;
      // Half a layer must never pass for a whole one. Under a sandbox's name, what a crash leaves is swept up too.
      const doomed = join(sandboxes, `${SELF}-${randomInt(2 ** 32, 2 ** 33)}`);
      await rename(path, doomed).catch(() => {});
      await erase([doomed]);
    },

    sandboxes: async () => readdirSync(sandboxes),
    layers: async () => readdirSync(layers),
  };
}
