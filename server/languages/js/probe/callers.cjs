// Who is calling: the project and its packages, or only the runner on its own business.

const { isInRoot, isInstalled, pathOf } = require("./places.cjs");

/** Runners, the compilers that they drive, and what those use to look at the terminal. */
const RUNNERS = new RegExp(
  `^(${[
    "vite|vitest|vite-node|@vitest/.+|tinypool|rollup|rolldown|esbuild|tsconfck|lilconfig|postcss-load-config",
    "jest|jest-.+|@jest/.+|babel-jest|ts-jest|@babel/.+|@swc/.+|typescript|tsx|ts-node|get-tsconfig|pirates|gensync",
    "resolve|graceful-fs|source-map-support|write-file-atomic|browserslist|synckit|bs-logger|import-local|escalade",
    "debug|obug|std-env|ci-info|yargs|yargs-parser|y18n|tinyrainbow|playwright|playwright-core",
  ].join("|")})$`,
);
/** What is below one of these frames only asked for a module. */
const LOADER = /^node:internal\/modules\/|\/node_modules\/jest-runtime\//;
const VITE_LOADER = /^((cached|direct|dependency)Request|runInlinedModule|fetchModule)$/;
const PACKAGE = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/;

const RealError = Error;

/**
 * @typedef {object} Origin
 * @property {boolean} isRunner No code but the runner's led here.
 * @property {boolean} isLoader A module loader is the very caller.
 * @property {boolean} isNode Node itself is the very caller.
 * @property {string} by The nearest caller's package: empty for Node, and `.` for the workspace.
 * @property {[string, number, number] | undefined} caller The nearest place outside Node.
 * @property {[string, number] | undefined} site The nearest line of the workspace.
 */

/** @returns {NodeJS.CallSite[]} */
function stack() {
  const { prepareStackTrace, stackTraceLimit } = RealError;
  try {
    RealError.prepareStackTrace = (_, frames) => frames;
    RealError.stackTraceLimit = 40;
    const holder = { stack: [] };
    RealError.captureStackTrace(holder);
    // It is text if a stack trace is being formatted already, which only reads source maps.
    return Array.isArray(holder.stack) ? holder.stack : [];
  } finally {
    RealError.prepareStackTrace = prepareStackTrace;
    RealError.stackTraceLimit = stackTraceLimit;
  }
}

/** @returns {Origin} */
function origin() {
  /** @type {Origin} */
  const found = { isRunner: true, isLoader: false, isNode: false, by: "", caller: undefined, site: undefined };
  for (const frame of stack()) {
    const name = frame.getFileName() ?? "";
    if (LOADER.test(name) || (name.includes("/node_modules/vite") && VITE_LOADER.test(frame.getFunctionName() ?? ""))) {
      found.isLoader = !found.by;
      break;
    }
    found.isNode ||= !found.by && name.startsWith("node:");
    if (!name || name.startsWith("node:") || name.startsWith(__dirname) || name.includes("/.pnp.")) continue;
    const path = pathOf(name) ?? name;
    // Vite loads a configuration from a copy, and passes `import.meta.env` on to `process.env`.
    const by = (isInstalled(path) && !path.includes("/.vite-temp/") && PACKAGE.exec(path)?.[1]) || ".";
    if (by.startsWith("vite") && frame.getFunctionName() === "get") continue;
    found.caller ??= [path, frame.getLineNumber() ?? 1, frame.getColumnNumber() ?? 1];
    if (by !== "graceful-fs") found.by ||= by;
    found.isRunner &&= RUNNERS.test(by);
    if (by === "." && isInRoot(path)) {
      found.site = [isInstalled(path) ? "" : path, frame.getLineNumber() ?? 1];
      break;
    }
  }
  return found;
}

/** @type {(name: string) => boolean} */
const isRunnerPackage = (name) => !name || RUNNERS.test(name);

module.exports = { isRunnerPackage, origin };
