// Where a path is: in the workspace, among the installed packages, or elsewhere.

const { existsSync, readFileSync, realpathSync } = require("node:fs");
const { basename, join, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");

const realpath = realpathSync.native;
const cwd = process.cwd.bind(process);

/** The folder that the daemon made for this process and its workers. Empty in a process that a test started. */
const meeting = process.env.TCTX_PROBE ?? "";

/** @type {{ root: string, state: string }} */
const { root, state } = meeting ? JSON.parse(readFileSync(join(meeting, "places.json"), "utf8")) : {};

const SCRIPT = /\.([cm]?[jt]s|[jt]sx)$/;
const SETTINGS = /^(package\.json|[jt]sconfig.*\.json|\.(?!git$).+|.+\.(config|workspace|projects)\..+|browserslist)$/;
const PACKAGE = /^(.*\/node_modules\/(?:@[^/]+\/)?[^/]+)(\/.*)?$/;

/** @type {Map<string, string>} */
const links = new Map();

/**
 * The absolute path that an argument of `fs`, a module's id or its URL means.
 * @param {unknown} value
 * @returns {string | undefined}
 */
function pathOf(value) {
  try {
    if (typeof value === "string") return resolve(cwd(), value.startsWith("file://") ? fileURLToPath(value) : value);
    if (ArrayBuffer.isView(value)) return pathOf(Buffer.from(/** @type {Uint8Array} */ (value)).toString());
    return value && typeof value === "object" && "href" in value ? pathOf(value.href) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The path, or its real place if it leads through a link to a workspace package. Nothing for what is no input: an
 * installed package, which counts by its version, a device, or tctx's own state.
 * @param {string | undefined} path
 * @returns {string | undefined}
 */
function asInput(path) {
  if (!path || /^\/(proc|sys|dev)(\/|$)|\0/.test(path) || isWithin(path, state) || isWithin(path, meeting)) return;
  if (!isInstalled(path)) return path;
  const [, folder, rest = ""] = PACKAGE.exec(path) ?? [];
  if (!folder) return;
  let real = links.get(folder);
  if (real === undefined) {
    try {
      real = realpath(folder);
    } catch {
      real = folder;
    }
    links.set(folder, real);
  }
  return isInstalled(real) ? undefined : real + rest;
}

/**
 * A module's id may end in a query, and a file's name may hold a `?` too.
 * @param {string} id
 * @returns {{ path: string | undefined, query: string }}
 */
function fileOf(id) {
  const whole = /^(\/|file:)/.test(id) ? (pathOf(id) ?? "") : "";
  const [path, query = ""] = whole.includes("?") && !existsSync(whole) ? whole.split("?") : [whole];
  return { path: asInput(path), query: query || (id.split("?")[1] ?? "") };
}

/** @type {(path: string, folder: string) => boolean} */
const isWithin = (path, folder) => path === folder || path.startsWith(`${folder}/`);

/** @type {(path: string) => boolean} */
const isInstalled = (path) => /\/(node_modules|\.yarn)(\/|$)|\/\.pnp\.[^/]+$/.test(path.replace(root, ""));

/** @type {(path: string) => boolean} */
const isInRoot = (path) => isWithin(path, root);

/** @type {(path: string) => boolean} */
const isScript = (path) => SCRIPT.test(path);

/** @type {(path: string) => boolean} */
const isSetting = (path) => SETTINGS.test(basename(path));

module.exports = { asInput, fileOf, isInRoot, isInstalled, isScript, isSetting, meeting, pathOf, root };
