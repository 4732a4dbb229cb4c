// Observes the ways in which code leaves the probe's sight: processes, threads, sockets and compiled addons.

const children = require("node:child_process");
const { existsSync } = require("node:fs");
const Module = require("node:module");
const net = require("node:net");
const os = require("node:os");
const { basename, resolve } = require("node:path");
const threads = require("node:worker_threads");
const { origin } = require("./callers.cjs");
const { isOwn } = require("./files.cjs");
const { before, ledger } = require("./ledger.cjs");
const { asInput, isInRoot, isInstalled, pathOf, root } = require("./places.cjs");

/** Addons that open no file but the source and the settings that they are given. */
const COMPILERS = /\/(@rollup|@rolldown|@next|@swc|@unrs|@oxc-[^/]+|@parcel|@tailwindcss|lightningcss[^/]*|fsevents)\//;
/** Those of them that follow imports by themselves. */
const BUNDLERS = /\/(@rolldown|@parcel|@tailwindcss)\//;

/**
 * @param {unknown[]} words The program and its arguments.
 * @param {unknown} folder
 */
function start(words, folder) {
  const { isRunner, site } = origin();
  const texts = words.map(String);
  const paths = texts.filter((text) => text.includes(root));
  const isHelper = !site && texts.some((text) => text.includes("/node_modules/")) && paths.every(isInstalled);
  const isAside = !isInRoot(pathOf(folder ?? ".") ?? root) && paths.length === 0;
  if (isHelper || (isRunner && (ledger.scope === ledger.PROCESS || ledger.isSettingUp))) return;
  const isGit = !isAside && basename(texts[0].split(" ")[0]) === "git";
  ledger.note([isGit ? "git" : "child", site?.[0] ?? "", site?.[1] ?? 1], ledger.scope);
  for (const word of texts.flatMap((text) => [text, ...text.split(/["' =]/)])) {
    const path = asInput(pathOf(resolve(pathOf(folder ?? ".") ?? root, word)));
    if (path && isInRoot(path) && !isOwn(path) && existsSync(path)) ledger.note(["program", path], ledger.scope);
  }
}

/** @type {(args: any[]) => void} */
function startSync([program, ...rest]) {
  const options = rest.find((it) => it && typeof it === "object" && !Array.isArray(it));
  start([program, ...(Array.isArray(rest[0]) ? rest[0] : [])], options?.cwd);
}

/** @type {(args: any[]) => void} */
function connect(args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  const isPort = typeof first !== "object" && Number.isInteger(Number(first));
  const to = typeof first === "object" ? first : isPort ? { port: first, host: second } : { path: first };
  const host = typeof to.host === "string" ? to.host : "localhost";
  const address = to.path ? asInput(pathOf(to.path)) : `${host}:${to.port}`;
  // tsx calls on the process that may have started it.
  if (address && origin().by !== "tsx") ledger.note(["service", address], ledger.scope);
}

/** @type {(args: any[], server: net.Server) => void} */
function listen(_, server) {
  server.prependOnceListener("listening", () => {
    const address = server.address();
    if (address) ledger.note(["listens", typeof address === "string" ? String(pathOf(address)) : `:${address.port}`]);
  });
}

function observeOutside() {
  before(children.ChildProcess.prototype, "spawn", ([{ args, file, cwd }]) => {
    start(args?.[1] === "-c" ? args.slice(2) : (args ?? [file]), cwd);
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"]) before(children, name, startSync);
  before(threads, "Worker", ([file]) => start([pathOf(file) ?? root], "."));
  // The hooks run in a thread of their own.
  before(Module, "register", ([hooks]) => {
    const { site } = origin();
    if (site && /^(\.|\/|file:|data:)/.test(String(hooks))) ledger.note(["child", ...site], ledger.scope);
  });
  if (process.execArgv.some((flag) => /^--(experimental-)?loader=\./.test(flag))) ledger.note(["child", "", 1]);
  before(net.Socket.prototype, "connect", connect);
  before(net.Server.prototype, "listen", listen);
  before(os, "homedir", () => origin().isRunner || ledger.note(["variable", "HOME"]));
  before(process, "dlopen", ([, file]) => {
    const own = asInput(pathOf(file));
    if (own) ledger.note(["read", own], ledger.PROCESS);
    // An addon is loaded once, and any later test file of this process may use it.
    const isInTest = ledger.scope !== ledger.PROCESS && !ledger.isSettingUp;
    if (isInTest && BUNDLERS.test(file)) ledger.note(["child", "", 1], ledger.scope);
    if (!COMPILERS.test(file)) ledger.note(["native", basename(file)], ledger.PROCESS);
  });
}

module.exports = { observeOutside };
