// One session in VS Code, from Restricted Mode to two folders. vscode.rs has installed the extension and run the
// shop's tests. E2E_SCREENSHOTS names a folder for a picture of each step.

const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { Window, until } = require("./window.cjs");

const given = JSON.parse(process.argv[2]);
const inShop = (file) => path.join(given.shop, file);
const inScratch = (file) => path.join(given.scratch, file);
const [price, priceTests] = [inShop("src/shop/price.py"), inShop("tests/test_price.py")];
const PASSING = { 4: "passed", 8: "passed" };
const STALE = { 4: "skipped", 8: "skipped" };

function write(file, text, mode) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text, { mode });
}

function replace(file, old, text) {
  assert.ok(fs.readFileSync(file, "utf8").includes(old));
  write(file, fs.readFileSync(file, "utf8").replace(old, text));
}

function tctx(root, ...words) {
  return JSON.parse(spawnSync(given.tctx, ["--root", root, "--json", ...words], { encoding: "utf8" }).stdout);
}

/** The names of the shop's tests that pytest has executed since the last call. */
function executed() {
  const journal = inScratch("side/journal");
  const lines = fs.existsSync(journal) ? fs.readFileSync(journal, "utf8").split("\n") : [];
  fs.rmSync(journal, { force: true });
  const tests = lines.filter((line) => line.startsWith("test "));
  return tests.map((line) => line.split("::").at(-1)).sort();
}

