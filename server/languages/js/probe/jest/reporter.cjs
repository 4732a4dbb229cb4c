// Tells the daemon how each file ended. `sandbox.cjs` has already told it of the tests, unless jest-circus did not run them.

const { channel } = require("../channel.cjs");
const { ledger } = require("../ledger.cjs");
const { noteRequired } = require("../modules.cjs");
const { failureOf, namer } = require("../reports.cjs");

module.exports = class Reporter {
  /** Called after each file too, so that its results can be kept if the run is cut short. */
  static report() {
    ledger.quietly(() => noteRequired(ledger.PROCESS));
    return channel.reportAll();
  }

  /** With `forceExit`, Jest does not return after its global teardown. */
  onRunComplete() {
    const { exit } = process;
    Reflect.set(process, "exit", (/** @type {number} */ code) => Reporter.report().then(() => exit(code)));
  }

  /**
   * @param {{ path: string, context: any }} test
   * @param {any} result
   */
  onTestFileResult({ path: file, context: { config } }, result) {
    if (!config.testRunner.includes("jest-circus") || !config.runner.includes("/jest-runner/")) {
      const name = namer();
      /** @type {any[]} */
      const results = result.testResults;
      const tests = results.map((it) => [name([...(it.ancestorTitles ?? []), it.title]), it.location?.line ?? 1]);
      channel.ask({ listed: { file, tests } });
      results.forEach(({ status: own, duration, failureMessages }, index) => {
        const status = own === "passed" || own === "failed" ? own : "skipped";
        const failure = status === "failed" ? failureOf(failureMessages) : null;
        channel.send({ finished: { file, name: tests[index][0], status, milliseconds: duration ?? 0, failure } });
      });
    }
    const said = result.failureMessage?.replace(/^.*Test suite failed to run.*/m, "");
    const error = result.testExecError ? failureOf([said || result.testExecError]) : null;
    Reporter.report();
    channel.send({ ended: { file, error, failures: result.numFailingTests } });
  }
};
