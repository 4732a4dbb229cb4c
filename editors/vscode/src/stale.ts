// Says in the editor which tests have no result that holds, since the gutter has no icon for that.

import * as vscode from "vscode";
import { staleness, type Tree } from "./tree";

export class StaleNotes implements vscode.Disposable {
  private readonly style = vscode.window.createTextEditorDecorationType({
    after: { color: new vscode.ThemeColor("editorCodeLens.foreground"), fontStyle: "italic", margin: "0 0 0 2em" },
  });

  constructor(private readonly tree: Tree) {}

  draw(): void {
    // The lenses say the same.
    const hasLenses = vscode.workspace.getConfiguration("tctx").get("testLenses");
    for (const editor of vscode.window.visibleTextEditors) {
      const notes = new Map<number, vscode.DecorationOptions>();
      for (const entry of hasLenses ? [] : this.tree.inFile(editor.document.uri)) {
        const [line, note] = [entry.item.range?.start.line ?? 0, staleness(entry)];
        if (!note || line >= editor.document.lineCount) continue;
        const { end } = editor.document.lineAt(line).range;
        const renderOptions = { after: { contentText: `○ ${note}` } };
        notes.set(line, { range: new vscode.Range(end, end), renderOptions });
      }
      editor.setDecorations(this.style, [...notes.values()]);
    }
  }

  dispose(): void {
    this.style.dispose();
  }
}
