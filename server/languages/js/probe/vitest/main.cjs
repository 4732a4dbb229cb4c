// Drives the project's Vitest, for as many orders as the daemon gives and a fresh start would answer alike.

require("../observe.cjs");
const { createRequire } = require("node:module");
const { dirname, join, resolve } = require("node:path");
const { pathToFileURL } = require("node:url");
const { Script } = require("node:vm");
const { channel } = require("../channel.cjs");
const { ledger } = require("../ledger.cjs");
const { expectEndings, noteRequired } = require("../modules.cjs");
const { fileOf } = require("../places.cjs");
const { failureOf } = require("../reports.cjs");
const { Freshness } = require("./freshness.cjs");
const { Reporter } = require("./reporter.cjs");
const { noteOwnModules, noteShared } = require("./shared.cjs");
const { expect, offerSpares, prepareSpares } = require("./spare.cjs");
const { discovering, noteDeclaredParts, observeTransforms, route, scopeOf } = require("./transforms.cjs");

const PRELOAD = `--require=${join(__dirname, "worker.cjs")}`;
const POOLS = ["forks", "threads", "vmForks", "vmThreads"];

const OF_ONE_RUN = ["wrote", "retimed", "watched"];

const freshness = new Freshness();
let isClosing = false;
const equipped = new WeakSet();
/** What was compiled as part of the settings, before the probe was put into Vite. */
const unseen = new Set();

/** @type {(project: any) => any[]} */
const environmentsOf = ({ vite }) => (vite.environments ? Object.values(vite.environments) : [vite]);

/** @type {(vitest: any) => any[]} */
const projectsOf = (vitest) => [...new Set([vitest.getRootProject(), ...vitest.projects])];

/** @returns {Promise<{ vitest: any, filters: string[] }>} */
async function start() {
  const manifest = createRequire(resolve("package.json")).resolve("vitest/package.json");
  const [major, minor] = require(manifest).version.split(".").map(Number);
  /** @type {(name: string) => string} */
  const urlOf = (name) => pathToFileURL(join(dirname(manifest), "dist", name)).href;
  const base = urlOf(major > 4 || (major === 4 && minor > 0) ? "index.js" : "runners.js");
  Object.assign(process.env, { TEST: "true", VITEST: "true", TCTX_VITEST: base });
  process.env.NODE_ENV ??= "test";

  const { createVitest, parseCLI } = await import(urlOf("node.js"));
  const { filter, options } = parseCLI(["vitest", "run", ...process.argv.slice(2)]);
  const { exclude, typecheck, reporter: _, ...given } = options;
  const reporter = new Reporter();
  const vitest = await createVitest("test", {
    ...given,
    ...(exclude && { cliExclude: [exclude].flat() }),
    ...(typecheck && { typecheck: { enabled: true, ...(typecheck === true ? {} : typecheck) } }),
    ...{ watch: false, update: false, ui: false, api: false, cache: false, passWithNoTests: given.passWithNoTests },
    coverage: { enabled: false },
    // A module from Vitest's cache on disk would hide what compiling it reads.
    ...(major > 4 ? { fsModuleCache: false } : { experimental: { ...given.experimental, fsModuleCache: false } }),
    reporters: [reporter],
  });
  projectsOf(vitest).forEach(equip);
  reporter.vitest = vitest;
  return { vitest, filters: filter };
}

/** @param {any} project */
function equip(project) {
  const { config, vite } = project;
  expectEndings(vite.config.resolve.extensions);
  Object.assign(config, { includeTaskLocation: true, bail: 0, shard: undefined });

  // Where the hooks cannot be put in, nothing else stops a snapshot from being written.
  const isWatchable = !config.runner && !config.browser?.enabled && POOLS.includes(config.pool);
  if (isWatchable) config.runner = join(__dirname, "runner.mjs");
  else for (const it of [config, project.vitest.config]) it.snapshotOptions.updateSnapshot = "none";
  if (config.execArgv) config.execArgv = [PRELOAD, ...config.execArgv];
  for (const pool of config.execArgv ? [] : POOLS) {
    const options = config.poolOptions?.[pool];
    config.poolOptions = {
      ...config.poolOptions,
      [pool]: { ...options, execArgv: [PRELOAD, ...(options?.execArgv ?? [])] },
    };
  }
  freshness.canLast &&= isWatchable && !config.globalSetup?.length && !config.typecheck?.enabled;

  ledger.quietly(() => {
    for (const path of vite.config.configFileDependencies) noteShared(path);
  });
  for (const environment of environmentsOf(project)) {
    if (equipped.has(environment)) continue;
    equipped.add(environment);
    for (const { transformResult } of environment.moduleGraph.idToModuleMap.values()) unseen.add(transformResult);
    observeTransforms(environment, (path) => (isClosing ? noteShared(path) : freshness.addModule(path)));
  }
}

