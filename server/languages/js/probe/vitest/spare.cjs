// Starts workers ahead of time: during a run the next file's, and after it one for each environment in use. Each loads
// only installed code until Vitest gives it a file.

const children = require("node:child_process");
const { readFileSync } = require("node:fs");
const { createRequire, syncBuiltinESMExports } = require("node:module");
const { ledger } = require("../ledger.cjs");

const ENVIRONMENTS = ["jsdom", "happy-dom"];

const { fork } = children;

/** @type {Parameters<typeof fork> | undefined} How this run's first worker was started. */
let first;
/** @type {Map<string, { command: string, child: children.ChildProcess }>} By the package that each has loaded. */
const spares = new Map();
/** @type {string[]} The packages behind the environments of this run's files, in order. Empty stands for none. */
let environments = [];
/** How many workers this run has asked for. */
let asked = 0;
/** Whether all of them had one command. Otherwise the next cannot be foreseen. */
let areAlike = true;

/** @param {string} flag Marks the command of a worker. */
function offerSpares(flag) {
  Reflect.set(children, "fork", (/** @type {Parameters<typeof fork>} */ ...args) => {
    if (!args[2]?.execArgv?.includes(flag)) return fork(...args);
    first ??= args;
    const command = JSON.stringify(args);
    const worker = takeSpare(environments[asked++], command) ?? fork(...args);
    areAlike &&= command === JSON.stringify(first);
    if (areAlike && asked < environments.length) ledger.quietly(() => prepareSpare(environments[asked]));
    return worker;
  });
  syncBuiltinESMExports();
}

/** @type {(environment: string, command: string) => children.ChildProcess | undefined} */
function takeSpare(environment, command) {
  const spare = spares.get(environment);
  spares.delete(environment);
  if (spare?.command === command && spare.child.connected) return spare.child;
  spare?.child.kill();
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
  [first, asked, areAlike] = [undefined, 0, true];
  environments = specifications.map(environmentOf);
}

/** @param {string} environment */
function prepareSpare(environment) {
  if (!first || spares.has(environment)) return;
  const [entry, args, options] = first;
  const child = fork(entry, args, { ...options, env: { ...options?.env, TCTX_AHEAD: environment } });
  spares.set(environment, { command: JSON.stringify(first), child: child.on("error", () => {}) });
}

function prepareSpares() {
  for (const environment of environments) prepareSpare(environment);
}

module.exports = { expect, offerSpares, prepareSpares };
