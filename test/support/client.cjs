// Runs in a sandbox. It sends random bytes to an echoing listener on the host's loopback, and prints what came of it.
// Arguments: direct, http (a proxy request) or connect (a tunnel); the port; the bytes to send; how many at once.

const { randomBytes } = require("node:crypto");
const { once } = require("node:events");
const { request } = require("node:http");
const { connect } = require("node:net");
const { buffer } = require("node:stream/consumers");

const [how, port, bytes = 100, count = 1] = process.argv.slice(2);
const host = "127.0.0.1";
const gateway = { host, port: new URL(process.env.HTTP_PROXY).port, agent: false };

async function echo(body) {
  if (how === "direct") return buffer(connect(port, host).end("GET /direct HTTP/1.0\r\n\r\n"));
  if (how === "http") {
    const call = request({ ...gateway, method: "POST", path: `http://${host}:${port}/http` });
    const [answer] = await once(call.end(body), "response");
    if (answer.statusCode !== 200) throw new Error(`status ${answer.statusCode}`);
    return buffer(answer);
  }
  const call = request({ ...gateway, method: "CONNECT", path: `${host}:${port}` });
  const [answer, socket, head] = await once(call.end(), "connect");
  if (answer.statusCode !== 200) throw new Error(`status ${answer.statusCode}`);
  return Buffer.concat([head, await buffer(socket.end(body))]);
}

const bodies = Array.from({ length: Number(count) }, () => randomBytes(Number(bytes)));
Promise.all(bodies.map(async (body) => body.equals(await echo(body)))).then(
  (intact) => console.log(`${how}: ${intact.filter(Boolean).length} intact`),
  (error) => {
    console.log(`${how}: ${error.code ?? error.message}`);
    process.exit(1);
  },
);
