// The status bar item: how the tests stand, or what keeps tctx from saying.

import * as vscode from "vscode";
import { BinaryError } from "./binary";
import type { Projects } from "./projects";
import type { Counts, Tree } from "./tree";

const KINDS: [kind: keyof Counts, icon: string, words: string][] = [
  ["running", "sync~spin", "running"],
  ["failed", "error", "failed"],
  ["stale", "circle-large-outline", "to run"],
  ["passed", "pass", "passed"],
  ["skipped", "debug-step-over", "skipped"],
];

interface Look {
  text: string;
  tooltip: string;
  command: string;
  background?: "error" | "warning";
}

export class Status implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left, 1);

  constructor(
    private readonly projects: Projects,
    private readonly tree: Tree,
  ) {
    this.item.name = "tctx";
  }

  draw(): void {
    const look = this.obstacle() ?? this.tally();
    if (!look) {
      this.item.hide();
      return;
    }
    const { text, tooltip, command, background } = look;
    Object.assign(this.item, { text, tooltip, command, accessibilityInformation: { label: `tctx: ${tooltip}` } });
    this.item.backgroundColor = background && new vscode.ThemeColor(`statusBarItem.${background}Background`);
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }

  private obstacle(): Look | undefined {
    const { all, problem } = this.projects;
    const warning = (words: string, tooltip: string, command: string): Look => {
      return { text: `$(warning) tctx: ${words}`, tooltip, command, background: "warning" };
    };
    if (!vscode.workspace.isTrusted) {
      const tooltip = "Nothing runs in Restricted Mode. Trust the workspace to see its tests.";
      return { text: "$(shield) tctx: off", tooltip, command: "workbench.trust.manage" };
    }
    if (problem instanceof BinaryError) return warning("not installed", problem.message, "tctx.restart");
    if (problem && all.length === 0) return warning("not started", problem.message, "tctx.showLog");
    if (all.some(({ condition }) => condition === "stopped")) {
      return warning("stopped", "The server has stopped. Click to start it again.", "tctx.restart");
    }
    if (all.some(({ condition }) => condition === "starting")) {
      return { text: "$(sync~spin) tctx", tooltip: "Reading the project", command: "tctx.showLog" };
    }
    const error = all.find((project) => project.error)?.error;
    return error ? warning("error", error, "workbench.actions.view.problems") : undefined;
  }

  private tally(): Look | undefined {
    const tops = this.tree.tops();
    if (tops.length === 0) return undefined;
    const totals = KINDS.map(([kind, icon, words]) => {
      return { kind, icon, words, count: tops.reduce((sum, { counts }) => sum + counts[kind], 0) };
    }).filter(({ count }) => count > 0);
    const text = `tctx ${totals.map(({ icon, count }) => `$(${icon}) ${count}`).join(" ")}`;
    const tooltip = totals.map(({ count, words }) => `${count} ${words}`).join(", ");
    const background = totals.some(({ kind }) => kind === "failed") ? "error" : undefined;
    const untrusted = tops.find(({ project }) => !project.trusted);
    if (!untrusted) return { text, tooltip, background, command: "workbench.view.testing.focus" };
    const advice = `${tooltip}. tctx has only read ${untrusted.item.label}. Click to trust it, or run a test.`;
    return { text: `${text} $(shield)`, tooltip: advice, background, command: "tctx.trust" };
  }
}
