// Runs a script through tsx as CommonJS. As ES modules, every file would be fetched from a second thread, and a short
// command would take twice as long. The price is top-level `await`: a script that wants it has a name that ends in .mts.

const Module = require("node:module");
const { fileURLToPath, pathToFileURL } = require("node:url");
require("tsx/cjs/api").register();
// Stack traces are shown only under DEBUG, and zx takes one for each command.
process.setSourceMapsEnabled(Boolean(process.env.DEBUG));

// tsx leaves `import()` to Node, which cannot read TypeScript. Packages still go that way.
Object.assign(Module.prototype, {
  /** @this {Module} @param {string} name */
  async lazily(name) {
    if (/\.m?ts$/.test(name)) return this.require(name.startsWith("file:") ? fileURLToPath(name) : name);
    return import(name.startsWith(".") ? new URL(name, pathToFileURL(this.filename)).href : name);
  },
});
// tsx has put this `.then` after each real `import()`, which tells it from the same letters in a text or a method's name.
const IMPORT = /\bimport(?=\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\.then\([\w$]+=>\{const [\w$]+="default")/g;
const compile = Reflect.get(Module.prototype, "_compile");
Object.assign(Module.prototype, {
  /** @param {string} code @param {string} file @param {unknown[]} rest */
  _compile(code, file, ...rest) {
    return compile.call(this, file.endsWith(".ts") ? code.replace(IMPORT, "module.lazily") : code, file, ...rest);
  },
});

// To the script, and to any copy of itself that it starts, this file is an option of Node's.
process.execArgv.push(...process.argv.splice(1, 1));
require(process.argv[1] ?? "");
