// The connection to the daemon: one JSON document a line. `runner/wire.rs` defines the messages.

const { Socket } = require("node:net");
const { join } = require("node:path");
const { ledger } = require("./ledger.cjs");
const { meeting } = require("./places.cjs");

// A test may replace any of these.
const { connect, write } = Socket.prototype;
const { parse, stringify } = JSON;

/** @type {Socket | undefined} */
let socket;
/** @type {((reply: any) => void)[]} */
const waiting = [];

const channel = {
  /** Called when the daemon wants the run to end early. */
  onStop: () => {},

  /** @param {object} message */
  send(message) {
    socket ??= open();
    write.call(socket, encode(message));
  },

  /**
   * @param {object} message
   * @returns {Promise<any>}
   */
  ask(message) {
    channel.send(message);
    socket?.ref();
    return new Promise((resolve) => waiting.push(resolve));
  },

  /** Sends all that the ledger holds, and returns once the daemon has it. */
  report: () => channel.ask({ observed: ledger.all() }),

  /** The same from the main process, with its word that nothing is missing for the files that have ended. */
  reportAll() {
    ledger.note(["watched", ""], ledger.PROCESS);
    return channel.report();
  },
};

/**
 * Half of a surrogate pair, which a title can hold, is no text to the daemon.
 * @param {object} message
 */
function encode(message) {
  return `${stringify(message).replace(/\\\\|\\ud[89a-f]../g, (found) => (found.length > 2 ? "\ufffd" : found))}\n`;
}

/**
 * @param {import("node:stream").Readable} stream
 * @param {(message: any) => void} receive
 */
function readMessages(stream, receive) {
  let rest = "";
  stream.setEncoding("utf8").on("data", (text) => {
    const lines = text.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) receive(parse(line));
  });
}

function open() {
  const opened = new Socket();
  Reflect.apply(connect, opened, [join(meeting, "socket")]);
  opened.on("error", () => {}).unref();
  readMessages(opened, (reply) => {
    if (reply === "stop") return channel.onStop();
    if (waiting.length === 1) opened.unref();
    waiting.shift()?.(reply);
  });
  return opened;
}

module.exports = { channel, encode, readMessages };
