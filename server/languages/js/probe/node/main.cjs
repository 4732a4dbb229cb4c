// Runs each test file in a process of its own, as `node --test` does, and passes on what each reports.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { availableParallelism } = require("node:os");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { channel, readMessages } = require("../channel.cjs");
const { appended, failureOf } = require("../reports.cjs");
const { compiles } = require("./syntax.cjs");

/** @type {(start: string) => string | undefined} */
const flagValue = (start) => process.argv.findLast((flag) => flag.startsWith(start))?.slice(start.length);

const CONCURRENCY = "--test-concurrency=";
const flags = process.argv.slice(2).filter((flag) => !flag.startsWith(CONCURRENCY));
/** Before Node 24 this limits a whole file, and the parent process sees to it. */
const FILE_TIMEOUT =
  (Number.parseInt(process.versions.node, 10) < 24 && Number(flagValue("--test-timeout="))) || undefined;
const LAST_OUTPUT_MILLISECONDS = 200;
const REPORTER = pathToFileURL(join(__dirname, "reporter.mjs")).href;

/** @param {string} file */
async function run(file) {
  /** @type {{ chosen: string[], apart: boolean }} */
  const { chosen: titles, apart } = await channel.ask({ titles: file });
  const patterns = titles.map((title) => `--test-name-pattern=^${title.replace(/[^\p{L}\p{N} ]/gu, escaped)}$`);
  const own = [`--test-reporter=${REPORTER}`, ...patterns];
  const words = [`--require=${join(__dirname, "child.cjs")}`, ...flags, ...own, file];
  // Node's own values of this variable would replace the reporter.
  const env = { ...process.env, NODE_TEST_CONTEXT: "child-tctx", TCTX_APART: apart ? "1" : "" };
  const child = spawn(process.execPath, words, {
    env,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
    timeout: FILE_TIMEOUT,
  });

  let printed = "";
  let failures = 0;
  let hasTests = titles.length > 0;
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding("utf8").on("data", (text) => {
      printed = appended(printed, text);
    });
  }
  const messages = /** @type {import("node:stream").Readable} */ (child.stdio[3]);
  readMessages(messages, (message) => {
    hasTests ||= Boolean(message.finished);
    if (message.broken || message.finished?.status === "failed") failures += 1;
    if (message.observed) channel.ask(message);
    else channel.send(message);
  });
  const closed = once(child, "close");
  const [[code, signal]] = await Promise.all([once(child, "exit"), once(messages, "close")]);
  // A process that a test has left behind may keep the output open for ever.
  const patience = setTimeout(() => {
    for (const stream of child.stdio) stream?.destroy();
  }, LAST_OUTPUT_MILLISECONDS);
  await closed;
  clearTimeout(patience);

  if (child.killed) channel.send({ broken: { file, failure: failureOf([`it timed out after ${FILE_TIMEOUT} ms`]) } });
  // The daemon sees which test was running.
  if (signal && !child.killed) return;
  const cause = /^\w*Error\b[\s\S]*/m.exec(printed)?.[0] ?? `the process ended with exit code ${code}`;
  const error = code !== 0 && !failures ? failureOf([cause], cause === printed ? "" : printed) : null;
  // Node counts a file without tests as one test.
  if (!hasTests && !error) channel.send({ finished: { file, name: "", status: "passed", milliseconds: 0 } });
  channel.send({ ended: { file, error } });
}

/** @type {(character: string) => string} */
function escaped(character) {
  return character.replace(/[\s\S]/g, (half) => `\\u${half.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

async function main() {
  await channel.reportAll();
  const { check, files } = await channel.ask({ ready: null });
  if (check) {
    channel.send({ checked: check.map((/** @type {string} */ file) => compiles(file, flags)) });
  } else {
    const length = Math.max(Number(flagValue(CONCURRENCY)) || availableParallelism() - 1, 1);
    /** @type {string[]} */
    const queue = await channel.ask({ found: { files, patterns: [], sources: [] } });
    const worker = async () => {
      for (let file = queue.shift(); file; file = queue.shift()) await run(file);
    };
    await Promise.all(Array.from({ length }, worker));
  }
}

main();
