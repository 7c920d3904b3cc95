// Starts the language server, and starts it afresh when a setting, the Python environment or the trust changes.
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { makeClient, type Views } from "./client";
import { Graphs } from "./graphs";
import { locateProgram, pythonEnvironments } from "./locate";
import { registerModels, reopenModels } from "./models";
import { ResultsView } from "./results";
import { taskProvider } from "./tasks";

let client: LanguageClient | undefined;
let restarts = Promise.resolve();

export async function deactivate(): Promise<void> {
  const stopping = client;
  client = undefined;
  if (stopping?.needsStop()) await stopping.dispose();
}

async function ask(method: string, params: object): Promise<unknown> {
  await restarts;
  if (!client) throw new Error("Baton's language server is not running.");
  return client.sendRequest(method, params);
}

async function replaceClient(views: Views): Promise<void> {
  const { output } = views;
  try {
    await deactivate();
    const program = await locateProgram();
    if (!program) return;
    output.appendLine(`Starting ${program.args[0] ?? program.command}`);
    client = makeClient(program, views);
    await client.start();
  } catch (error) {
    output.appendLine(`The language server did not start: ${String(error)}`);
  }
}

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("Baton");
  const graphs = new Graphs(ask, (error) => {
    output.appendLine(`The graph could not be updated: ${String(error)}`);
  });
  const showGraph = (source: string): Promise<void> => graphs.show(source);
  const results = new ResultsView();
  const restart = (): Promise<void> => (restarts = restarts.then(() => replaceClient({ graphs, results, output })));
  const followPython = async (): Promise<void> => {
    const listener = (await pythonEnvironments())?.onDidChangeActiveEnvironmentPath(restart);
    if (listener) context.subscriptions.push(listener);
  };
  context.subscriptions.push(
    output,
    graphs,
    results,
    registerModels(ask, context.workspaceState, showGraph),
    vscode.commands.registerCommand("baton.restart", restart),
    vscode.tasks.registerTaskProvider("baton", taskProvider),
    vscode.workspace.onDidGrantWorkspaceTrust(() => followPython().then(restart)),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("baton") && restart()),
  );
  // A graph that is being restored must find the first start already under way.
  restarts = followPython();
  await restart();
  // Opening a model's text waits for the extension to be active.
  void reopenModels(showGraph);
}
