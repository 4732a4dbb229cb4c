// Attaches Ruff as a second language server, and calls the functions that the session sends with VS Code's API.

const fs = require("node:fs");
const http = require("node:http");
const { createRequire } = require("node:module");
const { text } = require("node:stream/consumers");
const vscode = require("vscode");

const { LanguageClient } = createRequire(`${process.env.E2E_PACKAGES}/`)("vscode-languageclient/node");

exports.activate = () => {
  const ruff = { command: process.env.E2E_RUFF, args: ["server"] };
  new LanguageClient("second", ruff, { documentSelector: [{ scheme: "file", language: "python" }] }).start();

  const socket = `${process.env.E2E_SIDE}/probe`;
  fs.rmSync(socket, { force: true });
  const server = http.createServer(async (request, response) => {
    const { source, values } = JSON.parse(await text(request));
    try {
      response.end(JSON.stringify({ value: await new Function(`return ${source}`)()(vscode, ...values) }));
    } catch (error) {
      response.end(JSON.stringify({ error: String(error?.message ?? error) }));
    }
  });
  server.listen(socket);
};