const steps = {
  async "Restricted Mode starts nothing"(window) {
    await window.page.getByRole("button", { name: "No, I don't trust" }).click();
    await until(() => window.api((vscode) => vscode.workspace.isTrusted), false);
    await until(() => window.status(), /Nothing runs in Restricted Mode/);
    await assert.rejects(window.tool("tctxNativeRun", {}), /Restricted Mode/);
  },

  async "a missing binary gets advice, and the workspace cannot choose another"(window) {
    await window.command("workbench.trust.manage");
    await window.page
      .locator(".workspace-trust-editor")
      .getByRole("button", { name: /^Trust/ })
      .first()
      .click();
    await window.toast(/tctx was not found.*scripts\/install\.sh/).waitFor();
    await until(() => window.status(), /not found/);
    await assert.rejects(window.tool("tctxNativeStatus", {}), /was not found.*scripts\/install\.sh/);
    assert.ok(!fs.existsSync(inScratch("side/sprung")));
  },

  async "cached results are shown on opening"(window) {
    fs.symlinkSync(given.tctx, inScratch("bin/tctx"));
    await window.toast("was not found").getByRole("button", { name: "Try Again" }).click();
    await window.command("workbench.action.closeAllEditors");
    await window.command("workbench.view.testing.focus");
    await window.show(priceTests);
    await until(() => window.status(), /7 passed/);
    await until(() => window.gutter(), PASSING);
    assert.deepEqual(executed(), []);
  },

  async "a root that tctx does not trust is only read, and no tool trusts it"(window) {
    await window
      .toast(/Trust it to run/)
      .getByRole("button", { name: "Not now" })
      .click();
    await until(() => window.status(), /1 to run, 7 passed\. tctx has only read café two/);
    await assert.rejects(window.tool("tctxNativeRun", { root: given.second }), /is not trusted/);
    assert.equal(tctx(given.second, "status").trusted, false);
  },

  async "an unsaved edit makes a pass stale, and saving it shows the failure"(window) {
    await window.edit(price, "net * 2", "net * 3");
    await until(() => window.status(), /5 to run, 3 passed/);
    await window.show(priceTests);
    await until(() => window.gutter(), STALE);
    await until(() => window.notes(), Array(2).fill('"○ stale: src/shop/price.py changed"'));
    assert.match(await window.tool("tctxNativeStatus", { root: given.shop }), /Not saved: .*price\.py/);
    await shoot(window, "stale");

    await window.save();
    await until(() => window.gutter(), { 4: "failed", 8: "passed" });
    await until(async () => (await window.inlineFailures())[5], /assert 6 == 4/);
    await until(() => window.status(), /2 failed, 1 to run, 5 passed/);
    await until(() => window.notes(), []);
  },

  async "the second server's findings stand beside the failure"(window) {
    await window.edit(priceTests, "total(0) == 0", "total(0) == 0\n\n\nimport os");
    await window.save();
    await until(() => window.diagnostics(priceTests), ["Ruff:12", "ruff:12", "tctx:5"]);
    await window.edit(priceTests, "\n\n\nimport os", "");
    await window.save();
    await until(() => window.diagnostics(priceTests), ["tctx:5"]);
  },

  async "a run of another test keeps the failure, whose output can be read"(window) {
    tctx(given.shop, "sync", "--settle");
    executed();
    tctx(given.shop, "run", "--no-cache", "tests/test_motto.py");
    assert.deepEqual(executed(), ["test_motto"]);
    await window.command("testing.showMostRecentOutput");
    await until(() => window.texts(".test-output-peek-tree .monaco-list-row"), /test_motto/);
    await until(() => window.texts(".xterm-rows"), /where 6 = total\(2\)/);
    await until(async () => Object.keys(await window.inlineFailures()), ["5"]);
    await shoot(window, "output");
    await window.command("workbench.action.closePanel");
  },

  async "the fix turns it back"(window) {
    await window.edit(price, "net * 3", "net + net");
    await window.save();
    await window.show(priceTests);
    await until(() => window.gutter(), PASSING);
    await until(() => window.inlineFailures(), {});
    await until(() => window.diagnostics(priceTests), []);
    await until(() => window.status(), /: 1 to run, 7 passed/);
  },

  async "a data file is an input too"(window) {
    await window.edit(inShop("data/motto.txt"), "fresh", "old");
    await until(() => window.status(), /: 2 to run, 6 passed/);
    await window.edit(inShop("data/motto.txt"), "old", "fresh");
    await until(() => window.status(), /: 1 to run, 7 passed/);
    await window.save();
  },

  async "only functions have lenses, unless the settings say otherwise"(window) {
    const lenses = (file) =>
      window.api(async (vscode, file) => {
        const found = await vscode.commands.executeCommand("vscode.executeCodeLensProvider", vscode.Uri.file(file));
        return found.map((lens) => lens.command.title[0]);
      }, file);
    await window.show(priceTests);
    assert.deepEqual(await lenses(priceTests), []);
    await window.set("tctx.testLenses", true);
    await until(() => lenses(priceTests), ["✓", "✓", "✓"]);
    await window.set("tctx.testLenses", null);
  },

  async "with no background runs, a run in the terminal appears"(window) {
    write(inShop("tctx.toml"), "[background]\nenabled = maybe\n");
    await until(() => window.status(), /tctx\.toml/);
    await until(() => window.gutter(), {});
    write(inShop("tctx.toml"), "[background]\nenabled = false\n");
    tctx(given.shop, "run");
    await until(() => window.gutter(), PASSING);

    replace(price, "net + net", "net + 1");
    await until(() => window.gutter(), STALE);
    assert.equal(tctx(given.shop, "run").summary.failed, 4);
    await until(() => window.gutter(), { 4: "failed", 8: "failed" });
  },

  async "the gutter runs one test, and a lens those of a function"(window) {
    replace(price, "net + 1", "2 * net");
    await until(() => window.gutter(), STALE);
    await until(() => window.inlineFailures(), {});
    executed();
    await window.page.locator(".editor-instance .testing-run-glyph").first().click();
    await until(async () => Object.values(await window.gutter()).sort(), ["passed", "skipped"]);
    assert.equal(executed().length, 1);

    await window.show(price);
    await window.page.locator(".codelens-decoration a", { hasText: /○.3.of.4.tests/ }).click();
    await until(() => window.status(), /: 1 to run, 7 passed/);
    assert.equal(executed().length, 3);
    await window.command("workbench.action.closePanel");
    await window.show(priceTests);
  },

  async "a continuous run follows the saves until it is turned off"(window) {
    await window.press("project", "Turn on Continuous Run");
    replace(price, "2 * net", "4 * net");
    await until(() => window.gutter(), { 4: "failed", 8: "passed" });
    replace(price, "4 * net", "net - -net");
    await until(() => window.gutter(), PASSING);
    await until(() => window.status(), /: 1 to run, 7 passed/);
    await window.press("project", "Turn off Continuous Run");

    executed();
    replace(price, "net - -net", "net << 1");
    await until(() => window.gutter(), STALE);
    tctx(given.shop, "sync", "--settle");
    assert.deepEqual(executed(), []);
  },

  async "the palette runs the tests of both folders"(window) {
    await window.page.keyboard.press("F1");
    await window.page.locator(".quick-input-box input").fill(">tctx: Run All Tests");
    await window.page.locator(".quick-input-list .monaco-list-row", { hasText: "tctx: Run All Tests" }).first().click();
    await until(() => window.status(), /: 1 failed, 7 passed/);
    assert.deepEqual(executed(), ["test_checkout[0]", "test_checkout[2]", "test_total", "test_zero"]);
    await window.show(path.join(given.second, "test_tea.py"));
    await until(() => window.gutter(), { 1: "failed" });
    await until(async () => (await window.inlineFailures())[2], /'thé' == 'tea'/);

    await window.command("tctx.explainFailures");
    const reports = (vscode) => vscode.workspace.textDocuments.find((it) => /Reports/.test(it.uri.path))?.getText();
    await until(() => window.api(reports), /test_tea\.py::test_tea/);
  },

  async "the seven tools answer"(window) {
    const run = await window.tool("tctxNativeRun", { targets: [path.join(given.second, "test_tea.py")] });
    assert.match(run, /café two[\s\S]*test_tea[\s\S]*1 failed/);
    // Only one of the folders has this file.
    const affected = await window.tool("tctxNativeAffected", { files: ["src/shop/price.py"] });
    assert.match(affected, /project[\s\S]*tests\/test_cart\.py/);
    assert.doesNotMatch(affected, /test_motto/);
    assert.match(await window.tool("tctxNativeGraph", { file: `file://${price}` }), /src\/shop\/cart\.py/);
    assert.match(await window.tool("tctxNativeStatus", {}), /7 passed/);
    assert.match(await window.tool("tctxNativeSync", { settle: true }), /\d+ files/);
    assert.match(await window.tool("tctxNativeWorkspaces", {}), /café two/);
    await window.tool("tctxNativeInvalidate", { files: ["tests/test_label.py"] });
    await until(() => window.status(), /: 1 failed, 2 to run, 5 passed/);
    assert.match(await window.tool("tctxNativeRun", { all: true }), /7 passed/);
    assert.deepEqual(executed(), ["test_label", "test_long_label"]);
    await until(() => window.status(), /: 1 failed, 7 passed/);
  },

  async "the tools have the MCP tools' inputs, and check them"(window) {
    const own = (await window.api((vscode) => vscode.lm.tools)).filter(({ name }) => name.startsWith("tctx"));
    assert.equal(own.length, 7);
    for (const { name, inputSchema } of own) {
      const served = require(given.tools).find((it) => it.name === name.replace("tctxNative", "test_").toLowerCase());
      const { root: _, ...properties } = inputSchema.properties;
      assert.deepEqual(
        [properties, inputSchema.required],
        [served.inputSchema.properties, served.inputSchema.required],
      );
      await assert.rejects(window.tool(name, { colour: "red" }), new RegExp(`${name} has no argument .colour.`));
    }
    await assert.rejects(window.tool("tctxNativeInvalidate", { files: "a.py" }), /`files` must be a list of strings/);
    await assert.rejects(window.tool("tctxNativeInvalidate", ["a.py"]), /must be an object/);
    await assert.rejects(window.tool("tctxNativeRun", { repeat: 0 }), /`repeat` must be a whole number/);
    await assert.rejects(window.tool("tctxNativeRun", { targets: ["tests/none.py"] }), /none\.py/);
    await assert.rejects(window.tool("tctxNativeGraph", {}), /file/);
    assert.equal(tctx(given.shop, "status").tests.passed, 7);
  },

  async "cancelling a tool or a run ends the test"(window) {
    const started = inScratch("side/started");
    const body = `    pathlib.Path(${JSON.stringify(started)}).write_text(str(os.getpid()))\n    signal.pause()\n`;
    write(inShop("tests/test_hang.py"), `import os\nimport pathlib\nimport signal\n\n\ndef test_hang():\n${body}`);
    const cancelled = async (cancel) => {
      await until(() => window.status(), /1 running/);
      const pid = await until(() => fs.readFileSync(started, "utf8"), /^\d+$/);
      fs.rmSync(started);
      await cancel();
      await until(() => spawnSync("sh", ["-c", `kill -0 ${pid}`]).status !== 0);
      await until(() => window.status(), /: 1 failed, 1 to run, 7 passed/);
    };

    const call = window.api((vscode) => {
      globalThis.source = new vscode.CancellationTokenSource();
      return vscode.lm.invokeTool("tctxNativeRun", { input: { targets: ["tests/test_hang.py"] } }, source.token);
    });
    await Promise.all([assert.rejects(call, /Cancel/), cancelled(() => window.api(() => source.cancel()))]);
    await window.press("project", "Run Test");
    await cancelled(() => window.command("testing.cancelRun"));
    fs.rmSync(inShop("tests/test_hang.py"));
  },

  async "a file that cannot be collected is an error"(window) {
    await window.show(priceTests);
    replace(priceTests, "import total", "import sum_up as total");
    tctx(given.shop, "run");
    await until(async () => (await window.inlineFailures())[1], /cannot import name 'sum_up'/);
    await until(() => window.status(), /: 2 failed, 5 passed/);
    await until(() => window.gutter(), { 1: "error" });
    await shoot(window, "broken");
    replace(priceTests, "import sum_up as total", "import total");
    await until(() => window.gutter(), PASSING);
  },

  async "a test that turns out to have parameters becomes a group"(window) {
    const test = '@pytest.mark.parametrize("n", ["$(bug)"])\ndef test_each(n):\n    pass\n';
    write(inShop("tests/test_each.py"), `import pytest\n\n\n${test}`);
    await window.show(inShop("tests/test_each.py"));
    await until(() => window.notes(), ['"○ not run yet"']);
    await window.command("tctx.runFile");
    await until(() => window.gutter(), { 5: "passed" });
    await window.page.locator(".testing-filter-wrapper").click();
    await window.page.keyboard.type("bug");
    await window.page.keyboard.press("Enter");
    await window.row("[$(bug)]").locator(".codicon-testing-passed-icon:not(.retired)").waitFor();
    fs.rmSync(inShop("tests/test_each.py"));
    await window.show(priceTests);
  },

  async "results come back after the daemon has stopped, and go with their folder"(window) {
    const { pid } = tctx(given.shop, "status");
    spawnSync(given.tctx, ["--root", given.shop, "daemon", "stop"]);
    replace(inShop("data/motto.txt"), "fresh", "new");
    await until(() => window.status(), /: 1 failed, 1 to run, 6 passed/);
    assert.notEqual(tctx(given.shop, "status").pid, pid);

    await window.api((vscode) => vscode.workspace.updateWorkspaceFolders(1, 1));
    await until(() => window.status(), /: 1 to run, 6 passed/);
    await until(() => window.gutter(), PASSING);
    assert.ok(!fs.existsSync(inScratch("side/sprung")));
  },
};

