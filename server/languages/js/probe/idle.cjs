// Finds the stretches of a source from which no code ran.

const { compiledOf } = require("./compiled.cjs");

/**
 * @typedef {import("./coverage.cjs").Range} Range
 * @typedef {import("./compiled.cjs").Compiled} Compiled
 */

/** More than there can be functions in a script, so that an offset and a function's number make one number. */
const SCALE = 2 ** 22;
/** Compilers give these names to functions of their own. */
const MADE_UP = /^(get|set|value|default)$/;

/** Says of each place in one script's source which function its code is in. The top level has the number 0. */
class Owners {
  /**
   * @param {Compiled} compiled
   * @param {Range[]} functions In the order of the code, an outer one first.
   */
  constructor(compiled, functions) {
    this.compiled = compiled;
    this.isAscii = Buffer.byteLength(compiled.source) === compiled.source.length;
    this.numbers = new Map(functions.map((range, index) => [range, index + 1]));
    /** @type {number[]} */
    this.parents = [0];
    const { places, origins } = compiled.shift < 0 ? compiled : edgesOf(compiled, functions);
    const marks = new Float64Array(places.length);
    let [next, owner] = [0, 0];
    /** @param {number} place */
    const leave = (place) => {
      while (owner && functions[owner - 1].end <= place) owner = this.parents[owner];
    };
    /** @param {number} place */
    const advance = (place) => {
      for (; next < functions.length && functions[next].start <= place; owner = ++next) {
        leave(functions[next].start);
        this.parents.push(owner);
      }
      leave(place);
    };
    places.forEach((place, index) => {
      advance(place);
      marks[index] = origins[index] * SCALE + owner;
    });
    advance(Number.POSITIVE_INFINITY);

    /** @type {{ first: number, last: number, owner: number }[]} In the order of the source. */
    this.stretches = [];
    for (const mark of marks.sort()) {
      const [origin, open] = [Math.floor(mark / SCALE), this.stretches.at(-1)];
      if (open?.owner === mark % SCALE) open.last = origin;
      else this.stretches.push({ first: origin, last: origin, owner: mark % SCALE });
    }
  }

  /**
   * `Idle` in `model/event.rs` says what the three places of a stretch mean.
   * @param {Set<Range>} ran
   * @returns {number[][][]} Each place as a line and a column in bytes.
   */
  idleBut(ran) {
    const isLive = new Uint8Array(this.parents.length);
    isLive[0] = 1;
    for (const range of ran) {
      for (let it = this.numbers.get(range) ?? 0; !isLive[it]; it = this.parents[it]) isLive[it] = 1;
    }
    /** @type {number[]} For a function that did not run, the outermost of that kind around it. */
    const outermost = [];
    for (const [it, parent] of this.parents.entries()) outermost.push(isLive[it] ? 0 : outermost[parent] || it);

    /** @type {number[][]} */
    const idle = [];
    let [previous, closed] = [0, 0];
    for (const { first, last, owner } of this.stretches) {
      if (!outermost[owner]) while (closed < idle.length) idle[closed++][2] = first;
      else if (outermost[owner] === previous) idle[idle.length - 1][1] = last;
      else idle.push([first, last, this.compiled.source.length]);
      previous = outermost[owner];
    }
    return idle.map((offsets) => offsets.map((offset) => this.placeOf(offset)));
  }

  /** @param {number} offset */
  placeOf(offset) {
    const { source, lines } = this.compiled;
    const line = lastUpTo(lines, offset);
    return [line, this.isAscii ? offset - lines[line] : Buffer.byteLength(source.slice(lines[line], offset))];
  }
}

/**
 * Stands in for the map of code that was not compiled: the places on both sides of each function's ends.
 * @type {(compiled: Compiled, functions: Range[]) => { places: number[], origins: number[] }}
 */
function edgesOf({ shift, source }, functions) {
  const edges = functions.flatMap(({ start, end }) => [start - 1, start, end - 1, end]);
  const places = edges.filter((it) => it >= shift && it <= shift + source.length).sort((a, b) => a - b);
  return { places, origins: places.map((place) => place - shift) };
}

/** @type {(sorted: number[], limit: number) => number} */
function lastUpTo(sorted, limit) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/**
 * Whether the map leads from a function's name to a line without it, as it does once lines have moved unannounced.
 * @type {(compiled: Compiled, range: Range) => boolean}
 */
function isMisplaced({ code, source, lines, places, origins }, { start, name }) {
  const from = Math.max(start - name.length - 3, 0);
  const at = from + code.slice(from, start + name.length + 16).indexOf(name);
  const index = lastUpTo(places, at);
  if (!name || MADE_UP.test(name) || at < from || places[index] < Math.min(at, start) || index < 0) return false;
  const line = lastUpTo(lines, origins[index]);
  return !source.slice(lines[line], lines[line + 1]).includes(name) && source.includes(name);
}

/**
 * @param {import("./coverage.cjs").Script} script
 * @returns {Owners | undefined} Nothing if there is any doubt about where its functions come from.
 */
function ownersOf(script) {
  try {
    const compiled = compiledOf(script);
    const functions = [...script.functions.values()].sort((a, b) => a.start - b.start || b.end - a.end);
    if (!compiled || functions.some((range) => isMisplaced(compiled, range))) return;
    return new Owners(compiled, functions);
  } catch {
    // The file has gone, or its map is damaged.
    return undefined;
  }
}

module.exports = { ownersOf };
