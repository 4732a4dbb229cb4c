// How tctx is started. Both settings are the machine's, so no workspace can choose what runs.

import { spawn } from "node:child_process";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { createMessageConnection, type InitializeResult } from "vscode-languageclient/node";

export interface Binary {
  command: string;
  env: Record<string, string>;
}

/** The binary cannot be used, whatever the folder. */
export class BinaryError extends Error {}

const INSTALL =
  "To install it, run scripts/install.sh in a checkout of tctx. " +
  "If it is installed, put its path in the setting tctx.path.";

export function binary(): Binary {
  const settings = vscode.workspace.getConfiguration("tctx");
  const named = String(settings.get("path") || "tctx");
  const command = named.startsWith("~/") ? path.join(homedir(), named.slice(2)) : named;
  if (command.includes("/") && !path.isAbsolute(command)) {
    throw new BinaryError(`The setting tctx.path is the relative path ${named}. Make it absolute.`);
  }
  // With this variable, a test's own Electron would start as plain Node.
  const { ELECTRON_RUN_AS_NODE: _, ...inherited } = process.env as Record<string, string>;
  return { command, env: { ...inherited, ...settings.get<Record<string, string>>("environment") } };
}

/** Gives the advice to go with a failure to start the binary. Any other error is returned as it is. */
export function explained(error: unknown): unknown {
  const { code, syscall, path: command } = error as NodeJS.ErrnoException;
  if (!syscall?.startsWith("spawn")) return error;
  const side = vscode.env.remoteName ? ` on the ${vscode.env.remoteName === "wsl" ? "WSL" : "remote"} side` : "";
  const problem = code === "ENOENT" ? `was not found${side}` : `cannot be started${side} (${code})`;
  return new BinaryError(`${command} ${problem}. ${INSTALL}`);
}

/** Asks the server which root it would serve for a folder. */
export async function rootOf({ command, env }: Binary, folder: vscode.Uri): Promise<string> {
  const child = spawn(command, ["lsp"], { cwd: folder.fsPath, env, stdio: ["pipe", "pipe", "ignore"] });
  await new Promise((resolve, reject) => child.on("spawn", resolve).on("error", (error) => reject(explained(error))));
  const unfit = new BinaryError(`${command} is not a tctx that this extension can use. ${INSTALL}`);
  const connection = createMessageConnection(child.stdout, child.stdin);
  try {
    const answer = await new Promise<InitializeResult>((resolve, reject) => {
      // An answer that came just before the end may not have been handled yet.
      child.on("close", () => setTimeout(reject, 200, unfit));
      connection.listen();
      const parameters = { processId: null, rootUri: folder.toString(), capabilities: {} };
      connection.sendRequest<InitializeResult>("initialize", parameters).then(resolve, reject);
    });
    const root: unknown = answer.capabilities.experimental?.root;
    if (typeof root !== "string") throw unfit;
    return root;
  } finally {
    connection.dispose();
    child.kill();
  }
}