async function shoot(window, name) {
  if (given.screenshots) await window.page.screenshot({ path: path.join(given.screenshots, `${name}.png`) });
}

async function main() {
  const settings = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "security.workspace.trust.startupPrompt": "always",
    // The built-in extensions take no notice of code-server's flag.
    "telemetry.telemetryLevel": "off",
    "files.autoSave": "off",
    "git.enabled": false,
    "terminal.integrated.gpuAcceleration": "off",
  };
  write(inScratch("home/.local/share/code-server/User/settings.json"), JSON.stringify(settings));
  // VS Code takes its variables from a login shell.
  write(inScratch("home/.profile"), `export PATH='${process.env.PATH}'\n`);
  const [trap, workspace] = [inScratch("trap"), inScratch("both.code-workspace")];
  write(trap, `#!/bin/sh\ntouch "$E2E_SIDE/sprung"\n`, 0o755);
  const folders = [{ path: given.shop }, { path: given.second }];
  write(workspace, JSON.stringify({ folders, settings: { "tctx.path": trap } }));

  const window = await Window.open(given.chromium, given.address, workspace);
  try {
    for (const [number, [name, step]] of Object.entries(steps).entries()) {
      console.log(`${process.uptime().toFixed(1)} s: ${name}`);
      await step(window).finally(() => shoot(window, `step-${number + 1}`));
    }
    console.log("every step held");
  } finally {
    await window.browser.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
