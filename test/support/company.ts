// A company's network on loopback: an https registry with one package, and a proxy that leads to it.
// Arguments: the registry's name, its token (if empty, it asks for none), the proxy's login, and a folder for files.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { company, proxy, site } from "./network.ts";

const [name = "", token, login = "", folder = ""] = process.argv.slice(2);
const forever = { after() {} };
const manifest = { name: "@corp/greeting", version: "1.0.0" };
mkdirSync(`${folder}/package`);
writeFileSync(`${folder}/package/package.json`, JSON.stringify(manifest));
writeFileSync(`${folder}/package/index.js`, 'module.exports = "hello from the registry";');
const tarball = execFileSync("tar", ["-czf", "-", "-C", folder, "package"]);
const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;

const registry = await site(
  forever,
  (req, res) => {
    const signed = req.headers.authorization === `Bearer ${token}`;
    console.log(`${req.method} ${req.url} ${signed ? "with" : "without"} the token`);
    if (token && !signed) return res.writeHead(401).end("{}");
    if (req.url?.endsWith(".tgz")) return res.end(tarball);
    const dist = { integrity, tarball: `https://${req.headers.host}/npm/@corp/greeting/-/greeting-1.0.0.tgz` };
    res.end(
      JSON.stringify({ ...manifest, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": { ...manifest, dist } } }),
    );
  },
  name,
);
writeFileSync(`${folder}/company.pem`, company.certificate);
writeFileSync(`${folder}/proxy-port`, String((await proxy(forever, login, registry.port)).port));
console.log(`listening ${registry.port}`);
