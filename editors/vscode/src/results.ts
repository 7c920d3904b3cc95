// The Baton panel, which keeps the latest result of each command on each document.
import * as path from "node:path";
import * as vscode from "vscode";
import { goToLine } from "./navigation";

interface Detail {
  label: string;
  note: string;
  uri?: string;
  /** Counted from 0. */
  line?: number;
}

/** What a command of the server answers. */
export interface Result {
  success: boolean;
  title: string;
  message: string;
  /** The document that it ran on. */
  source: string;
  /** The file that it wrote. */
  uri?: string;
  details: { title: string; items: Detail[] }[];
}

class Row extends vscode.TreeItem {
  parent?: Row;

  constructor(
    label: string,
    readonly children: Row[] = [],
    readonly detail?: Detail,
  ) {
    super(label, children.length > 0 ? vscode.TreeItemCollapsibleState.Expanded : vscode.TreeItemCollapsibleState.None);
    for (const child of children) child.parent = this;
    this.description = detail?.note;
    // A string, unlike Markdown, cannot make a link of a name in the program.
    this.tooltip = [label, detail?.note].filter(Boolean).join("\n");
    if (!detail?.uri) return;
    this.command = { title: "Go to Line", command: "baton.goToDetail", arguments: [detail] };
    this.iconPath = new vscode.ThemeIcon("go-to-file");
  }
}

let rowsMade = 0;

function rowOf(result: Result): Row {
  // A row holds one line, so each sentence gets its own.
  const sentences = result.message.split(/(?<=\.) (?=[A-Z])/).map((sentence) => new Row(sentence));
  const lists = result.details.map(({ title, items }) => new Row(title, items.map((item) => new Row(item.label, [], item))));
  const row = new Row(`${result.title}: ${path.basename(vscode.Uri.parse(result.source).path)}`, [...sentences, ...lists]);
  row.id = String(++rowsMade);
  row.description = new Date().toLocaleTimeString();
  row.iconPath = new vscode.ThemeIcon(result.success ? "pass" : "error");
  return row;
}

/** Where a line is after an edit; one inside the replaced text goes to its start. */
function movedLine(line: number, { range, text }: vscode.TextDocumentContentChangeEvent): number {
  const isBelow = line > range.end.line || (line === range.end.line && range.end.character === 0);
  if (!isBelow) return Math.min(line, range.start.line);
  return line + text.split("\n").length - 1 - (range.end.line - range.start.line);
}

export class ResultsView implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  /** The newest first. */
  private entries: { result: Result; row: Row; isStale: boolean }[] = [];
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly tree = vscode.window.createTreeView("baton.results", { treeDataProvider: this });
  private readonly parts = vscode.Disposable.from(
    this.tree,
    this.changed,
    vscode.commands.registerCommand("baton.goToDetail", ({ uri = "", line = 0 }: Detail) => goToLine(uri, line)),
    vscode.workspace.onDidChangeTextDocument((edit) => {
      this.followEdit(edit);
    }),
  );

  getTreeItem = (row: Row): Row => row;
  getParent = (row: Row): Row | undefined => row.parent;
  getChildren = (row?: Row): Row[] => row?.children ?? this.entries.map((entry) => entry.row);

  async show(result: Result): Promise<void> {
    const row = rowOf(result);
    const others = this.entries.filter((old) => old.result.title !== result.title || old.result.source !== result.source);
    this.entries = [{ result, row, isStale: false }, ...others];
    this.changed.fire(undefined);
    // Revealing fails, harmlessly, if a newer result has replaced the row meanwhile.
    await this.tree.reveal(row, { select: false }).then(undefined, () => undefined);
  }

  dispose(): void {
    this.parts.dispose();
  }

  private followEdit({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.length === 0) return;
    const isEdited = (uri?: string): boolean => uri !== undefined && vscode.Uri.parse(uri).toString() === document.uri.toString();
    for (const entry of this.entries) {
      for (const detail of entry.result.details.flatMap((list) => list.items)) {
        if (isEdited(detail.uri)) detail.line = contentChanges.reduce(movedLine, detail.line ?? 0);
      }
      if (entry.isStale || !isEdited(entry.result.source)) continue;
      entry.isStale = true;
      entry.row.description = `${String(entry.row.description)}, before the last edit`;
      this.changed.fire(undefined);
    }
  }
}
