// Vitest's own test runner, with calls to the hooks in `worker.cjs`.

const hooks = Reflect.get(process, Symbol.for("tctx"));
const base = await import(hooks.base);

/** @type {any} */
const VitestRunner = base.TestRunner ?? base.VitestTestRunner;

export default class extends VitestRunner {
  /** @param {string[]} paths */
  async onBeforeCollect(paths) {
    hooks.begin(paths[0], this.config, Function);
    await super.onBeforeCollect?.(paths);
  }

  /** @param {any[]} files */
  async onBeforeRunFiles(files) {
    await hooks.choose(files[0]);
    await super.onBeforeRunFiles?.(files);
  }

  /** @param {any} task */
  async onBeforeRunTask(task) {
    await super.onBeforeRunTask?.(task);
    hooks.start(task);
  }

  /** @param {any} task */
  async onAfterRunTask(task) {
    await super.onAfterRunTask?.(task);
    hooks.leave(task);
  }

  /** @param {any[]} files */
  async onAfterRunFiles(files) {
    await super.onAfterRunFiles?.(files);
    await hooks.end();
  }
}
