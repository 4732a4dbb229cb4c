// Runs the tests that the user picks, once or after every save.

import * as vscode from "vscode";
import type { Project } from "./project";
import type { Projects } from "./projects";
import type { RunReport, RunRequest } from "./protocol";
import type { Results } from "./results";
import { forNotification, messageOf } from "./text";
import { type Entry, lineage, type Tree } from "./tree";

export class Runner {
  constructor(
    controller: vscode.TestController,
    private readonly projects: Projects,
    private readonly tree: Tree,
    private readonly results: Results,
  ) {
    const { Run } = vscode.TestRunProfileKind;
    const handler = (request: vscode.TestRunRequest, token: vscode.CancellationToken) =>
      request.continuous ? this.watch(request, token) : this.runPicked(request, this.projects.all, {});
    results.profile = controller.createRunProfile("Run", Run, handler, true, undefined, true);
    controller.createRunProfile("Run Without the Cache", Run, (request) =>
      this.runPicked(request, this.projects.all, { no_cache: true }),
    );
  }

  /** For a lens or a command, where the server works out which tests are meant. */
  async runAsked(projects: Project[], request: RunRequest): Promise<void> {
    await save();
    await this.run(this.results.quietRequest(), new Map(projects.map((project) => [project, request])), () => []);
  }

  /** Where the sources show no test at all, the runners may still find some. */
  async runEverything(projects: Project[]): Promise<void> {
    if (this.tree.tops().length === 0) return this.runAsked(projects, {});
    await save();
    await this.runPicked(this.results.quietRequest(), projects, {});
  }

  private async runPicked(request: vscode.TestRunRequest, projects: Project[], flags: RunRequest): Promise<void> {
    const picked = () => this.picked(request).filter(({ project }) => projects.includes(project));
    const requests = new Map<Project, RunRequest>();
    for (const { project, target } of picked()) {
      if (!requests.has(project)) requests.set(project, { ...flags, targets: [] });
      if (target) requests.get(project)?.targets?.push(target);
    }
    if (requests.size > 0) await this.run(request, requests, () => picked().flatMap((it) => [...this.tree.below(it)]));
  }

  /** The fewest entries with a target that cover what the request includes, and nothing that it excludes. */
  private picked({ include, exclude = [] }: vscode.TestRunRequest): Entry[] {
    const aroundExcluded = new Set(exclude.flatMap((item) => [...lineage(item)]));
    const cover = (entry: Entry): Entry[] => {
      if (exclude.includes(entry.item)) return [];
      if (entry.target && !aroundExcluded.has(entry.item)) return [entry];
      return this.tree.among(entry.item.children).flatMap(cover);
    };
    // An item is made anew when its server restarts, which a continuous run outlasts.
    return (include?.flatMap((item) => this.tree.find(item) ?? []) ?? this.tree.tops()).flatMap(cover);
  }

  private run(
    shown: vscode.TestRunRequest,
    requests: Map<Project, RunRequest>,
    selected: () => Entry[],
  ): Promise<void> {
    return this.results.during(shown, selected, async (token, print) => {
      const runOne = async ([project, request]: [Project, RunRequest]) => {
        const errors: string[] = [];
        try {
          const report = await project.execute<RunReport>("tctx.run", { ...request, wait: true, brief: true }, token);
          const tally = `${report.summary.ran} ran, ${report.summary.cached} from the cache`;
          const name = project.folders.map(({ folder }) => folder.name).join(", ");
          print([...report.warnings, `${name}: ${tally}`].join("\n"));
          vscode.window.setStatusBarMessage(`tctx: ${tally}`, 4000);
          errors.push(...report.errors.map(({ message }) => message));
        } catch (error) {
          if (!token.isCancellationRequested) errors.push(messageOf(error));
        }
        for (const error of errors) {
          print(error);
          vscode.window.showErrorMessage(forNotification(`tctx: ${error}`));
        }
        await project.refresh();
      };
      await Promise.all([...requests].map(runOne));
    });
  }

  /** Does what `tctx run --watch` does, in each project. */
  private watch({ include, exclude, profile }: vscode.TestRunRequest, token: vscode.CancellationToken): void {
    const follow = async (project: Project) => {
      let after: number | undefined;
      while (!token.isCancellationRequested) {
        const flags = { no_rerun_failed: after !== undefined };
        after = (await project.execute<{ batch: number }>("tctx.wait", { after }, token)).batch;
        if (token.isCancellationRequested || project.condition !== "ready") return;
        await this.runPicked(new vscode.TestRunRequest(include, exclude, profile, true, true), [project], flags);
      }
    };
    // The wait is rejected when the run is turned off or the server stops.
    const start = (project: Project) => follow(project).catch(() => {});
    for (const project of this.projects.all) if (project.condition === "ready") start(project);
    const starts = this.projects.onDidStart(start);
    token.onCancellationRequested(() => starts.dispose());
  }
}

/** VS Code does this itself for the runs that it starts. */
async function save(): Promise<void> {
  if (vscode.workspace.getConfiguration("testing").get("saveBeforeTest")) await vscode.workspace.saveAll(false);
}
