// Opening files on behalf of a view.
import * as vscode from "vscode";

/** The line counts from 0. An editor that shows the file already is used again. */
export async function goToLine(uri: string, line: number): Promise<void> {
  const target = vscode.Uri.parse(uri);
  const visible = vscode.window.visibleTextEditors.find((editor) => editor.document.uri.toString() === target.toString());
  await vscode.window.showTextDocument(target, {
    viewColumn: visible?.viewColumn ?? vscode.ViewColumn.One,
    selection: new vscode.Range(line, 0, line, 0),
  });
}

export async function showBeside(uri: string): Promise<void> {
  const options = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true, preview: true };
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), options);
}
