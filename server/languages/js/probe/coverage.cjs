// Observes which functions run, and during which tests.

const { runInThisContext } = require("node:vm");
const { ask } = require("./inspector.cjs");
const { ledger } = require("./ledger.cjs");
const { fileOf } = require("./places.cjs");

/** Telling tests apart may take this share of the process's time. Once it has, the next tests count as one batch. */
const BUDGET = 0.06;

/** The name of a script whose one function runs before each look, and must be seen in it. */
const WITNESS = "tctx:witness";

const cpuUsage = process.cpuUsage.bind(process);

/**
 * @typedef {{ start: number, end: number, name: string }} Range A function, within the code that V8 was given.
 *
 * @typedef {object} Script
 * @property {string} id
 * @property {string} url
 * @property {string} path
 * @property {string} query
 * @property {number} length Of its code, or 0 if it was loaded out of sight.
 * @property {Map<number, Range>} functions Those that have run, and those directly within them.
 *
 * @typedef {object} Batch
 * @property {string[] | null} tests None for what ran outside any test, which counts for all.
 * @property {Map<Script, Set<Range>>} ran
 */

/** @type {Map<string, Script | undefined>} */
const scripts = new Map();
/** @type {Batch[]} The first is for what ran outside any test. */
let batches = [];
/** @type {Batch | undefined} */
let open;
/** @type {Set<string>} */
const running = new Set();
let isApart = false;
let isLastBatch = false;
let spent = 0;
let extra = 0;
/** @type {Function | undefined} */
let witness;

/** Clears V8's marks. With counts, V8 would stop optimising. */
const reset = () => ask("Profiler.startPreciseCoverage", { callCount: false, detailed: false });

/** @param {Batch["ran"]} ran What counts for each of its tests. */
function beginFile(ran) {
  [batches, open, isApart, isLastBatch] = [[{ tests: null, ran }], undefined, false, false];
  running.clear();
}

/** Forgets all that has run. */
function startCoverage() {
  scripts.clear();
  beginFile(new Map());
  ledger.quietly(() => {
    ask("Profiler.enable");
    reset();
    // This makes V8 let go of the functions that it has marked, which would keep an earlier file's sandbox alive.
    if (witness) ask("Profiler.takePreciseCoverage");
    witness = runInThisContext("() => {}", WITNESS);
  });
}

/**
 * The whole script, or the function that Vitest or Jest 29 wraps it in.
 * @param {import("node:inspector").Profiler.FunctionCoverage} covered
 * @param {Script} script
 */
function isTopLevel({ functionName, ranges: [{ startOffset, endOffset }] }, script) {
  if (functionName) return functionName === "Object.<anonymous>" && startOffset < 32;
  return startOffset === 0 || (Symbol.for("tctx") in process && startOffset === 13 && endOffset === script.length);
}

/** Puts what has run since the last reset into the open batch. */
function take() {
  const { ran } = open ?? batches[0];
  witness?.();
  // This reads the same precise marks as `takePreciseCoverage`, after which V8 would never report those functions again.
  /** @type {import("node:inspector").Profiler.ScriptCoverage[]} */
  const covered = ask("Profiler.getBestEffortCoverage").result;
  if (!covered.some(({ url }) => url === WITNESS)) ledger.note(["lost", "a gap in V8's coverage"], ledger.scope);
  for (const { scriptId: id, url, functions } of covered) {
    if (!scripts.has(id)) {
      const { path, query } = fileOf(url);
      scripts.set(id, path ? { id, url, path, query, length: 0, functions: new Map() } : undefined);
    }
    const script = scripts.get(id);
    if (!script) continue;
    for (const it of functions) {
      const [{ startOffset: start, endOffset: end, count }] = it.ranges;
      if (start === 0 && !it.functionName) script.length ||= end;
      if (isTopLevel(it, script)) continue;
      const key = start * 2 ** 26 + end;
      const range = script.functions.get(key) ?? { start, end, name: it.functionName };
      script.functions.set(key, range);
      if (count) ran.set(script, (ran.get(script) ?? new Set()).add(range));
    }
  }
}

function now() {
  const { user, system } = cpuUsage();
  return user + system;
}

/** @type {(work: () => void) => void} Under `node --test`, the caller is muted already. */
const quietly = (work) => (ledger.isMuted ? work() : ledger.quietly(work));

/** @param {() => void} work */
function timed(work) {
  const start = now();
  quietly(work);
  spent += now() - start;
}

/**
 * From here on, each test gets a batch of its own. Tests that overlap share one.
 * @param {number} microseconds What this may cost on top of the budget.
 */
function tellTestsApart(microseconds = 10_000) {
  [isApart, extra] = [true, microseconds];
}

/** @param {string} test */
function enterTest(test) {
  if (isApart && !open) {
    // What the file has loaded must be taken in any case.
    (batches.length > 1 ? timed : quietly)(take);
    open = { tests: [...running], ran: new Map() };
    batches.push(open);
  }
  running.add(test);
  open?.tests?.push(test);
}

/** @param {string} test */
function leaveTest(test) {
  if (!running.delete(test) || running.size || !open) return;
  // A batch that stays open takes in what runs between tests, so no later test may be left out of it.
  isLastBatch ||= spent > extra + BUDGET * now();
  if (isLastBatch) return;
  timed(() => {
    take();
    reset();
    open = undefined;
  });
}

/** Returns all that has been loaded and has run. If another file follows, that counts for each of its tests. */
function endFile() {
  take();
  const ended = batches;
  const all = new Map();
  for (const [script, ranges] of ended.flatMap(({ ran }) => [...ran])) {
    all.set(script, new Set([...(all.get(script) ?? []), ...ranges]));
  }
  beginFile(all);
  return { scripts: [...scripts.values()].flatMap((it) => it ?? []), batches: ended };
}

/** @type {(script: Script, batches: Batch[]) => { functions: Range[], ran: number[][] }} */
function functionsOf(script, batches) {
  const functions = [...script.functions.values()].sort((a, b) => a.start - b.start || b.end - a.end);
  const indices = new Map(functions.map((range, index) => [range, index]));
  return { functions, ran: batches.map(({ ran }) => Array.from(ran.get(script) ?? [], (it) => indices.get(it) ?? 0)) };
}

module.exports = { endFile, enterTest, functionsOf, leaveTest, startCoverage, tellTestsApart };
