// Hands the daemon the code that V8 was given for a module, so that it can tell where each function comes from.

const { existsSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const vm = require("node:vm");
const { threadId } = require("node:worker_threads");
const { ask } = require("./inspector.cjs");
const { before } = require("./ledger.cjs");
const { fileOf, meeting } = require("./places.cjs");

/** @type {Map<string, { code: string | undefined, copy?: string }>} By length and path. No code where two differ. */
const given = new Map();
/** @type {Set<string>} */
const paths = new Set();
let mayDebug = false;

/** For a runner that hands modules to `vm`. */
function observeCompiling() {
  /** @type {(code: unknown, options: any) => void} */
  const keep = (code, options) => {
    const { path } = fileOf(String(options?.filename ?? options?.identifier ?? ""));
    if (!path || typeof code !== "string") return;
    const key = `${code.length} ${path}`;
    paths.add(path);
    if (given.get(key)?.code !== code) given.set(key, { code: given.has(key) ? undefined : code });
  };
  for (const name of ["runInThisContext", "Script", "SourceTextModule"]) before(vm, name, (it) => keep(it[0], it[1]));
  for (const name of ["runInContext", "compileFunction"]) before(vm, name, (it) => keep(it[0], it[2]));
}

/** @type {(path: string) => boolean} */
const wentThroughVm = (path) => paths.has(path);

/** Only the debugger knows what a loader made of a module. It slows what runs later, so this is for a process's end. */
function allowDebugger() {
  mayDebug = true;
}

/**
 * Most workers load the same modules, and only the first writes each.
 * @param {string} code
 */
function copyOf(code) {
  const copy = join(meeting, "compiled", require("node:crypto").createHash("sha256").update(code).digest("hex"));
  if (!existsSync(copy)) {
    const draft = `${copy}-${process.pid}-${threadId}`;
    writeFileSync(draft, code);
    renameSync(draft, copy);
  }
  return copy;
}

/**
 * @param {import("./coverage.cjs").Script} script
 * @returns {string | undefined} A file that holds its code, if that is known.
 */
function codeOf({ id, url, path, length }) {
  try {
    const known = given.get(`${length} ${path}`);
    if (known?.code) known.copy ??= copyOf(known.code);
    if (known) return known.copy;
    // Node puts spaces in the place of types, and a comment at the end.
    const added = length - readFileSync(path, "utf8").length;
    if (added === 0 || [url, path].some((name) => added === `\n\n//# sourceURL=${name}`.length)) return path;
    if (!mayDebug) return;
    ask("Debugger.enable");
    ask("Debugger.setSkipAllPauses", { skip: true });
    return copyOf(ask("Debugger.getScriptSource", { scriptId: id }).scriptSource);
  } catch {
    // The file has gone, or a test has left `fs` mocked.
    return undefined;
  }
}

module.exports = { allowDebugger, codeOf, observeCompiling, wentThroughVm };
