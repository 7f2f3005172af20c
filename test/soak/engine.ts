// A socket of the harness's own in front of Docker. A "restart" cuts it and kills this night's containers, so the
// engine itself, and whoever else uses it, is left alone.

import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import type { Scene } from "./scene.ts";

export class Engine {
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer({ allowHalfOpen: true }, (client) => {
    const engine = connect({ path: this.scene.env.DOCKER_HOST?.replace("unix://", "") ?? "", allowHalfOpen: true });
    for (const [from, to] of [
      [client, engine],
      [engine, client],
    ] as const) {
      this.sockets.add(from);
      from.on("error", () => to.destroy()).on("close", () => this.sockets.delete(from) && to.destroySoon());
      from.pipe(to);
    }
  });

  constructor(private readonly scene: Scene) {
    const { DOCKER_HOST = "", AGENT_IMAGE, TEST_IMAGE = "" } = process.env;
    Object.assign(scene.env, { DOCKER_HOST });
    Object.assign(scene.kitEnv, { DOCKER_HOST: `unix://${this.path}`, AGENT_IMAGE: AGENT_IMAGE ?? TEST_IMAGE });
  }

  private get path(): string {
    return join(this.scene.folder, "docker.sock");
  }

  async up(): Promise<void> {
    await once(this.server.listen(this.path), "listening");
  }

  down(): void {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  async running(): Promise<string[]> {
    return (await this.scene.sh('docker ps -q --filter "$1"', this.scene.label)).split("\n").filter(Boolean);
  }

  kill(containers: string[]): Promise<boolean> {
    return this.scene.ok('docker kill "$@"', ...containers);
  }

  async clean(): Promise<void> {
    this.down();
    await this.scene.ok(
      `docker ps -aq --filter "$1" | xargs -r docker rm -f
      docker images --format '{{.Repository}}:{{.Tag}}' "localhost/nightcrew-layer-\${1##*=}" | xargs -r docker rmi`,
      this.scene.label,
    );
  }
}
