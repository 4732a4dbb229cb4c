// Observes `fs`.

const fs = require("node:fs");
const { dirname, resolve } = require("node:path");
const { isRunnerPackage, origin } = require("./callers.cjs");
const { before, ledger } = require("./ledger.cjs");
const { asInput, isInRoot, isScript, isSetting, pathOf, root } = require("./places.cjs");

const { existsSync, readFileSync, statSync } = fs;

const TYPE_CHECKERS = /^(typescript|ts-jest|ts-node)$/;
/** What these do for a plugin, they would do alike for the runner. */
const RESOLVERS = /^(vite|tsconfck)$/;
/** Tools look at these to learn of their installation, which counts by itself. */
const OF_INSTALLATION = /\/(package-lock\.json|yarn\.lock|pnpm-lock\.yaml|bun\.lockb?|bin\/ldd)$/;

/** What this process has made, and the beginnings of the names of its temporary folders. */
const made = new Set();
const temporary = new Set();
/** Files that were there before, and that it has replaced. */
const replaced = new Set();

/** @type {(path: string) => boolean} */
function isOwn(path) {
  for (let above = path; above.length > 1; above = dirname(above)) {
    if (made.has(above) || temporary.has(above.slice(0, -6))) return true;
  }
  return replaced.has(path);
}

/** The next test file must take as its inputs what this one left behind. */
function forgetWrites() {
  for (const paths of [made, temporary, replaced]) paths.clear();
}

/**
 * @param {"read" | "looked" | "measured" | "listed" | "tree"} kind
 * @param {unknown} argument
 */
function touch(kind, argument) {
  const path = asInput(pathOf(argument));
  if (!path || isOwn(path) || ledger.has(kind, path)) return;
  const { isLoader, by, site, ...from } = origin();
  const isRunner = from.isRunner || (!site && (TYPE_CHECKERS.test(by) || RESOLVERS.test(by)));
  if (!site && OF_INSTALLATION.test(path)) return;
  if (kind === "read" && /\/\.env[^/]*$/.test(path)) noteExpansions(path);
  // A runner keeps its caches outside the root.
  if (!isRunner && (isInRoot(path) || !by || !isRunnerPackage(by))) {
    // A size or a time can stand for the content.
    const isContent = kind === "measured" && isInRoot(path) && statSync(path, { throwIfNoEntry: false })?.isFile();
    return ledger.note([kind === "measured" ? (isContent ? "read" : "looked") : kind, path]);
  }
  if (by === "chokidar" || path.includes("/node:")) return;
  const isRead = kind === "read";
  if (isRead && isLoader && ledger.scope === ledger.PROCESS && isScript(path)) return ledger.note(["ran", path]);
  if (isSetting(path) && !(isRead && isScript(path))) {
    const isAbove = isRead && root.startsWith(dirname(path)) && existsSync(path);
    if (isInRoot(path) || isAbove) ledger.note([isRead ? "setting" : "looked", path]);
  } else if (!isInRoot(path)) {
    return;
  } else if (TYPE_CHECKERS.test(by)) {
    if (isRead) ledger.note(["checked", path]);
  } else if (isRead) {
    ledger.note(["fetched", path, by]);
  } else if (ledger.scope !== ledger.PROCESS) {
    ledger.note([kind === "measured" ? "looked" : kind, path]);
  }
}

/**
 * Vite fills in `${NAME}` from its own copy of the variables.
 * @param {string} path
 */
function noteExpansions(path) {
  const text = statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8") : "";
  for (const [, name] of text.matchAll(/\$\{?(\w+)/g)) ledger.note(["variable", name]);
}

/**
 * @param {unknown} argument
 * @param {boolean} keepsContent
 */
function write(argument, keepsContent = false) {
  let path = asInput(pathOf(argument));
  if (!path || isOwn(path) || (!isInRoot(path) && origin().isRunner)) return;
  const existed = existsSync(path);
  if (isInRoot(dirname(path))) ledger.note(["looked", dirname(path)], ledger.scope);
  while (!existed && !existsSync(dirname(path))) path = dirname(path);
  if (!existed) made.add(path);
  else if (!keepsContent) replaced.add(path);
  ledger.note(["wrote", path, existed], ledger.scope);
}

/** @type {(args: any[]) => void} */
function open([path, flags]) {
  const { O_RDWR, O_TRUNC, O_WRONLY } = fs.constants;
  const text = typeof flags === "string" ? flags : "r";
  const isNumber = typeof flags === "number";
  const truncates = isNumber ? Boolean(flags & O_TRUNC) : text.includes("w");
  if (!truncates && (isNumber ? !(flags & O_WRONLY) : /[r+]/.test(text))) touch("read", path);
  if (isNumber ? flags & (O_RDWR | O_WRONLY) : /[wa+]/.test(text)) write(path, !truncates);
}

/** @type {(args: any[]) => void} */
function copy([from, to]) {
  const path = pathOf(from);
  touch(path && statSync(path, { throwIfNoEntry: false })?.isDirectory() ? "tree" : "read", from);
  write(to, true);
}

/** @type {Record<string, (args: any[]) => void>} */
const OBSERVERS = {
  "readFile createReadStream openAsBlob": ([path]) => touch("read", path),
  "exists access realpath readlink": ([path]) => touch("looked", path),
  "stat lstat": ([path]) => touch("measured", path),
  "readdir opendir": ([path, options]) => touch(options?.recursive ? "tree" : "listed", path),
  glob: ([, options]) => touch("tree", options?.cwd ?? "."),
  open,
  "copyFile cp link rename": copy,
  writeFile: ([path, , options]) => open([path, options?.flag ?? "w"]),
  createWriteStream: ([path, options]) => open([path, options?.flags ?? "w"]),
  "appendFile truncate chmod rm rmdir unlink": ([path]) => write(path, true),
  mkdir: ([argument]) => {
    const path = asInput(pathOf(argument));
    // Had it been there, so might other files.
    if (path && isInRoot(path) && !isOwn(path)) ledger.note(["looked", path], ledger.scope);
    if (path && !existsSync(path)) write(path);
  },
  symlink: ([target, path]) => copy([resolve(dirname(pathOf(path) ?? ""), String(target)), path]),
  mkdtemp: ([prefix]) => {
    const start = pathOf(`${prefix}-`)?.slice(0, -1);
    if (start) temporary.add(start);
  },
  "utimes lutimes": ([argument]) => {
    const path = asInput(pathOf(argument));
    if (path) ledger.note(["retimed", path], ledger.scope);
  },
};

function observeFiles() {
  before(fs.realpath, "native", ([path]) => touch("looked", path));
  before(fs.realpathSync, "native", ([path]) => touch("looked", path));
  before(process, "loadEnvFile", ([path]) => touch("read", path ?? ".env"));
  for (const [names, observe] of Object.entries(OBSERVERS)) {
    for (const name of names.split(" ")) {
      before(fs, name, observe);
      before(fs, `${name}Sync`, observe);
      before(fs.promises, name, observe);
    }
  }
}

module.exports = { forgetWrites, isOwn, observeFiles };