/** @type {(vitest: any, filters: string[], keepsOrder: boolean) => Promise<void>} */
async function run(vitest, filters, keepsOrder) {
  vitest.clearSpecificationsCache();
  /** @type {any[]} */
  const found = await discovering(() => vitest.globTestSpecifications(filters));
  const patterns = [];
  const sources = [];
  for (const project of vitest.projects) {
    const { root, dir = root, include, exclude, includeSource = [], typecheck } = project.config;
    const globs = [...include, ...includeSource, ...(typecheck?.enabled ? typecheck.include : [])];
    patterns.push(...globs.map((glob) => `${resolve(root, dir)}\0${glob}`));
    if (includeSource.length)
      sources.push(...(await discovering(() => project.globFiles(includeSource, exclude, dir))));
  }
  /** @type {string[]} */
  const order = await channel.ask({ found: { files: found.map((it) => it.moduleId), patterns, sources } });
  const ranks = new Map(order.map((file, rank) => [file, rank]));
  const wanted = found.filter((it) => ranks.has(it.moduleId));
  /** @type {(a: any, b: any) => number} */
  const byRank = (a, b) => Number(ranks.get(a.moduleId)) - Number(ranks.get(b.moduleId));
  if (!keepsOrder) {
    vitest.config.sequence.sequencer = class {
      /** @param {any[]} specifications */
      sort = (specifications) => specifications.toSorted(byRank);
    };
  }
  channel.onStop = () => void vitest.cancelCurrentRun("keyboard-input");
  ledger.quietly(() => expect(wanted.toSorted(byRank)));
  if (wanted.length) await vitest.runTestSpecifications(wanted, false);
  channel.onStop = () => {};

  // The next run must not meet a worker that has run tests. Nor may it be sorted by this run's ranks.
  const closing = vitest.pool?.close?.();
  vitest.pool = undefined;
  closing?.catch(() => {});
  if (!freshness.canLast) await closing;
}

/** @param {any} vitest */
function noteMainProcess(vitest) {
  noteRequired(ledger.PROCESS);
  for (const environment of projectsOf(vitest).flatMap(environmentsOf)) noteDeclaredParts(environment);
  for (const { moduleGraph } of vitest.projects.flatMap(environmentsOf)) {
    for (const { id, transformResult } of moduleGraph.idToModuleMap.values()) {
      const { path } = fileOf(transformResult && !unseen.has(transformResult) ? id : "");
      if (path && !freshness.modules.has(path)) ledger.note(["lost", "Vitest's own cache of modules"], ledger.PROCESS);
    }
  }
  [vitest, ...projectsOf(vitest)].forEach(noteOwnModules);
}

/** @type {(vitest: any, file: string) => Promise<boolean>} */
async function compiles(vitest, file) {
  /** @type {any[]} */
  const around = vitest.projects.filter((/** @type {any} */ it) => file.startsWith(`${it.config.root}/`));
  try {
    for (const { vite } of around.length ? around : vitest.projects) {
      const server = vite.environments?.ssr;
      const { code } = await (server ? server.transformRequest(file) : vite.transformRequest(file, { ssr: true }));
      new Script(`'use strict';async()=>{${code.replace(/^#!.*/, "")}\n}`);
    }
    return true;
  } catch {
    return false;
  }
}

async function serve() {
  ledger.route = route;
  ledger.onNew = (fact) => freshness.add(fact);
  offerSpares(PRELOAD);
  const first = channel.ask({ ready: null });
  const { vitest, filters } = await start();
  for (let order = await first; ; order = await channel.ask({ ready: null })) {
    if (order.check) {
      channel.send({ checked: await Promise.all(order.check.map((/** @type {string} */ it) => compiles(vitest, it))) });
    } else {
      await run(vitest, filters, order.keepsOrder);
    }
    ledger.quietly(() => noteMainProcess(vitest));
    if (!freshness.canLast) {
      // Only a failure to tear down sets it from here on.
      process.exitCode = 0;
      isClosing = true;
      await vitest.close();
      ledger.quietly(() => noteRequired(ledger.PROCESS));
    }
    await channel.reportAll();
    if (!freshness.canLast) process.exit();
    const woken = channel.ask({ resting: null });
    ledger.quietly(prepareSpares);
    await woken;
    if (!refresh(vitest)) process.exit(await channel.ask({ unfit: null }));
  }
}

/** @type {(vitest: any) => boolean} */
function refresh(vitest) {
  /** @type {string[] | undefined} */
  let changed;
  ledger.quietly(() => {
    changed = freshness.changedScripts();
  });
  for (const path of changed ?? []) {
    vitest.invalidateFile(path);
    ledger.forget(scopeOf(path));
  }
  ledger.forgetEach(([kind, path]) => OF_ONE_RUN.includes(kind) || (kind === "failed" && !!changed?.includes(path)));
  return changed !== undefined;
}

serve().catch(async (error) => {
  const failure = failureOf([error]);
  channel.send({
    broken: { file: null, failure: { ...failure, message: `Vitest could not run: ${failure.message}` } },
  });
  await channel.report();
  process.exit(1);
});
