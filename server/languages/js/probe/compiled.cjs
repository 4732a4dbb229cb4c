// The code that V8 was given for a module, and where each piece of it comes from.

const { readFileSync } = require("node:fs");
const { basename } = require("node:path");
const vm = require("node:vm");
const { ask } = require("./inspector.cjs");
const { before } = require("./ledger.cjs");
const { fileOf } = require("./places.cjs");

const { parse } = JSON;
const MAP = "//# sourceMappingURL=data:application/json;";
/** What Vitest and Jest 29 put before a module's first line. */
const WRAPPER = /^('use strict';async \([^)]*\)=>\{\{|\(\{"Object\.<anonymous>":function\([^)]*\)\{)?/;
const WORD = /[\w$]/;
const DIGITS = new Int8Array(128);
for (const [value, digit] of [..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].entries()) {
  DIGITS[digit.charCodeAt(0)] = value;
}

/**
 * @typedef {object} Compiled
 * @property {string} code
 * @property {string} source
 * @property {number[]} lines Where each line of the source begins.
 * @property {number} shift Where the code has the source as it is, or -1.
 * @property {number[]} places Otherwise some offsets in the code, in order,
 * @property {number[]} origins and the offset in the source of each.
 */

/** @type {Map<string, string | undefined>} By length and path. Nothing where two differ. */
const given = new Map();
/** @type {Map<string, Compiled>} Jest compiles a module again for each test file. */
const known = new Map();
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
    given.set(key, given.has(key) && given.get(key) !== code ? undefined : code);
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

/** @type {(script: import("./coverage.cjs").Script, text: string) => string | undefined} */
function codeOf({ id, url, path, length }, text) {
  if (given.has(`${length} ${path}`)) return given.get(`${length} ${path}`);
  const source = text.replace(/^\uFEFF/, "");
  // Node puts spaces in the place of types, and a comment at the end.
  const ends = ["", ...[url, path].map((name) => `\n\n//# sourceURL=${name}`)];
  const same = ends.flatMap((end) => [source + end, text + end]).find((code) => code.length === length);
  if (same !== undefined || !mayDebug) return same;
  ask("Debugger.enable");
  ask("Debugger.setSkipAllPauses", { skip: true });
  return ask("Debugger.getScriptSource", { scriptId: id }).scriptSource;
}

/**
 * @param {import("./coverage.cjs").Script} script
 * @returns {Compiled | undefined} Nothing if the code cannot be traced to the file.
 */
function compiledOf(script) {
  const text = readFileSync(script.path, "utf8");
  const [code, source] = [codeOf(script, text), text.replace(/^\uFEFF/, "")];
  const earlier = known.get(script.path);
  if (code === undefined || (earlier?.code === code && earlier.source === source)) return code ? earlier : undefined;
  const compiled = { code, source, lines: linesOf(source), shift: code.indexOf(source), places: [], origins: [] };
  if (compiled.shift < 0 && !readMap(compiled, script.path)) return;
  known.set(script.path, compiled);
  return compiled;
}

/** @param {string} text */
function linesOf(text) {
  const starts = [0];
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) starts.push(at + 1);
  return starts;
}

/**
 * Fills in the places and their origins. A built file's map leads to other files, and is of no use.
 * @param {Compiled} compiled
 * @param {string} path
 */
function readMap({ code, source, lines, places, origins }, path) {
  const at = code.lastIndexOf(MAP);
  const encoded = at < 0 ? undefined : /base64,(\S*)/.exec(code.slice(at))?.[1];
  const { sources, sourcesContent, mappings } = encoded ? parse(Buffer.from(encoded, "base64").toString()) : Object();
  const content = sourcesContent?.[0]?.replace(/^\uFEFF/, "") ?? source;
  if (sources?.length !== 1 || content !== source || typeof mappings !== "string") return false;
  if (!sourcesContent?.[0] && basename(sources[0]) !== basename(path)) return false;

  // The column in the code, the source's number, and the line and the column in it.
  const fields = [0, 0, 0, 0, 0];
  let [start, count, value, bits, alike] = [WRAPPER.exec(code)?.[0].length ?? 0, 0, 0, 0, 0];
  for (let index = 0; index <= mappings.length; index += 1) {
    const character = index < mappings.length ? mappings[index] : ",";
    if (character !== "," && character !== ";") {
      const digit = DIGITS[mappings.charCodeAt(index)];
      value |= (digit & 31) << bits;
      bits += 5;
      if (digit & 32) continue;
      fields[count++] += value & 1 ? -(value >>> 1) : value >>> 1;
      value = bits = 0;
      continue;
    }
    const place = start + fields[0];
    const origin = lines[fields[2]] + fields[3];
    // Where two maps were made into one, the punctuation after a function has the origin of its last token.
    const isInherited = origin === origins[origins.length - 1] && !WORD.test(code[place]);
    if (count >= 4 && fields[2] < lines.length && !isInherited) {
      if (place < (places.at(-1) ?? 0)) return false;
      places.push(place);
      origins.push(origin);
      if (code.charCodeAt(place) === source.charCodeAt(origin)) alike += 1;
    }
    count = 0;
    if (character === ";") [start, fields[0]] = [code.indexOf("\n", start) + 1 || code.length, 0];
  }
  // A plugin that moves code without saying so leaves a map that fits only by chance.
  return alike > places.length / 3;
}

module.exports = { allowDebugger, compiledOf, observeCompiling, wentThroughVm };
