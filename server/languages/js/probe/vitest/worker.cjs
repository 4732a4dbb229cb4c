// Loaded first in each of Vitest's workers.

const { existsSync } = require("node:fs");
const { setPriority } = require("node:os");
const { join } = require("node:path");
require("../observe.cjs");
const { channel } = require("../channel.cjs");
const { observeCompiling } = require("../compiled.cjs");
const { enterTest, leaveTest, startCoverage, tellTestsApart } = require("../coverage.cjs");
const { ledger } = require("../ledger.cjs");
const { noteModules, noteRequired, observePrinting } = require("../modules.cjs");
const { meeting } = require("../places.cjs");
const { listingOf, testsOf } = require("./tasks.cjs");

/** A worker that runs several files keeps its modules, so each file takes all that the worker has seen so far. */
const WORKER = "worker";
const BACKGROUND_NICENESS = 10;

/** @type {Map<any, string>} */
let tests = new Map();
let file = "";

/** @type {(task: any, chosen: Set<any>) => boolean} */
function keepChosen(task, chosen) {
  /** @type {any[] | undefined} */
  const children = task.tasks;
  // An empty suite is an error, which must still be reported.
  const isKept = children
    ? !children.length || children.filter((it) => keepChosen(it, chosen)).length > 0
    : chosen.has(task);
  if (!isKept) task.mode = "skip";
  return isKept;
}

/** What `runner.mjs` calls. It may be in another context, which shares only `process` with this one. */
const hooks = {
  /** @type {(path: string, config: any, realm: FunctionConstructor) => void} */
  begin(path, config, realm) {
    if (!file || realm !== Function) observePrinting(realm);
    file = path;
    ledger.isSettingUp = false;
    ledger.quietly(() => existsSync(join(meeting, "background")) && setPriority(BACKGROUND_NICENESS));
    channel.send({ began: file });
    const snapshots = config.snapshotOptions.snapshotEnvironment;
    snapshots.removeSnapshotFile = async () => {};
    /** @type {(path: string, text: string) => Promise<void>} */
    snapshots.saveSnapshotFile = async (path, text) => {
      if ((await snapshots.readSnapshotFile(path)) !== text) channel.send({ unwritten: file });
    };
  },

  /** @param {any} task */
  async choose(task) {
    tests = testsOf(task);
    const { chosen, apart } = await channel.ask(listingOf(task, tests));
    const names = new Set(chosen);
    if (apart) tellTestsApart();
    if (names.size < tests.size) keepChosen(task, new Set([...tests.keys()].filter((it) => names.has(tests.get(it)))));
  },

  /** @param {any} task */
  start(task) {
    if (task.mode !== "run" && task.mode !== "queued") return;
    channel.send({ started: [file, tests.get(task) ?? ""] });
    enterTest(tests.get(task) ?? "");
  },

  /** @param {any} task */
  leave(task) {
    leaveTest(tests.get(task) ?? "");
    channel.send({ left: [file, tests.get(task) ?? ""] });
  },

  async end() {
    channel.send(noteModules(file));
    ledger.quietly(() => noteRequired(WORKER));
    ledger.note(["watched", ""]);
    await channel.ask({ observed: ledger.all().map(([scope, facts]) => [scope === WORKER ? file : scope, facts]) });
  },
};

if (meeting) {
  ledger.scope = WORKER;
  ledger.isSettingUp = true;
  Object.defineProperty(process, Symbol.for("tctx"), { value: { ...hooks, base: process.env.TCTX_VITEST } });
  // A process that a test starts is none of the run's.
  delete process.env.TCTX_PROBE;
  process.execArgv.splice(process.execArgv.indexOf(`--require=${__filename}`) >>> 0, 1);
  observeCompiling();
  startCoverage();
  if (process.env.TCTX_AHEAD) import(process.env.TCTX_AHEAD).catch(() => {});
}
