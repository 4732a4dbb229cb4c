// Keeps one project for each root among the workspace's folders.

import { realpath } from "node:fs/promises";
import * as vscode from "vscode";
import { BinaryError, binary, rootOf } from "./binary";
import { type Folder, isWithin, type Listener, Project } from "./project";
import type { FileNodes } from "./protocol";
import { forNotification, messageOf } from "./text";

/** None in Restricted Mode: even a server that is only asked questions runs tests in a root that tctx trusts. */
export function enabledFolders(): vscode.WorkspaceFolder[] {
  const folders = vscode.workspace.isTrusted ? (vscode.workspace.workspaceFolders ?? []) : [];
  const isEnabled = (folder: vscode.WorkspaceFolder) => vscode.workspace.getConfiguration("tctx", folder).get("enable");
  return folders.filter((folder) => folder.uri.scheme === "file" && isEnabled(folder));
}

export class Projects {
  all: Project[] = [];
  /** Why some folder has no project. */
  problem: Error | undefined;

  private readonly starts = new vscode.EventEmitter<Project>();
  private readonly changes = new vscode.EventEmitter<{ project: Project; files: FileNodes[] }>();
  private readonly restarts = new vscode.EventEmitter<void>();
  readonly onDidStart = this.starts.event;
  readonly onDidChange = this.changes.event;
  readonly onDidRestart = this.restarts.event;
  private turn: Promise<void> = Promise.resolve();

  constructor(private readonly log: vscode.LogOutputChannel) {}

  restart(): Promise<void> {
    return this.inTurn(async () => {
      await this.stopAll();
      await this.startAll().catch((error) => this.report(error));
      this.restarts.fire();
    });
  }

  stop(): Promise<void> {
    return this.inTurn(() => this.stopAll());
  }

  /** The project of the innermost folder, or else of the root, that holds a file. */
  of(uri: vscode.Uri): Project | undefined {
    const holder = vscode.workspace.getWorkspaceFolder(uri)?.uri.toString();
    const isHolder = ({ folder }: Folder) => folder.uri.toString() === holder;
    return this.all.find((it) => it.folders.some(isHolder)) ?? this.all.find((it) => isWithin(it.root, uri.fsPath));
  }

  private inTurn(step: () => Promise<void>): Promise<void> {
    this.turn = this.turn.then(step).catch((error) => this.log.error(messageOf(error)));
    return this.turn;
  }

  private async stopAll(): Promise<void> {
    await Promise.all(this.all.splice(0).map((project) => project.stop()));
    this.problem = undefined;
  }

  private async startAll(): Promise<void> {
    const roots = new Map<string, Folder[]>();
    for (const folder of enabledFolders()) {
      try {
        const real = await realpath(folder.uri.fsPath);
        const root = await rootOf(binary(), folder.uri);
        roots.set(root, [...(roots.get(root) ?? []), { folder, real }]);
      } catch (error) {
        if (error instanceof BinaryError) throw error;
        this.report(new Error(`${folder.name}: ${messageOf(error)}`));
      }
    }
    const listener: Listener = {
      started: (project) => this.starts.fire(project),
      changed: (project, files) => this.changes.fire({ project, files }),
    };
    this.all = [...roots].map(([root, folders]) => new Project(root, folders, binary(), this.log, listener));
    for (const project of this.all) project.start();
  }

  /** A folder that is no project is no reason for a notification. */
  private report(error: Error): void {
    this.problem = error;
    this.log.error(error.message);
    if (!(error instanceof BinaryError)) return;
    vscode.window.showErrorMessage(forNotification(error.message), "Try Again", "Open Settings").then((choice) => {
      if (choice === "Try Again") this.restart();
      if (choice === "Open Settings") vscode.commands.executeCommand("workbench.action.openSettings", "tctx.path");
    });
  }
}
