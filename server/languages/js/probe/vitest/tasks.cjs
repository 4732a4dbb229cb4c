// The tests in Vitest's tree of tasks.

const { namer } = require("../reports.cjs");

/**
 * @param {any} file
 * @returns {Map<any, string>} The name of each, in the order of their definitions.
 */
function testsOf(file) {
  const name = namer();
  const tests = new Map();
  /** @type {(suite: any, titles: string[]) => void} */
  const visit = (suite, titles) => {
    for (const task of suite.tasks) {
      if (task.type === "suite") visit(task, [...titles, task.name]);
      else tests.set(task, name([...titles, task.name]));
    }
  };
  visit(file, []);
  return tests;
}

/** @type {(file: any, tests: Map<any, string>) => object} */
function listingOf(file, tests) {
  return {
    listed: { file: file.filepath, tests: Array.from(tests, ([task, name]) => [name, task.location?.line ?? 1]) },
  };
}

module.exports = { listingOf, testsOf };
