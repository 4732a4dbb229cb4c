// One root of tctx, and the language client that serves it.

import * as path from "node:path";
import * as vscode from "vscode";
import {
  type DynamicFeature,
  ExecuteCommandRequest,
  LanguageClient,
  MessageType,
  RevealOutputChannelOn,
  ShowMessageNotification,
  ShowMessageRequest,
  type ShowMessageRequestParams,
  State,
  type StaticFeature,
} from "vscode-languageclient/node";
import type { Binary } from "./binary";
import type { FileNodes, TreeReport } from "./protocol";
import { forNotification, messageOf } from "./text";

/** The command behind lenses and code actions. It takes a root, one of the server's commands, and its argument. */
export const EXECUTE = "tctx.execute";

/** A folder of the workspace, with the path that the server knows it by. */
export interface Folder {
  folder: vscode.WorkspaceFolder;
  real: string;
}

export interface Listener {
  /** The server has started, for the first time or again. */
  started(project: Project): void;
  changed(project: Project, files: FileNodes[]): void;
}

/** Leaves the server's commands unregistered, since a second client would collide with the first. */
class Client extends LanguageClient {
  override registerFeature(feature: StaticFeature | DynamicFeature<unknown>): void {
    const method = "registrationType" in feature ? feature.registrationType.method : undefined;
    if (method !== ExecuteCommandRequest.method) super.registerFeature(feature);
  }
}

function show({ type, message, actions = [] }: ShowMessageRequestParams) {
  const text = forNotification(message);
  if (type === MessageType.Error) return vscode.window.showErrorMessage(text, ...actions);
  if (type === MessageType.Warning) return vscode.window.showWarningMessage(text, ...actions);
  return vscode.window.showInformationMessage(text, ...actions);
}

export function isWithin(folder: string, file: string): boolean {
  return file === folder || file.startsWith(path.join(folder, path.sep));
}

export class Project {
  condition: "starting" | "ready" | "stopped" = "starting";
  trusted = true;
  /** Why no test can be shown. */
  error: string | undefined;

  private readonly client: Client;
  private readonly files = new Set<string>();
  private asking: Promise<void> = Promise.resolve();

  constructor(
    readonly root: string,
    readonly folders: Folder[],
    { command, env }: Binary,
    private readonly log: vscode.LogOutputChannel,
    private readonly listener: Listener,
  ) {
    const settings = vscode.workspace.getConfiguration("tctx");
    const uri = vscode.Uri.file(root);
    // A data file is an input like any other, so the server hears of files in every language.
    const bases = [uri, ...folders.map(({ folder }) => folder.uri)];
    const documentSelector = bases.map((base) => ({
      scheme: "file",
      pattern: { baseUri: base.toString(), pattern: "**/*" },
    }));
    this.client = new Client(
      "tctx",
      "tctx",
      { command, args: ["--root", root, "lsp"], options: { cwd: root, env } },
      {
        documentSelector,
        workspaceFolder: { uri, name: path.basename(root), index: 0 },
        diagnosticCollectionName: `tctx ${root}`,
        outputChannel: log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        initializationOptions: { functionLenses: settings.get("functionLenses") },
        middleware: {
          provideCodeLenses: async (document, token, next) => {
            const lenses = (await next(document, token)) ?? [];
            for (const lens of lenses) this.route(lens.command);
            return lenses.filter((lens) => settings.get("testLenses") || lens.command?.arguments?.[2]?.functions);
          },
          provideCodeActions: async (document, range, context, token, next) => {
            const actions = (await next(document, range, context, token)) ?? [];
            for (const action of actions) this.route(action instanceof vscode.CodeAction ? action.command : action);
            return actions;
          },
        },
      },
    );
    this.client.onNotification("tctx/testsChanged", () => this.refresh());
    this.client.onNotification(ShowMessageNotification.type, (message) => void show(message));
    this.client.onRequest(ShowMessageRequest.type, async (question) => (await show(question)) ?? null);
    this.client.onDidChangeState(({ newState }) => {
      if (newState === State.Running) return;
      this.withdraw(newState === State.Starting ? "starting" : "stopped");
      if (newState === State.Starting) setImmediate(() => this.refresh());
    });
  }

  start(): void {
    this.client.start().catch((error) => this.log.error(messageOf(error)));
  }

  async stop(): Promise<void> {
    await this.client.start().catch(() => {});
    await this.client.dispose().catch((error) => this.log.warn(messageOf(error)));
  }

  /** Resolves when the listener has heard of every change so far. */
  refresh(): Promise<void> {
    const fail = (error: unknown) => {
      this.log.warn(messageOf(error));
      // Only an answer makes the server tell of the next change.
      if (this.client.isRunning()) this.withdraw("stopped");
    };
    this.asking = this.asking.then(() => this.ask()).catch(fail);
    return this.asking;
  }

  /** Rejects with the server's message if the document is an error. */
  async execute<T>(command: string, argument: object = {}, token?: vscode.CancellationToken): Promise<T> {
    const parameters = { command, arguments: [argument] };
    const document = await this.client.sendRequest(ExecuteCommandRequest.type, parameters, token);
    if (document.error) throw new Error(document.error.message);
    return document;
  }

  /** The innermost of the project's folders that holds a file of the root. */
  folderOf(file: string): Folder | undefined {
    const holders = this.folders.filter(({ real }) => isWithin(real, path.resolve(this.root, file)));
    return holders.sort((one, other) => other.real.length - one.real.length)[0];
  }

  /** As the editor spells it, which differs from the server's way if a folder was opened through a link. */
  uriOf(file: string): vscode.Uri {
    const [absolute, holder] = [path.resolve(this.root, file), this.folderOf(file)];
    if (!holder) return vscode.Uri.file(absolute);
    return vscode.Uri.joinPath(holder.folder.uri, path.relative(holder.real, absolute));
  }

  private async ask(): Promise<void> {
    if (this.condition === "stopped") return;
    const report = await this.client.sendRequest<TreeReport>("tctx/tests");
    if (!this.client.isRunning()) return;
    const isFirst = this.condition === "starting";
    [this.condition, this.trusted, this.error] = ["ready", report.trusted, report.error?.message];
    this.tell(report.files);
    if (isFirst) this.listener.started(this);
  }

  /** With no word from the server, nothing would say that a pass has gone stale. */
  private withdraw(condition: "starting" | "stopped"): void {
    this.condition = condition;
    this.tell([...this.files].map((file) => ({ file, nodes: [] })));
  }

  private tell(files: FileNodes[]): void {
    for (const { file, nodes } of files) {
      if (nodes.length > 0) this.files.add(file);
      else this.files.delete(file);
    }
    this.listener.changed(this, files);
  }

  private route(command: vscode.Command | undefined): void {
    if (!command) return;
    command.arguments = [this.root, command.command, ...(command.arguments ?? [])];
    command.command = EXECUTE;
  }
}
