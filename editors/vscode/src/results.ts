// Shows the states of the tests through test runs, whoever ran them and whenever.
//
// VS Code takes results only as part of a run, and one verdict for each test in a run. It shows the failures of the
// latest run alone in the editor, and forgets all but the last 128 runs. A result cannot be withdrawn, and one that is
// invalidated keeps its green tick in the gutter, so a stale test is also reported as skipped.

import * as vscode from "vscode";
import type { Failure } from "./protocol";
import { forTerminal } from "./text";
import { type Entry, kindOf, lineRange, type Tree } from "./tree";

/** After this many runs, one repeats every result. */
const RUNS_BETWEEN_REPEATS = 64;
/** Each run repeats this many of the failures that still hold. */
const MAX_REPEATED_FAILURES = 200;

interface Open {
  run: vscode.TestRun;
  /** The tests that it can say no more about. */
  settled: Set<Entry>;
}

export class Results {
  /** What "Rerun Last Run" uses after a run that began elsewhere. */
  profile: vscode.TestRunProfile | undefined;

  private open: Open | undefined;
  private runs = 0;
  private readonly shown = new WeakSet<Entry>();
  private readonly running = new Set<Entry>();
  private readonly failing = new Set<Entry>();
  /** One for each run that the user has asked for, and that has not ended. */
  private readonly requests = new Set<vscode.CancellationTokenSource>();

  constructor(
    private readonly controller: vscode.TestController,
    private readonly tree: Tree,
  ) {}

  /** For a run of any tests that opens no view. */
  quietRequest(): vscode.TestRunRequest {
    return new vscode.TestRunRequest(undefined, undefined, this.profile, false, true);
  }

  show(changed: Entry[]): void {
    // A test that has never had an icon needs none taken away.
    const due = changed.filter((entry) => this.shown.has(entry) || (entry.state && entry.state.status !== "never_run"));
    if (due.some((entry) => this.open?.settled.has(entry))) this.end();
    for (const entry of due) this.report(this.open ?? this.begin(), entry);
    this.endIfIdle();
    // Invalidating an item does the same to its children, whose results may hold.
    const outdated = changed.filter(
      ({ item, state }) => item.children.size === 0 && (!state || kindOf(state) === "stale"),
    );
    if (outdated.length > 0) this.controller.invalidateTestResults(outdated.map(({ item }) => item));
  }

  /** Shows every result again, as after the user has cleared them. */
  showAll(): void {
    this.show(this.tree.tests());
  }

  /** Keeps a run open while `work` goes on. It then has the results of all of `selected`, cached ones too. */
  async during(
    request: vscode.TestRunRequest,
    selected: () => Iterable<Entry>,
    work: (token: vscode.CancellationToken, print: (text: string) => void) => Promise<void>,
  ): Promise<void> {
    const source = new vscode.CancellationTokenSource();
    this.end();
    this.requests.add(source);
    this.begin(request);
    try {
      await work(source.token, (text) => this.open?.run.appendOutput(forTerminal(text)));
    } finally {
      const { open } = this;
      if (open) this.repeat(open, selected());
      this.requests.delete(source);
      source.dispose();
      this.endIfIdle();
    }
  }

  private begin(request = this.quietRequest()): Open {
    // The server keeps the results, and knows at the next start which of them still hold.
    const open = { run: this.controller.createTestRun(request, "tctx", false), settled: new Set<Entry>() };
    this.open = open;
    open.run.token.onCancellationRequested(() => {
      for (const source of this.requests) source.cancel();
      if (this.open === open) this.end();
    });
    for (const entry of this.running) if (entry.state?.status === "running") open.run.started(entry.item);
    return open;
  }

  private endIfIdle(): void {
    for (const entry of this.running) if (entry.state?.status !== "running") this.running.delete(entry);
    if (this.running.size === 0 && this.requests.size === 0) this.end();
  }

  private end(): void {
    const { open } = this;
    if (!open) return;
    this.open = undefined;
    for (const entry of this.failing) if (!entry.state || kindOf(entry.state) !== "failed") this.failing.delete(entry);
    const repeated =
      ++this.runs % RUNS_BETWEEN_REPEATS === 0 ? this.tree.tests() : [...this.failing].slice(-MAX_REPEATED_FAILURES);
    this.repeat(open, repeated);
    open.run.end();
  }

  private repeat(open: Open, entries: Iterable<Entry>): void {
    for (const entry of entries) {
      if (entry.state && kindOf(entry.state) !== "stale" && !open.settled.has(entry)) this.report(open, entry);
    }
  }

  private report({ run, settled }: Open, entry: Entry): void {
    const { item, state } = entry;
    this.shown.add(entry);
    if (state?.status === "running") {
      this.running.add(entry);
      run.started(item);
      return;
    }
    settled.add(entry);
    if (!state || kindOf(state) === "stale") {
      run.skipped(item);
      return;
    }
    if (state.status === "passed") run.passed(item, state.duration_ms);
    if (state.status === "skipped") run.skipped(item);
    if (state.status === "failed") run.failed(item, messages(entry, state.failure), state.duration_ms);
    if (state.status === "broken") run.errored(item, messages(entry, state.failure));
    if ("failure" in state) {
      this.failing.add(entry);
      const heading = `✗ ${entry.target?.slice(entry.project.root.length + 1) || "."}`;
      const output = forTerminal(`${heading}\n${state.failure?.output || state.failure?.message || ""}`);
      run.appendOutput(`${output}\r\n`, undefined, item);
    }
  }
}

function messages({ item, project }: Entry, failure: Failure | null): vscode.TestMessage[] {
  if (!failure) return [];
  const message = new vscode.TestMessage(failure.message);
  const at = failure.frames[failure.at ?? -1];
  if (at) message.location = new vscode.Location(project.uriOf(at.file), lineRange(at.line));
  else if (item.uri && item.range) message.location = new vscode.Location(item.uri, item.range.start);
  message.stackTrace = failure.frames
    .map(({ file, line }) => new vscode.TestMessageStackFrame(file, project.uriOf(file), lineRange(line).start))
    .reverse();
  return [message];
}
