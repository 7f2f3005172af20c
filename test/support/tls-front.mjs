// What `dockerd --tlsverify` offers, in front of an engine's socket: TLS on loopback, for clients with a certificate.
// Arguments: the socket, and a folder with cert.pem and key.pem. A file there sets the state of the network:
//   `down` cuts every connection and refuses new ones; `blip` cuts them once; `silent` stalls those that are open.

import { existsSync, readFileSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";

const [socket = "", folder = ""] = process.argv.slice(2);
const is = (state) => existsSync(join(folder, state));
const [cert, key] = ["cert.pem", "key.pem"].map((name) => readFileSync(join(folder, name)));
const open = new Set();

const server = createServer(
  { cert, key, ca: cert, requestCert: true, allowHalfOpen: true, noDelay: true },
  (client) => {
    if (is("down")) return client.destroy();
    const engine = connect({ path: socket, allowHalfOpen: true });
    const ends = [client, engine];
    open.add(ends);
    for (const end of ends) end.on("error", () => ends.map((it) => it.destroy()));
    client.on("close", () => open.delete(ends) && engine.destroy());
    client.pipe(engine).pipe(client);
  },
);
server.listen(0, "127.0.0.1", () => console.log(`listening ${server.address().port}`));

setInterval(() => {
  const state = ["down", "blip", "silent"].find(is);
  for (const end of state ? [...open].flat() : []) state === "silent" ? end.unpipe() : end.destroy();
  if (state && state !== "down") rmSync(join(folder, state));
}, 50);
