// Follows the events of jest-circus for one file: lists its tests, leaves out those not chosen, and reports the rest.

const { channel } = require("../channel.cjs");
const { enterTest, leaveTest, tellTestsApart } = require("../coverage.cjs");
const { failureOf, namer } = require("../reports.cjs");

/** @type {(test: any, file: string) => number} */
function lineOf(test, file) {
  const frame = String(test.asyncError?.stack)
    .split("\n")
    .find((line) => line.includes(`${file}:`));
  return Number(/:(\d+):\d+\)?$/.exec(frame ?? "")?.[1] ?? 1);
}

/**
 * An error that came in a callback is paired with the place where its test was defined.
 * @param {any} error
 */
function unpaired(error) {
  if (!Array.isArray(error)) return error;
  const [thrown, place] = error;
  return thrown?.stack ? thrown : { message: String(thrown?.message ?? thrown), stack: place?.stack };
}

/**
 * @param {string} file
 * @param {any} global The sandbox's.
 * @returns {(event: any, state: any) => Promise<void>}
 */
function follow(file, global) {
  /** @type {Map<any, string>} The tests that have no verdict yet. */
  const open = new Map();
  let printedBefore = 0;
  /** @type {() => { message: string }[]} */
  const printed = () => global.console.getBuffer?.() ?? [];

  /** @type {(block: any, titles: string[], name: (titles: string[]) => string) => void} */
  const list = (block, titles, name) => {
    for (const child of block.children) {
      if (child.type === "test") open.set(child, name([...titles, child.name]));
      else list(child, [...titles, child.name], name);
    }
  };

  /** @param {any} test */
  const finish = (test) => {
    const name = open.get(test);
    if (!open.delete(test)) return;
    const isLeftOut = test.status === "skip" || test.status === "todo";
    const status = !isLeftOut && test.errors.length ? "failed" : isLeftOut || test.failing ? "skipped" : "passed";
    const output = printed()
      .slice(printedBefore)
      .map(({ message }) => message);
    const failure = status === "failed" ? failureOf(test.errors.map(unpaired), output.join("\n")) : null;
    const reason = test.status === "todo" ? "todo" : isLeftOut ? null : "it is expected to fail";
    channel.send({ finished: { file, name, status, milliseconds: test.duration ?? 0, failure, reason } });
  };

  return async ({ name, test }, state) => {
    if (name === "run_start") {
      list(state.rootDescribeBlock, [], namer());
      const tests = Array.from(open, ([test, name]) => [name, lineOf(test, file)]);
      const answer = await channel.ask({ listed: { file, tests } });
      const chosen = new Set(answer.chosen);
      // Jest 29 starts a concurrent test long before it announces it.
      if (answer.apart && ![...open.keys()].some((it) => it.concurrent)) tellTestsApart();
      for (const [test, name] of open) if (!chosen.has(name)) test.mode = "skip";
      keepSnapshots(file, global);
    } else if (name === "test_fn_start") {
      channel.send({ started: [file, open.get(test) ?? ""] });
    } else if (name === "test_started") {
      enterTest(open.get(test) ?? "");
    } else if (name === "test_start") {
      printedBefore = printed().length;
    } else if (name === "test_done") {
      leaveTest(open.get(test) ?? "");
      channel.send({ left: [file, open.get(test) ?? ""] });
      const retries = Number(global[Symbol.for("RETRY_TIMES")] ?? 0);
      if (!test.errors.length || test.invocations > retries) finish(test);
    } else if (name === "run_finish") {
      for (const test of open.keys()) if (test.status) finish(test);
    }
  };
}

/** @type {(file: string, global: any) => void} */
function keepSnapshots(file, global) {
  const { snapshotState } = global[Symbol.for("$$jest-matchers-object")].state;
  snapshotState.save = () => {
    if (snapshotState.added) channel.send({ unwritten: file });
    return { deleted: false, saved: false };
  };
}

module.exports = { follow };
