// Loaded first in Jest and its workers. Jest makes one `Runtime` for each test file, and that is where the probe comes in.

require("../observe.cjs");
const Module = require("node:module");
const { dirname, join } = require("node:path");
const { channel } = require("../channel.cjs");
const { observeCompiling, wentThroughVm } = require("../compiled.cjs");
const { startCoverage } = require("../coverage.cjs");
const { forgetWrites, isOwn } = require("../files.cjs");
const { before, ledger } = require("../ledger.cjs");
const { expectEndings, noteImport, noteModules, noteRequired, observePrinting } = require("../modules.cjs");
const { asInput, isScript, meeting } = require("../places.cjs");
const { observeVariables } = require("../variables.cjs");
const { follow } = require("./circus.cjs");

const resolvers = new WeakSet();
let compiling = "";
/** Jest's index of the tree reads every file. What a test takes from it is seen when that is loaded. */
let indexing = 0;

/**
 * Outside a test file, Jest reads sources only to compile them or to quote them.
 * @type {typeof ledger.route}
 */
function route([kind, path]) {
  if (indexing && kind !== "ran") return undefined;
  if (ledger.scope === ledger.PROCESS && (path === compiling || (kind === "fetched" && isScript(path))))
    return undefined;
  return kind === "checked" && (!compiling || isScript(compiling)) ? "module:types" : ledger.scope;
}

/**
 * Jest remembers where a name led from a folder, so what it looked at counts for every module of that folder.
 * @param {any} resolver
 * @param {any} config
 */
function observeResolver(resolver, config) {
  const platforms = config.haste?.defaultPlatform ? [`.${config.haste.defaultPlatform}`, ".native"] : [];
  for (const platform of ["", ...platforms]) {
    expectEndings(config.moduleFileExtensions.map((/** @type {string} */ it) => `${platform}.${it}`));
  }
  const { constructor: Resolver } = resolver;
  if (resolvers.has(Resolver)) return;
  resolvers.add(Resolver);
  for (const method of ["findNodeModule", "findNodeModuleAsync"]) {
    before(Resolver, method, ([name, { basedir, moduleDirectory = [], paths = [] }]) => {
      const importing = `module:${basedir}`;
      noteImport(name, basedir, importing);
      if (/^[./]/.test(name)) return;
      const others = moduleDirectory.filter((/** @type {string} */ it) => it !== "node_modules");
      for (let above = basedir; others.length && above.length > 1; above = dirname(above)) {
        for (const folder of others)
          noteImport(`./${name}`, folder.startsWith("/") ? folder : join(above, folder), importing);
      }
      for (const folder of paths) noteImport(`./${name}`, folder, importing);
    });
  }
}

/** @type {(transformer: any, path: string) => boolean} */
function checksTypes(transformer, path) {
  const compiler = transformer._getTransformer?.(path)?.transformer;
  const settings = compiler?._compiler?._compilerInstance?.configSet;
  const isTsJest = typeof compiler?._configsFor === "function";
  // Even with its diagnostics off it reads other files, for the values of a `const enum`.
  return isTsJest && !settings?.isolatedModules;
}

/**
 * A compiler keeps what it has read for later files, so its reads count for the whole process.
 * @param {any} transformer
 * @param {string} file
 */
function observeTransformer(transformer, file) {
  const { _config: config } = transformer;
  for (const method of ["transform", "transformAsync", "transformJson"]) {
    const transform = transformer[method];
    /** @type {(name: string, ...rest: unknown[]) => unknown} */
    transformer[method] = (name, ...rest) => {
      const path = asInput(name);
      if (!path || isOwn(path)) return transform.call(transformer, name, ...rest);
      ledger.isSettingUp = false;
      ledger.note(["loaded", path], file);
      ledger.note(["uses", `module:${dirname(path)}`], file);
      // The key of ts-jest's cache leaves out most of the types that a file depends on.
      transformer._config = checksTypes(transformer, name) ? { ...config, cache: false } : config;
      const outer = ledger.scope;
      [ledger.scope, compiling] = [ledger.PROCESS, path];
      try {
        return transform.call(transformer, name, ...rest);
      } catch (error) {
        ledger.note(["failed", path], file);
        throw error;
      } finally {
        ledger.scope = outer;
        if (checksTypes(transformer, name)) {
          ledger.note(["typed", path], file);
          ledger.note(["uses", "module:types"], file);
        }
      }
    };
  }
}

/**
 * @param {string} file
 * @param {any} environment
 */
function observeFile(file, environment) {
  const { global, handleTestEvent, teardown } = environment;
  forgetWrites();
  startCoverage();
  ledger.scope = file;
  ledger.isSettingUp = true;
  channel.send({ began: file });
  global.process.env = observeVariables(global.process.env);
  observePrinting(global.Function);

  const onEvent = follow(file, global);
  /** @type {(event: any, state: any) => Promise<void> | undefined} */
  environment.handleTestEvent = (event, state) => {
    const own = handleTestEvent?.call(environment, event, state);
    // Some events come in the midst of a definition, and cannot wait.
    return own ? Promise.resolve(own).then(() => onEvent(event, state)) : onEvent(event, state);
  };
  environment.teardown = async () => {
    try {
      await teardown.call(environment);
    } finally {
      channel.send(noteModules(file, wentThroughVm));
      ledger.quietly(() => noteRequired(ledger.PROCESS));
      ledger.note(["watched", ""]);
      ledger.scope = ledger.PROCESS;
      await channel.report();
      ledger.forget(file);
    }
  };
}

/** @type {(Runtime: any) => any} */
function observed(Runtime) {
  const { createHasteMap } = Runtime;
  Runtime.createHasteMap = async (/** @type {unknown[]} */ ...args) => {
    const map = await createHasteMap.apply(Runtime, args);
    const { build } = map;
    map.build = () => {
      indexing += 1;
      return build.call(map).finally(() => {
        indexing -= 1;
      });
    };
    return map;
  };
  return new Proxy(Runtime, {
    construct(target, args, newTarget) {
      const [config, environment, resolver, transformer, , , file] = args;
      observeResolver(resolver, config);
      observeTransformer(transformer, file);
      const runtime = Reflect.construct(target, args, newTarget);
      observeFile(file, environment);
      return runtime;
    },
  });
}

if (meeting) {
  ledger.route = route;
  observeCompiling();
  const loader = /** @type {any} */ (Module);
  const load = loader._load;
  const seen = new WeakSet();
  /** @type {(request: string, ...rest: unknown[]) => unknown} */
  loader._load = function (request, ...rest) {
    const exports = load.call(this, request, ...rest);
    if (request === "jest-runtime" && exports.default && !seen.has(exports)) {
      seen.add(exports);
      exports.default = observed(exports.default);
    }
    return exports;
  };
}
