// Warm layers as images in the user's registry: the sandbox image, plus one file that holds a sandbox's files.
// crane does the pushing, since it needs no engine. Nothing is unpacked on the host.

import { createWriteStream, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { digest } from "../digest.ts";
import { Failure, messageOf, Outage } from "../failure.ts";
import { scratchFolder } from "../git/merge.ts";
import type { Run } from "../run.ts";
import { NotInstalled, ROOT } from "../sandboxes/backend.ts";
import type { Sandbox } from "../sandboxes/sandbox.ts";
import { type Result, type Shell, shell } from "../shell.ts";
import { say } from "../terminal.ts";
import { complaintOf, loginEnv } from "./kubectl.ts";
import type { Image } from "./manifest.ts";
import type { Pods } from "./pods.ts";

const ARCHIVE = "nightcrew-layer.tar";
const MAX_GIGABYTES = 20;
const PACK = `set -o pipefail; shopt -s dotglob; cd ${ROOT} && tar -cf - -- * | gzip -1`;
const MISSING = /MANIFEST_UNKNOWN|NAME_UNKNOWN|NOT_FOUND|404 Not Found/;
const DENIED = /UNAUTHORIZED|DENIED|40[13] (Unauthorized|Forbidden)/;

/** Over the relay, since on a slow link a plain `kubectl exec` loses the end of a long output and still exits with 0. */
async function download(sandbox: Sandbox, path: string, signal: AbortSignal): Promise<void> {
  const archive = createGunzip();
  async function* capped(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    let bytes = 0;
    for await (const chunk of chunks) {
      bytes += chunk.length;
      if (bytes > MAX_GIGABYTES * 2 ** 30) throw new Failure(`it is larger than the limit of ${MAX_GIGABYTES} GB`);
      yield chunk;
    }
  }
  await Promise.all([
    pipeline(archive, capped, createWriteStream(path)),
    sandbox.must(PACK, { seconds: 3600, signal }, archive),
  ]).catch((error) => {
    archive.destroy();
    signal.throwIfAborted();
    throw new Outage(`the warm layer did not come out of its pod: ${messageOf(error)}`);
  });
}

export class Registry {
  /** A file for each layer, with its image's digest. A tag could be moved by anyone who can push. */
  private readonly records: string;
  private readonly sh: Shell = shell({ env: loginEnv(), seconds: 120 });
  private readonly slow: Shell;

  constructor(
    private readonly run: Run,
    private readonly pods: Pods,
    private readonly repository: string,
  ) {
    this.records = join(run.repo.state, "kubernetes/layers", digest(repository, 12));
    // macOS's tar would add a file of its own.
    this.slow = this.sh.with({ seconds: 3600, signal: run.signal, env: { COPYFILE_DISABLE: "1" } });
    mkdirSync(this.records, { recursive: true });
  }

  /** Copies the sandbox image here. That shows who can read the repository before it holds any of the user's source. */
  async adopt({ name, arch }: Image): Promise<Image> {
    const tag = `${this.repository}:sandbox-${digest([name, arch], 12)}`;
    const copy = this.slow.try`crane copy --platform ${`linux/${arch}`} ${name} ${tag} && crane digest ${tag}`;
    const image = `${this.repository}@${this.must(await copy, `copy ${name} to`)}`;
    await this.checkPrivate(image);
    return { name: image, arch };
  }

  private async checkPrivate(image: string): Promise<void> {
    if (this.run.config.AGENT_KUBE_ACCEPT.includes("open-registry")) return;
    using empty = scratchFolder(this.run.repo);
    const logins = ["HOME", "DOCKER_CONFIG", "REGISTRY_AUTH_FILE", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"];
    const stranger = this.sh.with({ env: Object.fromEntries(logins.map((name) => [name, join(empty.path, "none")])) });
    const read = await stranger.try`crane manifest ${image}`;
    if (DENIED.test(read.stderr) || MISSING.test(read.stderr)) return;
    this.must(read, "tell who can read");
    throw new Failure(
      `${this.repository} can be read with no login, and a warm layer holds your source; make it private, or accept that with AGENT_KUBE_ACCEPT=open-registry`,
    );
  }

  async push(sandbox: Sandbox, layer: string, base: Image): Promise<void> {
    const { pods, slow } = this;
    await this.checkPrivate(base.name);
    using scratch = scratchFolder(this.run.repo);
    const here = slow.with({ cwd: scratch.path });
    await download(sandbox, join(scratch.path, ARCHIVE), this.run.signal);
    const tag = `${this.repository}:${pods.checkout}-${layer}`;
    // As a file, and not a stream, so that crane can try a failed upload again.
    const pushed = await here.try`chmod 644 ${ARCHIVE} && tar -cf layer.tar ${ARCHIVE} && rm ${ARCHIVE} &&
      crane append --base ${base.name} --new_layer layer.tar --new_tag ${tag}`;
    writeFileSync(join(scratch.path, "record"), this.must(pushed, "push to"));
    renameSync(join(scratch.path, "record"), join(this.records, layer));
  }

  imageOf(layer: string): string {
    return readFileSync(join(this.records, layer), "utf8");
  }

  /** The files go to the pod's volume, which outlasts its container. */
  async unpackIn(sandbox: string): Promise<void> {
    await this.pods.output(sandbox, ["tar", "-xpf", `/${ARCHIVE}`, "-C", ROOT], 3600);
  }

  /** One that the registry has dropped is forgotten, and so is built again. */
  async layers(): Promise<string[]> {
    for (const layer of readdirSync(this.records)) {
      const found = await this.sh.try`crane manifest ${this.imageOf(layer)}`;
      if (MISSING.test(found.stderr)) rmSync(join(this.records, layer), { force: true });
      else this.must(found, "read");
    }
    return readdirSync(this.records);
  }

  async remove(layer: string): Promise<void> {
    if (!readdirSync(this.records).includes(layer)) return;
    const image = this.imageOf(layer);
    if ((await this.pods.live()).some(({ spec }) => spec.containers.some((it) => it.image === image))) return;
    const deleted = await this.sh.try`crane delete ${image}`;
    if (deleted.code !== 0 && !MISSING.test(deleted.stderr))
      say(`the registry did not delete the old layer ${image} (${complaintOf(deleted)}); delete it there`);
    rmSync(join(this.records, layer), { force: true });
  }

  private must(result: Result, what: string): string {
    if (result.code === 127) throw new NotInstalled("crane, which AGENT_KUBE_REGISTRY needs,");
    if (result.code === 0) return result.stdout.trim();
    const fix = DENIED.test(result.stderr) ? "log in with crane auth login" : "check AGENT_KUBE_REGISTRY";
    throw new Outage(`cannot ${what} ${this.repository} (${complaintOf(result)}); ${fix}`);
  }
}
