import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [shop, large, held] = process.argv.slice(2);

async function connect(roots) {
  const client = new Client({ name: "test", version: "1" }, { capabilities: roots ? { roots: {} } : {} });
  if (roots) {
    client.setRequestHandler(ListRootsRequestSchema, () => ({
      roots: roots.map((root) => ({ uri: pathToFileURL(root).href })),
    }));
  }
  await client.connect(new StdioClientTransport({ command: "tctx", args: ["mcp"], env: process.env }));
  const call = async (isError, name, input = {}, options = {}) => {
    const result = await client.callTool({ name, arguments: input }, undefined, { timeout: 90_000, ...options });
    const { text } = result.content[0];
    assert.equal(result.isError ?? false, isError, text);
    assert.ok(Buffer.byteLength(text) < 8000, text);
    return text;
  };
  return { client, ask: call.bind(null, false), refused: call.bind(null, true) };
}

const trust = (root) => execFileSync("tctx", ["--root", root, "register"]);
const edit = (path, from, to) => writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
const isIn = (text, root) => assert.equal(text.split("\n")[0].trim(), `In ${root}`);

const { client, ask, refused } = await connect();
const { tools } = await client.listTools();
assert.deepEqual(
  tools.map((tool) => tool.name.replace("test_", "")),
  ["run", "affected", "graph", "explain", "status", "sync", "invalidate", "workspaces"],
);
for (const tool of tools) {
  assert.match(tool.description, /^Use this/);
  assert.equal(tool.inputSchema.type, "object");
}

// Finding the root.
assert.match(await refused("test_status"), /Pass `root`, or an absolute path/);
const price = `${shop}/src/shop/price.py`;
const unc = `\\\\wsl.localhost\\Ubuntu${price.replaceAll("/", "\\")}`;
for (const file of [price, pathToFileURL(price).href, `vscode-remote://wsl%2Bubuntu${price}`, unc]) {
  isIn(await ask("test_status", { root: large }), large);
  assert.match(await ask("test_graph", { file }), /src\/shop\/cart\.py/);
  isIn(await ask("test_status"), shop);
}
assert.match(await ask("test_affected", { files: ["src/shop/price.py"] }), /test_price\.py[\s\S]*test_cart\.py/);
assert.ok((await ask("test_workspaces")).includes(`${large} (not trusted`));

// Bad input.
assert.match(await refused("test_run", { target: "tests" }), /no argument `target`[\s\S]*targets/);
assert.match(await refused("test_run", { targets: "tests" }), /must be a list of strings/);
assert.match(await refused("test_run", { budget: "soon" }), /such as 30s/);
assert.match(await refused("test_graph", { file: "src/shop/prize.py" }), /src\/shop\/price\.py/);
await assert.rejects(client.callTool({ name: "test_nothing" }), /no tool/);

// Trust, a run with progress, and a failure.
assert.ok((await refused("test_run")).includes(`tctx --root ${shop} register`));
assert.match(await ask("test_run", { dry_run: true }), /would run/);
assert.match(await ask("test_status"), /trusted no/);
trust(shop);
const progress = [];
assert.match(await ask("test_run", {}, { onprogress: (step) => progress.push(step.progress) }), /7 passed · 7 ran/);
assert.ok(progress.length > 0 && progress.every((step, at) => at === 0 || step > progress[at - 1]), `${progress}`);
edit(price, "net * 2", "net * 3");
assert.match(await ask("test_run"), /5 passed, 2 failed · 4 ran, 3 cached/);
assert.match(await ask("test_explain"), /suspected: total in src\/shop\/price\.py:1/);
assert.match(await ask("test_sync"), /Synced/);
assert.match(await ask("test_invalidate", { files: ["src/shop/label.py"] }), /Forgot 2 results/);

// A large suite is narrowed, and says so.
trust(large);
assert.match(await ask("test_run", { root: large }), /Left 7\d tests in 69 files unverified[\s\S]*Partial .* 0 ran/);
edit(`${large}/tests/test_n7.py`, "pass", "assert False");
assert.match(await ask("test_run"), /in 68 files unverified[\s\S]*0 passed, 1 failed/);
execFileSync("git", [
  "-C",
  large,
  "-c",
  "user.name=test",
  "-c",
  "user.email=test@example.com",
  "commit",
  "-qam",
  "Break",
]);
assert.match(await ask("test_run"), /0 passed, 1 failed/);
execFileSync("git", ["-C", large, "reset", "--quiet", "--hard", "HEAD~"]);
assert.match(await ask("test_run"), /1 passed · 1 ran/);
assert.match(await ask("test_run", { all: true }), /Passed .* 72 passed · 71 ran/);
assert.doesNotMatch(await ask("test_run"), /unverified/);

// The client's own roots.
const roots = [shop, large];
const second = await connect(roots);
assert.ok((await second.refused("test_status")).includes(large));
isIn(await second.ask("test_graph", { file: "tests/test_n7.py" }), large);
isIn(await second.ask("test_status"), large);
roots.pop();
isIn(await second.ask("test_status"), shop);
await second.client.close();

// The harness signals once a test is held, and then waits for that test's process to end.
trust(held);
const abort = new AbortController();
once(process, "SIGUSR2").then(() => abort.abort());
await assert.rejects(ask("test_run", { root: held }, { signal: abort.signal }), /abort/i);
assert.match(await ask("test_run", { targets: ["tests/test_price.py"] }), /2 passed/);
await client.close();
console.log("every step held");
