// Observes `process.env`, and with it Vitest's `import.meta.env`.

const { existsSync, readFileSync } = require("node:fs");
const { isProxy } = require("node:util/types");
const { isRunnerPackage, origin } = require("./callers.cjs");
const { ledger } = require("./ledger.cjs");

const DISPLAY =
  /^(TERM|TERM_.+|COLORTERM|COLUMNS|LINES|(FORCE|NO)_(COLOR|TTY)|NODE_DISABLE_COLORS|(NODE_)?DEBUG|TMUX|_|PWD)$/;

const proxies = new WeakSet();

/** @param {string | symbol} name */
function read(name) {
  if (typeof name !== "string" || ledger.isMuted || ledger.has("variable", name) || ledger.has("environment", ""))
    return;
  ledger.quietly(() => {
    const { isRunner, isNode, by } = origin();
    const isOutsideTests = ledger.scope === ledger.PROCESS || ledger.isSettingUp;
    const isOnlyShown = DISPLAY.test(name) && (isNode || (by !== "." && (isOutsideTests || isRunnerPackage(by))));
    if (!isRunner && !isOnlyShown) ledger.note(["variable", name]);
  });
}

function list() {
  if (ledger.has("environment", "")) return;
  const { isRunner, by, caller } = origin();
  if (!isRunner && !(by !== "." && caller && isDebugSetUp(...caller))) ledger.note(["environment", ""]);
}

/**
 * Many packages carry their own copy of `debug`, which goes through the variables for its display settings.
 * @type {(file: string, line: number, column: number) => boolean}
 */
function isDebugSetUp(file, line, column) {
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n", line + 1) : [];
  const code = lines
    .slice(line - 1)
    .join("")
    .slice(column - 1);
  return /^keys\(process\.env\)\.filter\(.{0,60}\/\^debug_\//s.test(code);
}

/**
 * @param {NodeJS.ProcessEnv} variables
 * @returns {NodeJS.ProcessEnv}
 */
function observeVariables(variables) {
  const observed = new Proxy(variables, {
    get(target, name) {
      read(name);
      return Reflect.get(target, name);
    },
    has(target, name) {
      read(name);
      return Reflect.has(target, name);
    },
    getOwnPropertyDescriptor(target, name) {
      read(name);
      return Reflect.getOwnPropertyDescriptor(target, name);
    },
    // Node's own setter, which also tells the clock of a new `TZ`, is reached only with the real receiver.
    set: (target, name, value) => Reflect.set(target, name, value),
    ownKeys(target) {
      ledger.quietly(list);
      return Reflect.ownKeys(target);
    },
  });
  if (!isProxy(variables)) proxies.add(observed);
  return observed;
}

/** A proxy cannot be cloned, and the real `process.env` can. */
function allowCloning() {
  globalThis.structuredClone = new Proxy(structuredClone, {
    apply: (clone, self, args) => Reflect.apply(clone, self, proxies.has(args[0]) ? [{ ...args[0] }] : args),
  });
}

module.exports = { allowCloning, observeVariables };
