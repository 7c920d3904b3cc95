// Starts the language server, and starts it afresh when a setting, the Python environment or the trust changes.
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { makeClient } from "./client";
import { locateProgram, pythonEnvironments } from "./locate";
import { taskProvider } from "./tasks";

let client: LanguageClient | undefined;
let restarts = Promise.resolve();

export async function deactivate(): Promise<void> {
  const stopping = client;
  client = undefined;
  if (stopping?.needsStop()) await stopping.dispose();
}

async function replaceClient(output: vscode.OutputChannel): Promise<void> {
  try {
    await deactivate();
    const program = await locateProgram();
    if (!program) return;
    output.appendLine(`Starting ${program}`);
    client = makeClient(program, output);
    await client.start();
  } catch (error) {
    output.appendLine(`The language server did not start: ${String(error)}`);
  }
}

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("Baton");
  const restart = (): Promise<void> => (restarts = restarts.then(() => replaceClient(output)));
  const followPython = async (): Promise<void> => {
    const listener = (await pythonEnvironments())?.onDidChangeActiveEnvironmentPath(restart);
    if (listener) context.subscriptions.push(listener);
  };
  context.subscriptions.push(
    output,
    vscode.commands.registerCommand("baton.restart", restart),
    vscode.tasks.registerTaskProvider("baton", taskProvider),
    vscode.workspace.onDidGrantWorkspaceTrust(() => followPython().then(restart)),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("baton") && restart()),
  );
  await followPython();
  await restart();
}
