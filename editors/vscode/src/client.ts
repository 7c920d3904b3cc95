// The connection to `baton lsp`. The server's commands become editor commands through the client library.
import * as vscode from "vscode";
import { type ExecuteCommandSignature, LanguageClient } from "vscode-languageclient/node";
import { type Shown, showCode, showGraph } from "./results";

async function executeCommand(command: string, given: unknown[], next: ExecuteCommandSignature): Promise<unknown> {
  // A lens passes a string, a menu passes a Uri, and the palette passes nothing.
  const [document = vscode.window.activeTextEditor?.document.uri, ...rest] = given;
  const uri = document instanceof vscode.Uri ? document.toString() : document;
  const result = (await next(command, [uri, ...rest])) as Partial<Shown> | null;
  if (result?.uri && command.startsWith("baton.show")) {
    await (command === "baton.showGraph" ? showGraph : showCode)(result as Shown);
  }
  return result;
}

export function makeClient(program: string, outputChannel: vscode.OutputChannel): LanguageClient {
  return new LanguageClient(
    "baton",
    "Baton",
    { command: program, args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "relay" })),
      initializationOptions: {
        ...vscode.workspace.getConfiguration("baton"),
        trusted: vscode.workspace.isTrusted,
        clientShowsResults: true,
      },
      middleware: { executeCommand },
      outputChannel,
    },
  );
}
