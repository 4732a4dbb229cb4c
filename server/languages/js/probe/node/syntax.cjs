// The build gate of `node --test`.

const { spawnSync } = require("node:child_process");

/**
 * `--check` knows nothing of loaders, so it refuses what only they can compile. Such a file then counts as its bytes.
 * @param {string} file
 * @param {string[]} flags
 */
function compiles(file, flags) {
  const kept = flags.filter(
    (flag) => /^--(experimental|harmony|no-experimental)/.test(flag) && !flag.includes("loader"),
  );
  return spawnSync(process.execPath, [...kept, "--check", file], { stdio: "ignore" }).status === 0;
}

module.exports = { compiles };
