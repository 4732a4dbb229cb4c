// This thread's own connection to V8.

const { Session } = require("node:inspector");
const { before, ledger } = require("./ledger.cjs");

/** @type {Session | undefined} */
let session;

/**
 * The inspector answers at once within one thread.
 * @param {string} method
 * @param {object} parameters
 * @returns {any}
 */
function ask(method, parameters = {}) {
  if (!session) {
    session = new Session();
    session.connect();
    // V8 keeps one set of counts, and whoever takes or resets it leaves nothing for the others.
    before(Session.prototype, "post", ([asked]) => {
      if (/^Profiler\..*PreciseCoverage$/.test(asked)) ledger.note(["lost", "another user of V8's coverage"]);
    });
  }
  /** @type {[Error | null, unknown]} */
  let reply = [new Error(`no answer to ${method}`), undefined];
  session.post(method, parameters, (error, result) => {
    reply = [error, result];
  });
  if (reply[0]) throw reply[0];
  return reply[1];
}

module.exports = { ask };
