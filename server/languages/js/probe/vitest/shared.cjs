// Notes the project's code that runs in Vitest's main process, and so counts for every test.

const { existsSync, readFileSync } = require("node:fs");
const { ledger } = require("../ledger.cjs");
const { fileOf } = require("../places.cjs");
const { scopeOf } = require("./transforms.cjs");

const BUNDLER = /["'](esbuild|rolldown|tsdown|tsup|@rspack\/core|vite)["']/;
const BUNDLING = /\b(build|buildSync|context|rolldown|rspack)\s*\(/;

/** @param {string} id */
function noteShared(id) {
  const { path } = fileOf(id);
  if (!path || ledger.has("uses", scopeOf(path)) || !existsSync(path)) return;
  ledger.note(["ran", path], ledger.PROCESS);
  ledger.note(["uses", scopeOf(path)], ledger.PROCESS);
  // A native bundler that Vite has already started reads sources where no probe is.
  const code = readFileSync(path, "utf8");
  if (BUNDLER.test(code) && BUNDLING.test(code)) ledger.note(["child", path, 1], ledger.PROCESS);
}

/**
 * What has run the global set-up and the list of projects, and in Vitest 4 compiled a custom environment.
 * @param {any} owner Vitest or one of its projects.
 */
function noteOwnModules({ runner, vite }) {
  const evaluated = runner?.moduleCache ?? runner?.evaluatedModules?.idToModuleMap;
  const compiled = vite.environments?.__vitest__?.moduleGraph.idToModuleMap;
  for (const id of [...(evaluated?.keys() ?? []), ...(compiled?.keys() ?? [])]) noteShared(id);
}

module.exports = { noteOwnModules, noteShared };
