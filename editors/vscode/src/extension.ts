// Puts the parts together.

import * as vscode from "vscode";
import { registerCommands } from "./commands";
import { Projects } from "./projects";
import { Results } from "./results";
import { Runner } from "./runner";
import { StaleNotes } from "./stale";
import { Status } from "./status";
import { Tools } from "./tools";
import { Tree } from "./tree";

let running: Projects | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const log = vscode.window.createOutputChannel("tctx", { log: true });
  const controller = vscode.tests.createTestController("tctx", "tctx");
  const projects = new Projects(log);
  const tree = new Tree(controller);
  const results = new Results(controller, tree);
  const runner = new Runner(controller, projects, tree, results);
  const status = new Status(projects, tree);
  const staleNotes = new StaleNotes(tree);
  const tools = new Tools(context.extension.packageJSON.version);
  running = projects;

  controller.refreshHandler = async () => {
    await Promise.all(projects.all.map((project) => project.execute("tctx.sync").then(() => project.refresh())));
    results.showAll();
  };
  context.subscriptions.push(
    log,
    controller,
    status,
    staleNotes,
    tools,
    registerCommands(projects, runner, log),
    projects.onDidChange(({ project, files }) => {
      tree.update(project, files, (changed) => results.show(changed));
      status.draw();
      staleNotes.draw();
    }),
    projects.onDidRestart(() => status.draw()),
    vscode.window.onDidChangeVisibleTextEditors(() => staleNotes.draw()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => projects.restart()),
    vscode.workspace.onDidChangeWorkspaceFolders(() => projects.restart()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("tctx.path") || change.affectsConfiguration("tctx.environment")) tools.reset();
      if (change.affectsConfiguration("tctx")) projects.restart();
    }),
  );
  await projects.restart();
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}
