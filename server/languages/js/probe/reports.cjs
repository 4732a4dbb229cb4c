// Names and failures, as the daemon takes them.

const { inspect, stripVTControlCharacters } = require("node:util");
const { asInput, pathOf } = require("./places.cjs");

const MAX_OUTPUT = 32 * 1024;
const FRAME = /^\s*at (?:async )?(?:.*? \()?((?:file:\/\/)?\/.*?)(?:\?.*)?:(\d+):(\d+)\)?(?: \{)?$/gm;

/**
 * @typedef {object} Failure
 * @property {string} message
 * @property {string} output
 * @property {[string, number, number][]} frames Outermost first.
 */

/**
 * Gives each test of one file its name, in order. A repeat ends in `#2`, `#3`.
 * @returns {(titles: string[]) => string}
 */
function namer() {
  const counts = new Map();
  return (titles) => {
    const title = titles.join(" > ");
    let name = title;
    while (counts.has(name)) name = `${title}#${counts.set(title, counts.get(title) + 1).get(title)}`;
    counts.set(name, 1);
    return name;
  };
}

/** @type {(error: any) => string} */
function describe(error) {
  if (typeof error?.message !== "string") return typeof error === "string" ? error : inspect(error);
  const name = error.name && error.name !== "Error" ? `${error.name}: ` : "";
  /** @type {{ file: string, line: number, column: number }[] | undefined} */
  const mapped = error.stacks;
  const frames = mapped?.map(({ file, line, column }) => `    at ${file}:${line}:${column}`);
  const calls = frames ?? String(error.stack ?? "").match(/^\s+at .*/gm) ?? [];
  const place = error.loc?.file ? [`    at ${error.loc.file}:${error.loc.line}:${error.loc.column}`] : [];
  const own = [...place, ...calls].filter((call) => !/\/node_modules\/|node:|<anonymous>\)$/.test(call));
  const shown = own.length ? own : calls.slice(0, 3);
  const cause = error.cause?.message ? `Caused by: ${error.cause.message}` : "";
  return [name + error.message, error.diff, error.frame, ...shown, cause].filter(Boolean).join("\n");
}

/**
 * @param {unknown[]} errors
 * @param {string} printed What the test wrote to the console.
 * @returns {Failure}
 */
function failureOf(errors, printed = "") {
  const texts = errors.map((error) => stripVTControlCharacters(describe(error)));
  /** @type {Failure["frames"]} */
  const frames = [];
  for (const [, file, line, column] of (texts[0] ?? "").matchAll(FRAME)) {
    const path = asInput(pathOf(file));
    if (path) frames.unshift([path, Number(line), Number(column)]);
  }
  const summary = (texts[0] ?? "").split(/^\s+at /m)[0].split("\n");
  const lines = summary.map((line) => line.trim()).filter(Boolean);
  const details = lines.slice(1).filter((line) => /^(Expected|Received)[^:]*: /.test(line));
  const message = [lines[0] ?? "it failed", ...details.slice(0, 2)].join("; ").slice(0, 1000);
  const output = [...texts, stripVTControlCharacters(printed.slice(-MAX_OUTPUT / 2))].filter(Boolean).join("\n\n");
  return { message, output: output.slice(0, MAX_OUTPUT), frames };
}

/** @type {(printed: string | undefined, more: string) => string} */
const appended = (printed, more) => ((printed ?? "") + more).slice(-MAX_OUTPUT);

module.exports = { appended, failureOf, namer };
