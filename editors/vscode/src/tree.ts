// Mirrors the servers' tests as test items: folders, files, suites and tests.

import * as path from "node:path";
import * as vscode from "vscode";
import type { Project } from "./project";
import type { FileNodes, Node, State } from "./protocol";
import { forLabel } from "./text";

export type Counts = Record<"passed" | "failed" | "skipped" | "running" | "stale", number>;

export interface Entry {
  item: vscode.TestItem;
  project: Project;
  /** What `tctx.run` takes. An entry without one is run through its children. */
  target?: string;
  /** Only a test has one. */
  state?: State;
  /** Of the tests at and below it. */
  counts: Counts;
}

interface Place {
  uri: vscode.Uri;
  range?: vscode.Range;
}

interface Update {
  changed: Entry[];
  gone: Entry[];
  /** Those whose counts may have changed. */
  touched: Set<Entry>;
}

function noCounts(): Counts {
  return { passed: 0, failed: 0, skipped: 0, running: 0, stale: 0 };
}

export function kindOf({ status }: State): keyof Counts {
  return status === "broken" ? "failed" : status === "never_run" ? "stale" : status;
}

export function lineRange(line: number, lastLine = line): vscode.Range {
  return new vscode.Range(Math.max(line - 1, 0), 0, Math.max(lastLine - 1, 0), 0);
}

/** The item, then its parent, and so on. */
export function* lineage(item: vscode.TestItem): Generator<vscode.TestItem> {
  for (let next: vscode.TestItem | undefined = item; next; next = next.parent) yield next;
}

export class Tree {
  private readonly entries = new Map<vscode.TestItem, Entry>();
  /** The suites and tests of each file, by its URI. */
  private readonly files = new Map<string, Entry[]>();

  constructor(private readonly controller: vscode.TestController) {}

  /** The entry that is now at an item's place. */
  find(item: vscode.TestItem): Entry | undefined {
    const siblings = item.parent ? this.find(item.parent)?.item.children : this.controller.items;
    const present = siblings?.get(item.id);
    return present && this.entries.get(present);
  }

  tops(): Entry[] {
    return this.among(this.controller.items);
  }

  among(items: vscode.TestItemCollection): Entry[] {
    return [...items].flatMap(([, item]) => this.entries.get(item) ?? []);
  }

  inFile(uri: vscode.Uri): Entry[] {
    return this.files.get(uri.toString()) ?? [];
  }

  /** The entry and all below it. */
  *below(entry: Entry): Generator<Entry> {
    yield entry;
    for (const child of this.among(entry.item.children)) yield* this.below(child);
  }

  tests(): Entry[] {
    return [...this.entries.values()].filter(({ state }) => state);
  }

  /** Calls `show` with the tests whose state has changed. Those that are about to go are among them, with no state. */
  update(project: Project, files: FileNodes[], show: (changed: Entry[]) => void): void {
    const update: Update = { changed: [], gone: [], touched: new Set() };
    for (const file of files) this.updateFile(project, file, update);
    for (const entry of update.touched) describe(entry);
    show(update.changed);
    for (const { item } of update.gone) {
      for (const above of [...lineage(item)]) if (above === item || above.children.size === 0) this.remove(above);
    }
  }

  private updateFile(project: Project, { file, nodes }: FileNodes, update: Update): void {
    const uri = project.uriOf(file);
    const before = this.inFile(uri).filter((entry) => entry.project === project);
    // A broken build may be blamed on a file or folder outside the workspace's.
    const shown = project.folderOf(file) || nodes.some((node) => node.status === "broken") ? nodes : [];
    const holder = shown.length > 0 ? this.holder(project, file) : undefined;
    const entries: Entry[] = [];
    for (const node of shown) {
      const place = { uri, range: lineRange(node.line, node.last_line) };
      const entry = this.child(project, entries[node.parent ?? -1] ?? holder, idOf(node), labelOf(node), place);
      const target = path.resolve(project.root, file) + (node.name && `::${node.name}`);
      entry.target = node.runnable ? target : undefined;
      this.setState(entry, node.status ? node : undefined, update);
      entries.push(entry);
    }
    const kept = new Set(entries);
    for (const entry of before.filter((entry) => !kept.has(entry)).reverse()) {
      this.setState(entry, undefined, update);
      update.gone.push(entry);
    }
    if (entries.length > 0) this.files.set(uri.toString(), entries);
    else if (before.length > 0) this.files.delete(uri.toString());
  }

  /** The entry of a file or folder, below that of its workspace folder. */
  private holder(project: Project, file: string): Entry {
    const home = project.folderOf(file);
    const [top, uri] = home ? [home.real, home.folder.uri] : [project.root, vscode.Uri.file(project.root)];
    let entry = this.child(project, undefined, uri.toString(), home?.folder.name ?? path.basename(top), { uri });
    entry.target = top;
    let absolute = top;
    for (const name of path.relative(top, path.resolve(project.root, file)).split(path.sep).filter(Boolean)) {
      absolute = path.join(absolute, name);
      entry = this.child(project, entry, name, name, { uri: project.uriOf(absolute) });
      entry.target = absolute;
    }
    return entry;
  }

  private child(project: Project, parent: Entry | undefined, id: string, label: string, { uri, range }: Place): Entry {
    const siblings = parent?.item.children ?? this.controller.items;
    const item = siblings.get(id) ?? this.controller.createTestItem(id, forLabel(label), uri);
    // Each change to an item that is in the tree costs a message.
    item.label = forLabel(label);
    if (range && !item.range?.isEqual(range)) item.range = range;
    let entry = this.entries.get(item);
    if (!entry) {
      entry = { item, project, counts: noCounts() };
      this.entries.set(item, entry);
      siblings.add(item);
    }
    return entry;
  }

  private remove(item: vscode.TestItem): void {
    this.entries.delete(item);
    (item.parent?.children ?? this.controller.items).delete(item.id);
  }

  private setState(entry: Entry, state: State | undefined, { changed, touched }: Update): void {
    if (gist(entry.state) !== gist(state)) changed.push(entry);
    for (const item of lineage(entry.item)) {
      const above = this.entries.get(item);
      if (!above) continue;
      if (entry.state) above.counts[kindOf(entry.state)] -= 1;
      if (state) above.counts[kindOf(state)] += 1;
      touched.add(above);
    }
    entry.state = state;
  }
}

/** VS Code refuses an id with a NUL, which a title can hold. */
function idOf({ name }: Node): string {
  return `::${name.replaceAll("\0", "\\0")}`;
}

function labelOf(node: Node): string {
  return node.label || (node.status === "broken" ? "Build or collection error" : "Whole file");
}

/** Leaves out the lines, which move with every edit. */
function gist(state: State | undefined): string {
  if (!state) return "";
  const duration = "duration_ms" in state ? state.duration_ms : "";
  return `${state.status} ${duration} ${"failure" in state ? state.failure?.message : ""}`;
}

/** VS Code has no icon for a stale test, and gives a group the tick of any test in it, so words say the rest. */
export function staleness({ state, counts }: Entry): string | undefined {
  if (state?.status === "stale") return `stale: ${state.reason}`;
  if (state?.status === "never_run") return "not run yet";
  return counts.stale > 0 ? `${counts.stale} to run` : undefined;
}

function describe(entry: Entry): void {
  const skipped = entry.state?.status === "skipped" ? entry.state.reason : undefined;
  entry.item.description = forLabel(staleness(entry) ?? skipped ?? "") || undefined;
}
