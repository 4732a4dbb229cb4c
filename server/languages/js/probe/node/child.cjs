// Loaded first in the process of one test file. It writes to a pipe, since that still works while the process exits.

const { AsyncResource } = require("node:async_hooks");
const { readFileSync, writeSync } = require("node:fs");
const Module = require("node:module");
const { dirname, resolve } = require("node:path");
const { isMainThread } = require("node:worker_threads");
const { origin } = require("../callers.cjs");
const { encode } = require("../channel.cjs");
const { allowDebugger } = require("../compiled.cjs");
const { enterTest, leaveTest, startCoverage, tellTestsApart } = require("../coverage.cjs");
const { before, ledger } = require("../ledger.cjs");
const { noteImport, noteModules, noteRequired, observePrinting } = require("../modules.cjs");
const { meeting } = require("../places.cjs");
const { namer } = require("../reports.cjs");

const PIPE = 3;
/** Each file has a process of its own, and a short one has no time to spare for telling tests apart. */
const EXTRA_MICROSECONDS = -5000;
const file = process.argv[1];
const isApart = Boolean(process.env.TCTX_APART);

/** @param {object} message */
function send(message) {
  const bytes = Buffer.from(encode(message));
  for (let done = 0; done < bytes.length; ) done += writeSync(PIPE, bytes, done);
}

/** A reporter hears too late of a test that never yields, and a hook would change when subtests run. */
function observeStarts() {
  const nameOf = namer();
  const running = new Map();
  before(AsyncResource.prototype, "runInAsyncScope", (_, test) => {
    const kind = test.constructor?.name;
    if (kind !== "Test" && kind !== "TestHook" && kind !== "Suite") return;
    for (const [other, name] of running) {
      if (!other.endTime) continue;
      running.delete(other);
      leaveTest(name);
      send({ left: [file, name] });
    }
    if (kind !== "Test" || !test.parent || running.has(test)) return;
    const titles = [];
    for (let inner = test; inner.parent; inner = inner.parent) titles.unshift(inner.name);
    const name = nameOf(titles);
    running.set(test, name);
    send({ started: [file, name] });
    // A test that starts while the file still loads cannot be told from the rest of that.
    if (isApart && !origin().site) tellTestsApart(EXTRA_MICROSECONDS);
    enterTest(name);
  });
}

/** Before Node 22.15, nothing in this thread sees an `import()` that finds no file, or JSON that a loader reads. */
function noteImportsInText() {
  const facts = ledger.all().flatMap(([, facts]) => facts);
  for (const [, path] of facts.filter(([kind]) => kind === "ran" || kind === "loaded")) {
    for (const [, call, specifier] of readFileSync(path, "utf8").matchAll(/(import\(|from)\s*["'`](\.[^"'`]*)/g)) {
      if (specifier.endsWith(".json")) ledger.note(["read", resolve(dirname(path), specifier)]);
      if (call !== "from") noteImport(specifier, dirname(path));
    }
  }
}

function report() {
  allowDebugger();
  send(noteModules(file));
  ledger.quietly(() => noteRequired(file));
  if (!("registerHooks" in Module)) ledger.quietly(noteImportsInText);
  ledger.note(["watched", ""]);
  send({ observed: ledger.all() });
}

if (meeting && isMainThread) {
  require("../observe.cjs");
  ledger.scope = file;
  // A process that a test starts is none of the run's.
  delete process.env.TCTX_PROBE;
  delete process.env.TCTX_APART;
  process.execArgv = process.execArgv.filter((flag) => !/\/tctx-probe\/|^--test-name-pattern=\^/.test(flag));
  observeStarts();
  observePrinting(Function);
  startCoverage();

  // After the `exit` listeners, any of which may still read something.
  const { emit } = process;
  Reflect.set(process, "emit", (/** @type {unknown[]} */ ...args) => {
    try {
      return Reflect.apply(emit, process, args);
    } finally {
      if (args[0] === "exit") report();
    }
  });
}

module.exports = { file, send };
