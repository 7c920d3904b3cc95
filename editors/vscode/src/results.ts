// Shows what the server's commands make, beside the source.
import * as path from "node:path";
import * as vscode from "vscode";

/** What a `baton.show…` command answers when it succeeds. */
export interface Shown {
  /** The generated file. */
  uri: string;
  /** The document that it was made from. */
  source: string;
}

const graphs = new Map<string, vscode.WebviewPanel>();

async function goToLine(source: vscode.Uri, line: number): Promise<void> {
  const visible = vscode.window.visibleTextEditors.find((editor) => editor.document.uri.toString() === source.toString());
  await vscode.window.showTextDocument(source, {
    viewColumn: visible?.viewColumn ?? vscode.ViewColumn.One,
    selection: new vscode.Range(line - 1, 0, line - 1, 0),
  });
}

function openGraphPanel(source: string): vscode.WebviewPanel {
  const uri = vscode.Uri.parse(source);
  const panel = vscode.window.createWebviewPanel(
    "baton.graph",
    `Graph of ${path.basename(uri.path)}`,
    { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
    { enableScripts: true, localResourceRoots: [], retainContextWhenHidden: true },
  );
  panel.webview.onDidReceiveMessage((message: { line: number }) => goToLine(uri, message.line));
  panel.onDidDispose(() => graphs.delete(source));
  graphs.set(source, panel);
  return panel;
}

export async function showGraph(shown: Shown): Promise<void> {
  const page = await vscode.workspace.fs.readFile(vscode.Uri.parse(shown.uri));
  const panel = graphs.get(shown.source) ?? openGraphPanel(shown.source);
  panel.webview.html = Buffer.from(page).toString("utf8");
  panel.reveal(undefined, true);
}

export async function showCode(shown: Shown): Promise<void> {
  const options = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true, preview: true };
  await vscode.window.showTextDocument(vscode.Uri.parse(shown.uri), options);
}
