// A loopback server for tests of the gateway. It echoes each request's body, and logs its path to the file it is given.

import { appendFileSync } from "node:fs";
import { createServer } from "node:http";

const server = createServer((req, res) => {
  appendFileSync(process.argv[2], `${req.url}\n`);
  req.pipe(res);
});
server.listen(0, "127.0.0.1", () => console.log(`listening ${server.address().port}`));
