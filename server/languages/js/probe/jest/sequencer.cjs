// Jest hands its sequencer every test file that it has found, and runs those that come back.

const { createRequire } = require("node:module");
const { resolve } = require("node:path");
const vm = require("node:vm");
const { channel } = require("../channel.cjs");

const AS_MODULE = { supportsStaticESM: true, supportsDynamicImport: true, supportsTopLevelAwait: true };
/** A CommonJS module cannot declare these again. */
const GLOBALS = ["module", "exports", "require", "__dirname", "__filename", "jest"];

/**
 * Loads a package as the one before it would.
 * @param {string[]} chain
 * @returns {any}
 */
function requireThrough(chain) {
  return require(chain.reduce((from, name) => createRequire(from).resolve(name), resolve("package.json")));
}

/** @type {(configs: any[], file: string) => Promise<boolean>} */
async function compiles(configs, file) {
  const { createScriptTransformer } = requireThrough(["jest", "@jest/core", "@jest/transform"]);
  const { default: Resolver } = requireThrough(["jest", "@jest/core", "jest-resolve"]);
  const around = configs.filter(({ rootDir }) => file.startsWith(`${rootDir}/`));
  try {
    for (const config of around.length ? around : configs) {
      const transformer = await createScriptTransformer({ ...config, cache: false });
      if (Resolver.unstable_shouldLoadAsEsm(file, config.extensionsToTreatAsEsm)) {
        new vm.SourceTextModule((await transformer.transformAsync(file, AS_MODULE)).code);
      } else {
        vm.compileFunction(transformer.transform(file, {}).code.replace(/^#!.*/, ""), GLOBALS);
      }
    }
    return configs.length > 0;
  } catch {
    return false;
  }
}

module.exports = class {
  /** @param {{ path: string, context: any }[]} tests */
  async sort(tests) {
    const configs = [...new Set(tests.map(({ context }) => context.config))];
    const { check } = await channel.ask({ ready: null });
    if (check) {
      const checked = [];
      for (const file of check) checked.push(await compiles(configs, file));
      channel.send({ checked });
      return [];
    }
    const patterns = configs.flatMap(({ testMatch, testRegex }) => [
      ...testMatch.map((/** @type {string} */ glob) => `/\0${glob}`),
      ...testRegex.map((/** @type {string | RegExp} */ regex) => new RegExp(regex).source),
    ]);
    /** @type {string[]} */
    const order = await channel.ask({ found: { files: tests.map(({ path }) => path), patterns, sources: [] } });
    const ranks = new Map(order.map((file, rank) => [file, rank]));
    const wanted = tests.filter(({ path }) => ranks.has(path));
    return wanted.sort((a, b) => Number(ranks.get(a.path)) - Number(ranks.get(b.path)));
  }

  cacheResults() {}
};
