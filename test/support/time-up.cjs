// Preloaded: the workflow's two hours pass as soon as the file that TIME_UP names exists.

const { existsSync } = require("node:fs");
const real = setTimeout;

globalThis.setTimeout = (fire, ms, ...rest) =>
  ms === 120 * 60_000 ? setInterval(() => existsSync(process.env.TIME_UP) && fire(), 50) : real(fire, ms, ...rest);
