import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import test from "node:test";
import { hostFetch } from "../lib/gateway/fetch.ts";

test("a tracker's call goes through the host's proxy, with its login", async (t) => {
  const asked = [];
  const proxy = createServer((_, res) => res.setHeader("connection", "close").end("from behind the proxy"));
  proxy.on("connect", (req, socket) => {
    asked.push([req.url, req.headers["proxy-authorization"]]);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    proxy.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close());
  Object.assign(process.env, {
    http_proxy: `http://me:pw@127.0.0.1:${proxy.address().port}`,
    no_proxy: "",
    NO_PROXY: "",
  });

  assert.equal(await (await hostFetch("http://tracker.invalid/issues", {})).text(), "from behind the proxy");
  assert.deepEqual(asked, [["tracker.invalid:80", `Basic ${btoa("me:pw")}`]]);
});
