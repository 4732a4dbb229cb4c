// Starts the first worker of the next run ahead of time, one for each environment in use. It loads only installed code
// until Vitest gives it a file.

const children = require("node:child_process");
const { readFileSync } = require("node:fs");
const { createRequire, syncBuiltinESMExports } = require("node:module");

const ENVIRONMENTS = ["jsdom", "happy-dom"];

const { fork } = children;

/** @type {Parameters<typeof fork> | undefined} How this run's first worker was started. */
let first;
/** @type {Map<string, { command: string, child: children.ChildProcess }>} By the package that each has loaded. */
const spares = new Map();
/** @type {string[]} The packages behind the environments of this run's files, in order. Empty stands for none. */
let environments = [];

/** @param {string} flag Marks the command of a worker. */
function offerSpares(flag) {
  Reflect.set(children, "fork", (/** @type {Parameters<typeof fork>} */ ...args) => {
    if (first || !args[2]?.execArgv?.includes(flag)) return fork(...args);
    first = args;
    const { command, child } = spares.get(environments[0]) ?? {};
    spares.delete(environments[0]);
    if (command === JSON.stringify(args) && child?.connected) return child;
    child?.kill();
    return fork(...args);
  });
  syncBuiltinESMExports();
}

/** @type {(specification: any) => string} */
function environmentOf({ moduleId, project }) {
  try {
    const named =
      /@vitest-environment\s+([\w-]+)/.exec(readFileSync(moduleId, "utf8"))?.[1] ?? project.config.environment;
    return ENVIRONMENTS.includes(named) ? createRequire(String(process.env.TCTX_VITEST)).resolve(named) : "";
  } catch {
    // Vitest will say what is missing.
    return "";
  }
}

/** @param {any[]} specifications Those that are about to run, in order. */
function expect(specifications) {
  first = undefined;
  environments = specifications.map(environmentOf);
}

function prepareSpares() {
  for (const environment of new Set(environments)) {
    if (!first || spares.has(environment)) continue;
    const [entry, args, options] = first;
    const child = fork(entry, args, { ...options, env: { ...options?.env, TCTX_AHEAD: environment } });
    spares.set(environment, { command: JSON.stringify(first), child: child.on("error", () => {}) });
  }
}

module.exports = { expect, offerSpares, prepareSpares };
