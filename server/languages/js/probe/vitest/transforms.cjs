// Says which module Vite was working on when it looked at the disk.
//
// A plugin may keep what it read for later modules, so a read counts for all of them. Stylesheets and globs are the
// exceptions: Vite goes through those again for each module.

const { AsyncLocalStorage } = require("node:async_hooks");
const { dirname } = require("node:path");
const { ledger } = require("../ledger.cjs");
const { noteImport } = require("../modules.cjs");
const { fileOf, isScript, isSetting } = require("../places.cjs");

const STYLE = /\.(css|scss|sass|less|styl|stylus|pcss|postcss)$/;
const COMPONENT = /\.(vue|svelte)$/;

/** @type {AsyncLocalStorage<{ path?: string, hasGlob?: boolean, isDiscovery?: boolean }>} */
const working = new AsyncLocalStorage();

/** The files that Vite has loaded as modules. */
const modules = new Set();

/** @type {(path: string) => string} */
const scopeOf = (path) => `module:${path}`;

/** @type {typeof ledger.route} */
function route([kind, subject, by]) {
  const { path, hasGlob, isDiscovery } = working.getStore() ?? {};
  if (isDiscovery) return undefined;
  // Vite reads each module and its source map, and Vitest looks at each test file's comments.
  const isOfModule =
    by === "vitest" || subject.endsWith(".map") || (modules.has(subject) && (isScript(subject) || !path));
  if (kind === "fetched" && isOfModule) return undefined;
  if (!path || isSetting(subject) || !subject.startsWith("/")) return ledger.PROCESS;
  if (subject === path) return undefined;
  if (STYLE.test(path) || STYLE.test(subject) || (hasGlob && kind !== "read")) return scopeOf(path);
  // Vue's compiler reads the types of a component's properties once, for all components.
  return COMPONENT.test(path) ? scopeOf("components") : ledger.PROCESS;
}

/**
 * @param {any} environment One of Vite's, or before version 6 its server.
 * @param {(path: string) => void} onLoad
 */
function observeTransforms(environment, onLoad) {
  const { pluginContainer: plugins, moduleGraph: graph } = environment;
  const { load, resolveId, transform } = plugins;

  /** @type {(id: string, importer?: string, ...rest: unknown[]) => unknown} */
  plugins.resolveId = (id, importer, ...rest) => {
    ledger.quietly(() => {
      const { path } = fileOf(importer ?? "");
      if (path && !path.endsWith("/index.html")) noteImport(id, dirname(path), scopeOf(path));
    });
    return resolveId.call(plugins, id, importer, ...rest);
  };

  /** @type {(id: string, work: () => Promise<unknown>, code?: string) => Promise<unknown>} */
  const within = (id, work, code = "") => {
    /** @type {string | undefined} */
    let path;
    ledger.quietly(() => {
      path = fileOf(id).path;
      if (path) modules.add(path);
      if (path) onLoad(path);
      if (path && COMPONENT.test(path)) ledger.note(["uses", scopeOf("components")], scopeOf(path));
    });
    return working.run({ path, hasGlob: /import\.meta\.glob|import\(|new URL\(/.test(code) }, work).catch((error) => {
      // No worker will say that it loaded this module, though a test may get by without it.
      const importers = [...(graph.getModuleById(id)?.importers ?? [])].map((it) => scopeOf(it.file));
      for (const scope of path ? importers : []) ledger.note(["failed", String(path)], scope);
      throw error;
    });
  };

  /** @type {(id: string, ...rest: unknown[]) => unknown} */
  plugins.load = (id, ...rest) => within(id, () => load.call(plugins, id, ...rest));
  /** @type {(code: string, id: string, ...rest: unknown[]) => unknown} */
  plugins.transform = (code, id, ...rest) => within(id, () => transform.call(plugins, code, id, ...rest), code);
}

/**
 * Notes the files that plugins have declared as parts of a module, since a native compiler reads them unseen.
 * @param {any} environment
 */
function noteDeclaredParts({ moduleGraph: graph }) {
  for (const module of graph.idToModuleMap.values()) {
    const { path } = fileOf(module.id);
    if (!path || isScript(path)) continue;
    for (const part of module.importedModules) {
      const { path: file } = fileOf(part.file ?? "");
      if (file && file !== path && (!part.id || STYLE.test(path))) ledger.note(["read", file], scopeOf(path));
    }
  }
}

/**
 * @template T
 * @param {() => T} work
 * @returns {T}
 */
function discovering(work) {
  return working.run({ isDiscovery: true }, work);
}

module.exports = { discovering, noteDeclaredParts, observeTransforms, route, scopeOf };
