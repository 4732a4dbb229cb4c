// Whether all that this process has learned from the disk is still so.

const { existsSync, readdirSync, realpathSync, statSync } = require("node:fs");
const { basename, dirname } = require("node:path");
const { isScript } = require("../places.cjs");

/** A file that changed this shortly before it was read can change again and look the same. */
const TICK_MS = 20;
const UNKNOWN = "?";

/** @type {(path: string) => string} */
function contentOf(path) {
  const found = statSync(path, { throwIfNoEntry: false });
  return found?.isFile() ? [found.ino, found.size, found.mtimeMs, found.ctimeMs].join() : String(Boolean(found));
}

/** @type {(path: string) => string} */
function variantsOf(path) {
  const stem = basename(path).replace(/\.[^.]*$/, "");
  return String(readdirSync(dirname(path)).filter((name) => name.startsWith(stem) && !name.endsWith("~")));
}

/** @type {Record<string, (path: string) => string>} */
const STATES = {
  read: contentOf,
  fetched: contentOf,
  setting: contentOf,
  ran: contentOf,
  checked: contentOf,
  looked: (path) => (existsSync(path) ? `${statSync(path).isFile()} ${realpathSync.native(path)}` : ""),
  listed: (path) => String(readdirSync(path)),
  variants: variantsOf,
};
/** After one of these, nothing says when a fresh start would see something else. */
const BEYOND_CHECKING = ["tree", "child", "git", "native", "service", "lost"];

/** @type {(kind: string, path: string) => string} */
function stateOf(kind, path) {
  try {
    return STATES[kind](path);
  } catch (error) {
    return String(error);
  }
}

class Freshness {
  /** Whatever is noted from now on was read after this moment. */
  since = Date.now() - process.uptime() * 1000;
  canLast = true;
  /** @type {Map<string, [string, string, string]>} */
  facts = new Map();
  /** @type {Map<string, string>} */
  modules = new Map();

  /** @param {import("../ledger.cjs").Fact} fact */
  add([kind, path]) {
    this.canLast &&= !BEYOND_CHECKING.includes(kind);
    const key = `${kind}\0${path}`;
    if (kind in STATES && !this.facts.has(key)) this.facts.set(key, [kind, path, this.settledState(kind, path)]);
  }

  /** @param {string} path */
  addModule(path) {
    if (!this.modules.has(path)) this.modules.set(path, this.settledState("read", path));
  }

  /** @type {(kind: string, path: string) => string} */
  settledState(kind, path) {
    const state = stateOf(kind, path);
    const changedAt = STATES[kind] === contentOf ? Number(state.split(",")[3]) : 0;
    return changedAt > this.since - TICK_MS ? UNKNOWN : state;
  }

  /**
   * Plugins keep caches of their own for anything but a plain script, so only those can be compiled again in place.
   * @returns {string[] | undefined} The scripts that have changed, or nothing if the process must start afresh.
   */
  changedScripts() {
    this.since = Date.now();
    for (const [kind, path, state] of this.facts.values()) if (stateOf(kind, path) !== state) return undefined;
    const changed = [...this.modules].filter(([path, state]) => stateOf("read", path) !== state).map(([path]) => path);
    for (const path of changed) this.modules.delete(path);
    return changed.every((path) => isScript(path) || path.endsWith(".json")) ? changed : undefined;
  }
}

module.exports = { Freshness };
