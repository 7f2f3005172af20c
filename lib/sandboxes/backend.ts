// What a sandbox backend provides. It only has to start the relay with its streams attached, and keep or drop files.

import { digest } from "../digest.ts";
import { Failure } from "../failure.ts";
import { kitFile } from "../kit.ts";
import type { Env } from "../shell.ts";

/** A command on the host whose stdin and stdout are the relay's. */
export interface Launch {
  argv: string[];
  env: Env;
  /** Its streams cross a network, which may fall silent, and whose server may take only a few logins at once. */
  isRemote?: boolean;
}

export interface Backend {
  name: string;
  /** Changes when the tools inside do. Layers and verdicts are cached by it. */
  tools: string;
  /** The folder on the host that has its sandboxes, unless an engine keeps them. */
  home?: string;
  /** Others pay for a sandbox that stands idle, so none is started ahead of need. */
  isShared?: boolean;
  /** The folder, as the sandbox sees it, that holds workspace/, home/ and pass/. */
  root(sandbox: string): string;
  /** Of a sandbox whose streams have ended: whether the way to it failed, and nothing in it. */
  wasDropped?(sandbox: string): Promise<boolean>;
  /** Creates a sandbox, empty or as a copy of a layer. */
  start(sandbox: string, layer?: string): Promise<Launch>;
  /** Ends whatever still runs in a sandbox, and enters it again with its files. */
  reopen(sandbox: string): Promise<Launch>;
  /** Turns a stopped sandbox into a layer. Without this, each sandbox starts empty. */
  freeze?(sandbox: string, layer: string): Promise<void>;
  remove(sandboxes: string[]): Promise<void>;
  /** Does nothing while a sandbox still uses the layer. */
  removeLayer(layer: string): Promise<void>;
  /** Those of this repository. */
  sandboxes(): Promise<string[]>;
  layers(): Promise<string[]>;
  /** Removes what dead processes have left besides sandboxes. */
  sweep?(): Promise<void>;
}

/** As much of a backend as cleaning needs. */
export type Store = Pick<Backend, "remove" | "removeLayer" | "sandboxes" | "layers">;

/** The backend's program is not on this machine, which `auto` passes over in silence. */
export class NotInstalled extends Failure {
  constructor(program: string) {
    super(`${program} is not installed`);
  }
}

/** Any user can write here in any image, so an image needs no folder or account of ours. */
export const ROOT = "/var/tmp/nightcrew";

/** Keeps one repository's sandboxes, layers and images apart from those of others on the same engine. */
export function projectId(gitDir: string): string {
  return digest([gitDir, process.getuid?.()], 10);
}

export function relayArgs(root: string): string[] {
  return ["-e", kitFile("lib/sandboxes/relay.cjs").replace(/^\s*(\/\/.*|\/\*\*.*\*\/)\n/gm, ""), root];
}
