// The commands of the palette, and the one behind lenses and code actions.

import { execFile } from "node:child_process";
import * as vscode from "vscode";
import { binary } from "./binary";
import { EXECUTE, type Project } from "./project";
import type { Projects } from "./projects";
import type { Runner } from "./runner";
import { forNotification, messageOf } from "./text";

export function registerCommands(projects: Projects, runner: Runner, log: vscode.OutputChannel): vscode.Disposable {
  const reports = vscode.window.createOutputChannel("tctx Reports");

  function every(): Project[] {
    if (projects.all.length > 0) return projects.all;
    throw projects.problem ?? new Error("No project is open. Open a folder, and leave tctx.enable on for it.");
  }

  function activeFile(): [Project, string] {
    const uri = vscode.window.activeTextEditor?.document.uri;
    const project = every() && uri?.scheme === "file" && projects.of(uri);
    if (!project) throw new Error("The active editor shows no file of a project. Open one first.");
    return [project, uri.fsPath];
  }

  /** Asks only if there is a choice. */
  async function pick(among: Project[], placeHolder: string): Promise<Project | undefined> {
    if (among.length < 2) return among[0];
    const choices = among.map((project) => ({ label: project.root, project }));
    return (await vscode.window.showQuickPick(choices, { placeHolder }))?.project;
  }

  /** Shows what the command line says. A failing command's words are a report too. */
  async function show(among: Project[], ...words: string[]): Promise<void> {
    const { command, env } = binary();
    const ask = ({ root }: Project) =>
      new Promise<string>((resolve) => {
        const options = { cwd: root, env: { ...env, NO_COLOR: "1" }, maxBuffer: Number.POSITIVE_INFINITY };
        execFile(command, ["--root", root, "--full", ...words], options, (error, stdout, stderr) =>
          resolve(`${root}\n${stdout + stderr || messageOf(error)}`),
        );
      });
    reports.replace((await Promise.all(among.map(ask))).join("\n"));
    reports.show(true);
  }

  const commands: Record<string, (...values: never[]) => unknown> = {
    "tctx.runAll": () => runner.runEverything(every()),
    "tctx.runAffected": () => runner.runAsked(every(), { since: "HEAD" }),
    "tctx.runFile": () => {
      const [project, file] = activeFile();
      return runner.runAsked([project], { targets: [file] });
    },
    "tctx.showAffected": () => show(every(), "affected"),
    "tctx.showGraph": () => {
      const [project, file] = activeFile();
      return show([project], "graph", file);
    },
    "tctx.explainFailures": () => show(every(), "explain"),
    "tctx.checkSetup": () => show(every(), "doctor"),
    "tctx.rescan": () => Promise.all(every().map((project) => project.execute("tctx.sync"))),
    "tctx.forgetResults": async () => (await pick(every(), "Forget the results of"))?.execute("tctx.invalidate"),
    "tctx.trust": async () => {
      const untrusted = every().filter((project) => !project.trusted);
      if (untrusted.length === 0) vscode.window.showInformationMessage("tctx trusts every open project already.");
      await (await pick(untrusted, "Let tctx run the tests and linters of"))?.execute("tctx.register");
    },
    "tctx.restart": () => projects.restart(),
    "tctx.showLog": () => log.show(true),
    [EXECUTE]: (root: string, command: string, argument: object = {}) => {
      const own = every().filter((project) => project.root === root);
      return command === "tctx.run" ? runner.runAsked(own, argument) : own[0]?.execute(command, argument);
    },
  };

  const registered = Object.entries(commands).map(([name, act]) =>
    vscode.commands.registerCommand(name, async (...values: never[]) => {
      try {
        await act(...values);
      } catch (error) {
        vscode.window.showErrorMessage(forNotification(`tctx: ${messageOf(error)}`));
      }
    }),
  );
  return vscode.Disposable.from(reports, ...registered);
}
