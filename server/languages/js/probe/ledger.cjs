// What this process has observed and not yet reported, by scope.

/**
 * A kind, what it is about, and a detail. `Fact` in `runner/wire.rs` says what each kind means.
 * @typedef {[string, string, (string | number | boolean)?]} Fact
 */

/** A scope is this, a test file, or `module:` and a file, for the work of compiling that file. */
const PROCESS = "";

/** @type {Map<string, Map<string, Fact>>} */
const scopes = new Map();

const ledger = {
  PROCESS,
  /** The test file that is running here. Outside any, what happens counts for all of them. */
  scope: PROCESS,
  /** The runner is preparing that file, and has loaded nothing of the project yet. */
  isSettingUp: false,
  /** Set while the probe does its own work. */
  isMuted: false,

  /**
   * Lets a runner's adapter put a fact in another scope, or in none.
   * @type {(fact: Fact) => string | undefined}
   */
  route: () => ledger.scope,

  /** @type {(fact: Fact, scope: string) => void} */
  onNew: () => {},

  /**
   * @param {Fact} fact
   * @param {string | undefined} scope
   */
  note(fact, scope = ledger.route(fact)) {
    if (scope === undefined) return;
    const facts = scopes.get(scope) ?? new Map();
    const key = `${fact[0]}\0${fact[1]}`;
    if (facts.has(key)) return;
    scopes.set(scope, facts.set(key, fact));
    ledger.onNew(fact, scope);
  },

  /** @type {(kind: string, subject: string) => boolean} */
  has: (kind, subject) => scopes.get(ledger.scope)?.has(`${kind}\0${subject}`) ?? false,

  /**
   * Runs the probe's own code unobserved. A fault in it must neither fail a test nor hide an input.
   * @param {() => void} work
   */
  quietly(work) {
    if (ledger.isMuted) return;
    ledger.isMuted = true;
    try {
      work();
    } catch (error) {
      ledger.note(["lost", String(error)], ledger.scope);
    } finally {
      ledger.isMuted = false;
    }
  },

  /** @type {() => [string, Fact[]][]} */
  all: () => Array.from(scopes, ([scope, facts]) => [scope, [...facts.values()]]),

  /** @type {(scope: string) => boolean} */
  forget: (scope) => scopes.delete(scope),

  /** @param {(fact: Fact) => boolean} isOver */
  forgetEach(isOver) {
    for (const facts of scopes.values()) for (const [key, fact] of facts) if (isOver(fact)) facts.delete(key);
  },
};

/**
 * Calls `observe` before each call of a method. The method keeps its name, its properties and its text.
 * @param {any} owner
 * @param {string} name
 * @param {(args: any[], self: any) => void} observe
 */
function before(owner, name, observe) {
  if (typeof owner[name] !== "function") return;
  const value = new Proxy(owner[name], {
    apply(target, self, args) {
      ledger.quietly(() => observe(args, self));
      return Reflect.apply(target, self, args);
    },
    construct(target, args, newTarget) {
      ledger.quietly(() => observe(args, undefined));
      return Reflect.construct(target, args, newTarget);
    },
  });
  Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}

module.exports = { before, ledger };
