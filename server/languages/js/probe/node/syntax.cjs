// The build gate of `node --test`.

const { spawnSync } = require("node:child_process");
const { readFileSync } = require("node:fs");
const Module = require("node:module");
const { extname, resolve } = require("node:path");

/**
 * What only some other loader can compile is refused, and then counts as its bytes.
 * @param {string} file
 * @param {string[]} flags
 */
function compiles(file, flags) {
  const kept = flags.filter((flag) => /^--(no-)?(experimental|harmony)/.test(flag) && !flag.includes("loader"));
  /** @type {(words: string[], input?: string) => boolean} */
  const check = (words, input) => spawnSync(process.execPath, [...kept, "--check", ...words], { input }).status === 0;
  if (!/\.[cm]?tsx?$/.test(file)) return check([file]);
  try {
    const source = readFileSync(file, "utf8");
    if (flags.some((flag) => /=tsx(\/|$)/.test(flag))) {
      const tsx = Module.createRequire(resolve("package.json")).resolve("tsx");
      const loader = extname(file) === ".tsx" ? "tsx" : "ts";
      return check(
        ["--input-type=module"],
        Module.createRequire(tsx)("esbuild").transformSync(source, { loader }).code,
      );
    }
    return check(["--input-type=module"], Reflect.get(Module, "stripTypeScriptTypes")(source));
  } catch {
    return false;
  }
}

module.exports = { compiles };
