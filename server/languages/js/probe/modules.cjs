// Observes which modules are loaded, what runs in them, and where an import looks.

const { existsSync, lstatSync } = require("node:fs");
const Module = require("node:module");
const { dirname, resolve } = require("node:path");
const { isRunnerPackage, origin } = require("./callers.cjs");
const { codeOf } = require("./compiled.cjs");
const { endFile, functionsOf } = require("./coverage.cjs");
const { isOwn } = require("./files.cjs");
const { ask } = require("./inspector.cjs");
const { before, ledger } = require("./ledger.cjs");
const { asInput, fileOf, isInRoot, isScript, pathOf } = require("./places.cjs");

/** Past this many functions whose text was read, every module counts as its bytes. */
const MAX_PRINTED = 200;
const ENDINGS = [".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".json", ".vue", ".svelte"];

/** @type {Set<string>} */
const longEndings = new Set();
/** @type {Map<string, string>} */
const scripts = new Map();
/** @type {Set<Function>} */
const printed = new Set();

/**
 * A function's text, comments included, can be read without running it.
 * @param {FunctionConstructor} realm
 */
function observePrinting(realm) {
  const { toString: print } = realm.prototype;
  before(realm.prototype, "toString", (_, self) => {
    if (typeof self !== "function" || printed.has(self) || print.call(self).endsWith("[native code] }")) return;
    if (!isRunnerPackage(origin().by)) printed.add(self);
  });
}

/** @type {(target: Function) => string | undefined} */
function scriptOf(target) {
  Reflect.set(process, "tctxPrinted", target);
  const { objectId } = ask("Runtime.evaluate", { expression: "process.tctxPrinted", objectGroup: "tctx" }).result;
  /** @type {{ name: string, value: any }[]} */
  const internals = ask("Runtime.getProperties", { objectId, ownProperties: true }).internalProperties ?? [];
  Reflect.deleteProperty(process, "tctxPrinted");
  ask("Runtime.releaseObjectGroup", { objectGroup: "tctx" });
  return scripts.get(internals.find(({ name }) => name === "[[FunctionLocation]]")?.value.value.scriptId);
}

/**
 * Notes the modules that a test file has loaded.
 * @param {string} file
 * @param {(path: string) => boolean} isOfTests Whether it was loaded for them, and not for the runner.
 * @returns {object} The message that says which of their functions ran.
 */
function noteModules(file, isOfTests = () => true) {
  /** @type {{ file: string, scripts: object[], batches: (string[] | null)[] }} */
  const executed = { file, scripts: [], batches: [] };
  ledger.quietly(() => {
    const ended = endFile();
    executed.batches = ended.batches.map(({ tests }) => tests);
    for (const script of ended.scripts) {
      const { id, path, query } = script;
      if (isOwn(path) || (!isInRoot(path) && !existsSync(path))) continue;
      if (!isOfTests(path)) {
        ledger.note(["ran", path], ledger.PROCESS);
        continue;
      }
      scripts.set(id, path);
      ledger.note(["loaded", path]);
      if (isScript(path) && ended.batches.some(({ ran }) => ran.has(script))) {
        executed.scripts.push({ path, code: codeOf(script), ...functionsOf(script, ended.batches) });
      }
      if (/\b(raw|url|inline|worker|sharedworker)\b/.test(query)) ledger.note(["read", path]);
    }
    const texts = printed.size > MAX_PRINTED ? [...scripts.values()] : [...printed].map(scriptOf);
    for (const path of texts) if (path) ledger.note(["read", path]);
    printed.clear();
    if (Reflect.get(process, "moduleLoadList").includes("NativeModule sqlite")) ledger.note(["native", "node:sqlite"]);
  });
  return { executed };
}

/**
 * Notes what Node's own `require` has loaded, which for JSON and addons is no script.
 * @param {string} scope
 */
function noteRequired(scope) {
  for (const path of Object.keys(require.cache).map(asInput)) {
    if (path && !isOwn(path))
      ledger.note([scope === ledger.PROCESS || !isScript(path) ? "ran" : "loaded", path], scope);
  }
}

/**
 * Notes the names whose coming or going could lead an import elsewhere.
 * @param {string} specifier
 * @param {string} folder
 * @param {string | undefined} [scope]
 */
function noteImport(specifier, folder, scope) {
  const name = specifier.startsWith("file:") ? (pathOf(specifier) ?? "") : specifier.replace(/\?.*/, "");
  const path = asInput(folder) && /^[./]/.test(name) && asInput(resolve(folder, name));
  if (!path || !isInRoot(path) || isOwn(path)) return;
  ledger.note(["variants", path], scope);
  for (const start of [path, `${path}/index`]) {
    for (const ending of longEndings) ledger.note(["variants", start + ending], scope);
  }
  // A module goes by its real path, which says nothing of a link on the way to it.
  const stem = isScript(path) ? path.slice(0, path.lastIndexOf(".")) : path;
  const ways = [stem, `${path}/index`].flatMap((start) => ENDINGS.map((ending) => start + ending));
  for (let way = path; isInRoot(dirname(way)); way = dirname(way)) ways.push(way);
  for (const way of ways) if (isLink(way)) ledger.note(["looked", way], scope);
}

/** @param {string} path */
function isLink(path) {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  } catch {
    // A file stands where the path has a folder.
    return false;
  }
}

/**
 * Variants of a name have one ending, so those with more, such as `.web.js`, must be named.
 * @param {string[]} endings All that the runner tries, each with its dot.
 */
function expectEndings(endings) {
  for (const ending of endings) if (ending.lastIndexOf(".") > 0) longEndings.add(ending);
}

function observeImports() {
  before(Module, "_resolveFilename", ([specifier, parent]) => {
    if (typeof parent?.filename === "string") noteImport(specifier, dirname(parent.filename));
  });
  Reflect.get(
    Module,
    "registerHooks",
  )?.({
    /** @type {(specifier: string, context: { parentURL?: string }, next: Function) => { url: string }} */
    resolve(specifier, context, next) {
      ledger.quietly(() => noteImport(specifier, dirname(fileOf(context.parentURL ?? "").path ?? "/")));
      const resolved = next(specifier, context);
      ledger.quietly(() => {
        const { path } = fileOf(resolved.url);
        if (path && !isOwn(path)) ledger.note([ledger.scope === ledger.PROCESS ? "ran" : "loaded", path]);
      });
      return resolved;
    },
  });
}

module.exports = {
  expectEndings,
  noteImport,
  noteModules,
  noteRequired,
  observeImports,
  observePrinting,
};
