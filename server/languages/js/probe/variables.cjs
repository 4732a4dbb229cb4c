// Observes `process.env`, and with it Vitest's `import.meta.env`.

const { isRunnerPackage, origin } = require("./callers.cjs");
const { ledger } = require("./ledger.cjs");

const DISPLAY = /^(TERM|TERM_.+|COLORTERM|COLUMNS|LINES|(FORCE|NO)_(COLOR|TTY)|NODE_DISABLE_COLORS|TMUX|_|PWD)$/;

/** @param {string | symbol} name */
function read(name) {
  if (typeof name !== "string" || ledger.isMuted || ledger.has("variable", name) || ledger.has("environment", "")) return;
  ledger.quietly(() => {
    const { isRunner, by } = origin();
    const isOnlyShown = DISPLAY.test(name) && by !== "." && (ledger.scope === ledger.PROCESS || isRunnerPackage(by));
    if (!isRunner && !isOnlyShown) ledger.note(["variable", name]);
  });
}

/**
 * @param {NodeJS.ProcessEnv} variables
 * @returns {NodeJS.ProcessEnv}
 */
function observeVariables(variables) {
  return new Proxy(variables, {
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
      ledger.quietly(() => origin().isRunner || ledger.note(["environment", ""]));
      return Reflect.ownKeys(target);
    },
  });
}

module.exports = { observeVariables };
