// Passes Vitest's results on to the daemon.

const { channel } = require("../channel.cjs");
const { appended, failureOf } = require("../reports.cjs");
const { listingOf, testsOf } = require("./tasks.cjs");

/** @type {(suite: any) => unknown[]} */
function errorsWithin(suite) {
  /** @type {any[]} */
  const inner = suite.tasks.filter((/** @type {any} */ task) => task.type === "suite");
  return [...(suite.result?.errors ?? []), ...inner.flatMap(errorsWithin)];
}

class Reporter {
  /** @type {any} */
  vitest;
  /** @type {Map<any, string>} The tests that have no verdict yet. */
  open = new Map();
  /** @type {Map<string, string>} */
  printed = new Map();
  ended = new WeakSet();

  /** @param {{ taskId?: string, content: string }} log */
  onUserConsoleLog({ taskId = "", content }) {
    this.printed.set(taskId, appended(this.printed.get(taskId), content));
  }

  /** @param {any} module */
  onTestModuleCollected({ task: file }) {
    const tests = testsOf(file);
    for (const [task, name] of tests) this.open.set(task, name);
    channel.ask(listingOf(file, tests));
  }

  /** @param {any} test */
  onTestCaseResult({ task }) {
    // Whether a skip is the test's own shows only when its file has ended.
    if (["pass", "fail"].includes(task.result?.state)) this.finish(task);
  }

  /** @param {any} module */
  onTestModuleEnd({ task: file }) {
    if (this.vitest.isCancelling || this.ended.has(file)) return;
    this.ended.add(file);
    for (const task of testsOf(file).keys()) this.finish(task);
    const errors = errorsWithin(file);
    const error = errors.length ? failureOf(errors, this.printed.get(file.id)) : null;
    channel.send({ ended: { file: file.filepath, error } });
  }

  /**
   * @param {any[]} modules
   * @param {any[]} unhandled
   */
  onTestRunEnd(modules, unhandled) {
    // Vitest 3 does not announce the end of a file that failed to load, or of which every test is skipped.
    for (const module of modules)
      if (["fail", "skip", "todo"].includes(module.task.result?.state)) this.onTestModuleEnd(module);
    for (const error of this.vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : unhandled) {
      const failure = failureOf([error]);
      // The daemon sees which file was left open, and which test.
      if (/exited unexpectedly/.test(failure.output) && modules.some(({ task }) => !this.ended.has(task))) continue;
      failure.message = `${error.type ?? "Unhandled Error"}: ${failure.message}`;
      channel.send({ broken: { file: error.VITEST_TEST_PATH ?? null, failure } });
    }
    this.open.clear();
    this.printed.clear();
  }

  /** @param {any} task */
  finish(task) {
    const name = this.open.get(task);
    if (name === undefined) return;
    this.open.delete(task);
    const { state, duration = 0, note } = task.result ?? {};
    let errors = state === "fail" ? (task.result.errors ?? ["it failed"]) : undefined;
    // Vitest skips the tests of a suite whose set-up has failed.
    for (
      let suite = task.suite ?? task.file;
      suite && state !== "pass";
      suite = suite === task.file ? null : (suite.suite ?? task.file)
    ) {
      errors ??= suite.result?.errors?.length ? suite.result.errors : undefined;
    }
    const isSkipped = state === "skip" || state === "todo" || ["skip", "todo"].includes(task.mode);
    if (!errors && state !== "pass" && !isSkipped) return;
    const status = errors ? "failed" : state === "pass" && !task.fails ? "passed" : "skipped";
    const reason = state === "pass" ? "it is expected to fail" : (note ?? (task.mode === "todo" ? "todo" : null));
    const failure = errors ? failureOf(errors, this.printed.get(task.id)) : null;
    channel.send({ finished: { file: task.file.filepath, name, status, milliseconds: duration, failure, reason } });
  }
}

module.exports = { Reporter };
