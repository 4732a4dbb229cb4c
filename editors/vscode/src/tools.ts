// The Language Model tools. Each is a tool of `tctx mcp`, which checks the input, finds the root and words the answer.

import { homedir } from "node:os";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { type CallToolResult, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import * as vscode from "vscode";
import { binary, explained } from "./binary";
import { enabledFolders } from "./projects";

const TOOLS: [name: string, served: string, doing: string][] = [
  ["tctxNativeRun", "test_run", "Running tests"],
  ["tctxNativeAffected", "test_affected", "Finding the affected tests"],
  ["tctxNativeGraph", "test_graph", "Reading a file's dependencies"],
  ["tctxNativeStatus", "test_status", "Counting test results"],
  ["tctxNativeSync", "test_sync", "Rescanning the files"],
  ["tctxNativeInvalidate", "test_invalidate", "Forgetting test results"],
  ["tctxNativeWorkspaces", "test_workspaces", "Listing projects"],
];
/** An answer names this many unsaved files. */
const MAX_UNSAVED = 5;

export class Tools implements vscode.Disposable {
  /** Started by the first call. It remembers the last root used. */
  private client: Promise<Client> | undefined;
  private readonly registered = TOOLS.map(([name, served, invocationMessage]) =>
    vscode.lm.registerTool<unknown>(name, {
      prepareInvocation: () => ({ invocationMessage }),
      invoke: async ({ input }, token) => {
        const text = await this.call(name, served, input ?? {}, token);
        return new vscode.LanguageModelToolResult([new vscode.LanguageModelTextPart(unsavedNote() + text)]);
      },
    }),
  );

  constructor(private readonly version: string) {}

  /** The next call starts the server anew. */
  reset(): void {
    this.client?.then((client) => client.close()).catch(() => {});
    this.client = undefined;
  }

  dispose(): void {
    this.reset();
    vscode.Disposable.from(...this.registered).dispose();
  }

  private async call(name: string, served: string, input: unknown, token: vscode.CancellationToken): Promise<string> {
    if (!vscode.workspace.isTrusted) {
      throw new Error("The workspace is in Restricted Mode, where tctx starts nothing. Ask the user to trust it.");
    }
    if (typeof input !== "object" || Array.isArray(input)) {
      throw new Error(`The input of ${name} must be an object. Correct it.`);
    }
    const abort = new AbortController();
    const listening = token.onCancellationRequested(() => abort.abort());
    try {
      const client = await this.connected();
      if (token.isCancellationRequested) throw new vscode.CancellationError();
      // The server reports progress every ten seconds, for as long as a run takes.
      const options = { signal: abort.signal, onprogress: () => {}, resetTimeoutOnProgress: true };
      const call = { name: served, arguments: { ...input } };
      const { content, isError } = (await client.callTool(call, undefined, options)) as CallToolResult;
      const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
      if (isError) throw new Error(text.replace(`${served} has no argument`, `${name} has no argument`));
      return text;
    } catch (error) {
      throw token.isCancellationRequested ? new vscode.CancellationError() : explained(error);
    } finally {
      listening.dispose();
    }
  }

  private connected(): Promise<Client> {
    if (this.client) return this.client;
    const transport = new StdioClientTransport({ ...binary(), args: ["mcp"], cwd: homedir(), stderr: "ignore" });
    const client = new Client({ name: "tctx-vscode", version: this.version }, { capabilities: { roots: {} } });
    client.setRequestHandler(ListRootsRequestSchema, () => ({
      roots: enabledFolders().map(({ uri, name }) => ({ uri: uri.toString(), name })),
    }));
    const connecting = client.connect(transport).then(() => client);
    const forget = () => {
      if (this.client === connecting) this.client = undefined;
    };
    client.onclose = forget;
    connecting.catch(forget);
    this.client = connecting;
    return connecting;
  }
}

/** A model that has edited a buffer must not take a pass for a verdict on that edit. */
function unsavedNote(): string {
  const unsaved = vscode.workspace.textDocuments.filter(({ isDirty, uri }) => isDirty && uri.scheme === "file");
  if (unsaved.length === 0) return "";
  const names = unsaved.slice(0, MAX_UNSAVED).map(({ uri }) => vscode.workspace.asRelativePath(uri));
  const more = unsaved.length > MAX_UNSAVED ? ` and ${unsaved.length - MAX_UNSAVED} more` : "";
  return `This answer is about the saved files. Not saved: ${names.join(", ")}${more}\n`;
}
