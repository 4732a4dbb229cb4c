// A VS Code window: what is on its screen, and its API through the probe extension.

const assert = require("node:assert/strict");
const http = require("node:http");
const { json } = require("node:stream/consumers");
const { setTimeout: pause } = require("node:timers/promises");
const { chromium } = require("playwright-core");

const DEADLINE = 90_000;
const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** Waits until `read` gives what is wanted: an equal value, or text that matches. */
async function until(read, wanted = true) {
  for (const end = Date.now() + DEADLINE; ; await pause(50)) {
    try {
      const value = await read();
      if (wanted instanceof RegExp) assert.match(String(value), wanted);
      else assert.deepEqual(value, wanted);
      return value;
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

class Window {
  static async open(executablePath, address, workspace) {
    const window = new Window();
    window.browser = await chromium.launch({ executablePath, args: OFFLINE });
    window.page = await window.browser.newPage({ viewport: { width: 1280, height: 800 } });
    window.page.setDefaultTimeout(DEADLINE);
    // The workbench has no business anywhere else.
    await window.page.route(
      (url) => url.host !== address,
      (route) => route.abort(),
    );
    await window.page.goto(`http://${address}/?workspace=${encodeURIComponent(workspace)}`);
    return window;
  }

  /** Calls a function in the extension host, with `vscode` and the values. */
  async api(source, ...values) {
    const options = { socketPath: `${process.env.E2E_SIDE}/probe`, method: "POST", agent: false };
    const response = await new Promise((resolve, reject) => {
      const request = http.request({ ...options, signal: AbortSignal.timeout(DEADLINE) }, resolve);
      request.on("error", reject).end(JSON.stringify({ source: String(source), values }));
    });
    const { value, error } = await json(response);
    if (error !== undefined) throw new Error(error);
    return value;
  }

  command(name) {
    return this.api(async (vscode, name) => void (await vscode.commands.executeCommand(name)), name);
  }

  set(name, value) {
    return this.api(
      (vscode, name, value) => vscode.workspace.getConfiguration().update(name, value ?? undefined, true),
      name,
      value,
    );
  }

  show(file) {
    return this.api(async (vscode, file) => void (await vscode.window.showTextDocument(vscode.Uri.file(file))), file);
  }

  /** Changes a buffer, and does not save it. */
  edit(file, old, text) {
    const change = async (vscode, file, old, text) => {
      const document = await vscode.workspace.openTextDocument(file);
      const start = document.getText().indexOf(old);
      if (start < 0) throw new Error(`${old} is not in ${file}`);
      const edit = new vscode.WorkspaceEdit();
      const range = new vscode.Range(document.positionAt(start), document.positionAt(start + old.length));
      edit.replace(document.uri, range, text);
      await vscode.workspace.applyEdit(edit);
    };
    return this.api(change, file, old, text);
  }

  /** `saveAll` would miss a buffer that has no tab yet. */
  save() {
    const save = (vscode) => Promise.all(vscode.workspace.textDocuments.map((it) => it.isDirty && it.save()));
    return this.api(save);
  }

  tool(name, input) {
    const invoke = async (vscode, name, input) => {
      const result = await vscode.lm.invokeTool(name, { input, toolInvocationToken: undefined });
      return result.content.map((part) => part.value).join("");
    };
    return this.api(invoke, name, input);
  }

  /** `SOURCE:LINE` for each. */
  diagnostics(file) {
    const read = (vscode, file) =>
      vscode.languages.getDiagnostics(vscode.Uri.file(file)).map((it) => `${it.source}:${it.range.start.line + 1}`);
    return this.api(read, file).then((found) => found.sort());
  }

  async texts(selector) {
    return (await this.page.locator(selector).allInnerTexts()).map((text) => text.replaceAll("\u00a0", " ").trim());
  }

  status() {
    return this.page.locator('[id="tctx.tctx.status"]').getAttribute("aria-label");
  }

  /** What the elements say, by the number of the editor's line that each is beside. */
  byLine(selector, say) {
    const read = ([selector, source]) => {
      const middle = (element) => element.getBoundingClientRect().top + element.getBoundingClientRect().height / 2;
      const numbers = [...document.querySelectorAll(".editor-instance .line-numbers")];
      const shown = [...document.querySelectorAll(`.editor-instance ${selector}`)].filter((it) => it.checkVisibility());
      return shown.map((element) => {
        const number = numbers.find((number) => Math.abs(middle(number) - middle(element)) < 8);
        return [number?.textContent, element[source]];
      });
    };
    return this.page.evaluate(read, [selector, say]).then(Object.fromEntries);
  }

  async gutter() {
    const icons = Object.entries(await this.byLine(".testing-run-glyph", "className"));
    const state = (classes) => (/passed.*retired/.test(classes) ? "dim" : classes.match(/codicon-testing-([a-z]+)/)[1]);
    return Object.fromEntries(icons.map(([line, classes]) => [line, state(classes)]));
  }

  inlineFailures() {
    return this.byLine(".test-error-content-widget", "textContent");
  }

  /** The text that is drawn after the ends of lines. */
  notes() {
    const read = (spans) =>
      spans.map((span) => getComputedStyle(span, "::after").content).filter((it) => it !== "none");
    return this.page.locator(".editor-instance .view-line span[class*=TextEditorDecorationType]").evaluateAll(read);
  }

  /** A row of the Test Explorer. */
  row(label) {
    return this.page.locator(".test-explorer .monaco-list-row").filter({ hasText: label }).first();
  }

  async press(label, button) {
    await this.row(label).hover();
    await this.row(label).locator(`.action-label[aria-label^="${button}"]`).click();
  }

  toast(text) {
    return this.page.locator(".notification-toast").filter({ hasText: text });
  }
}

module.exports = { Window, until };
