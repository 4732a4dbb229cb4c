// Starts the project's Jest as its own command would, with tctx's sequencer and reporter.

const { createRequire } = require("node:module");
const { join, resolve } = require("node:path");
const Reporter = require("./reporter.cjs");

/** How long timers and sockets that tests left open may keep the process alive. One of them may yet fail the run. */
const LINGERING_MS = 1000;

async function main() {
  const { exit } = process;
  process.env.NODE_ENV ??= "test";
  const own = [
    `--testSequencer=${join(__dirname, "sequencer.cjs")}`,
    `--reporters=${join(__dirname, "reporter.cjs")}`,
    ...["--testLocationInResults", "--passWithNoTests", "--verbose=false", "--bail=0"],
    ...["--coverage=false", "--watch=false", "--watchAll=false", "--watchman=false", "--notify=false"],
  ];
  // A flag that takes a list would take the script's own paths too, were they to follow it.
  await createRequire(resolve("package.json"))("jest").run([...process.argv.slice(2), ...own]);
  await Reporter.report();
  setTimeout(() => exit(), LINGERING_MS).unref();
}

main();
