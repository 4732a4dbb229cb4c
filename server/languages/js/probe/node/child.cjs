// Loaded first in the process of one test file. It writes to a pipe, since that still works while the process exits.

const { writeSync } = require("node:fs");
const { isMainThread } = require("node:worker_threads");

const PIPE = 3;
const file = process.argv[1];

/** @param {object} message */
function send(message) {
  const bytes = Buffer.from(require("../channel.cjs").encode(message));
  for (let done = 0; done < bytes.length; ) done += writeSync(PIPE, bytes, done);
}

const isWatched = isMainThread && Boolean(process.env.TCTX_PROBE);

if (isWatched) {
  require("../observe.cjs");
  const { ledger } = require("../ledger.cjs");
  const { noteModules, noteRequired, observePrinting, startCoverage } = require("../modules.cjs");
  ledger.scope = file;
  // A process that a test starts is none of the run's.
  delete process.env.TCTX_PROBE;
  process.execArgv = process.execArgv.filter((flag) => !/\/tctx-probe\/|^--test-name-pattern=\^/.test(flag));
  observePrinting(Function);
  startCoverage();

  // After the `exit` listeners, any of which may still read something.
  const { emit } = process;
  process.emit = /** @type {any} */ (
    (/** @type {string} */ name, /** @type {unknown[]} */ ...rest) => {
      try {
        return Reflect.apply(emit, process, [name, ...rest]);
      } finally {
        if (name === "exit") {
          noteModules();
          ledger.quietly(() => noteRequired(file));
          ledger.note(["watched", ""]);
          send({ observed: ledger.all() });
        }
      }
    }
  );
}

module.exports = { file, isWatched, send };
