// A port on the host's loopback that leads into a sandbox. It rides the relay, so it works for a remote engine too.

import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import type { Sandbox } from "./sandbox.ts";

export interface Forward extends Disposable {
  /** The system chooses it, so two never collide. */
  port: number;
}

/** `to` is asked for each connection, so a port can be handed out before its sandbox has started. */
export async function forwardPort(to: () => Sandbox, host: string, port: number): Promise<Forward> {
  const sockets = new Set<Socket>();
  const carry = async (socket: Socket): Promise<void> => {
    const inside = to().dial(host, port);
    await Promise.all([pipeline(socket, inside), pipeline(inside, socket)]);
  };
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)));
    carry(socket).catch(() => socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    [Symbol.dispose](): void {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
