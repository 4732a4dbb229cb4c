// Loaded first in each process of a run.

const { syncBuiltinESMExports } = require("node:module");
const { meeting } = require("./places.cjs");

if (meeting) {
  // Each of these keeps the functions that it needs as they were, so all are loaded before any is put in place.
  const { observeFiles } = require("./files.cjs");
  const { noteRequired, observeImports } = require("./modules.cjs");
  const { observeOutside } = require("./outside.cjs");
  const { allowCloning, observeVariables } = require("./variables.cjs");
  const { ledger } = require("./ledger.cjs");
  require("./channel.cjs");

  // `NODE_OPTIONS` may have loaded something first.
  noteRequired(ledger.PROCESS);
  observeFiles();
  observeImports();
  observeOutside();
  process.env = observeVariables(process.env);
  allowCloning();
  syncBuiltinESMExports();
}
