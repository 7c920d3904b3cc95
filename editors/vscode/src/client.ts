// The connection to `baton lsp`. The server's commands become editor commands through the client library.
import * as vscode from "vscode";
import { type ExecuteCommandSignature, LanguageClient, type Middleware } from "vscode-languageclient/node";
import type { Graphs } from "./graphs";
import type { Program } from "./locate";
import { MODEL_SCHEME } from "./models";
import { showBeside } from "./navigation";
import type { Result, ResultsView } from "./results";

export interface Views {
  graphs: Graphs;
  results: ResultsView;
  output: vscode.OutputChannel;
}

interface Menu {
  choices: { title: string; command: string; arguments: unknown[] }[];
}

interface Question {
  question: { prompt: string; value: string };
}

async function showMenu({ choices }: Menu): Promise<void> {
  const chosen = await vscode.window.showQuickPick(choices.map((choice) => ({ label: choice.title, choice })));
  if (chosen) await vscode.commands.executeCommand(chosen.choice.command, ...chosen.choice.arguments);
}

async function showResult(views: Views, command: string, result: Result): Promise<void> {
  views.graphs.outdate(result.source);
  await (result.uri && command.startsWith("baton.show") ? showBeside(result.uri) : views.results.show(result));
}

async function executeCommand(views: Views, command: string, given: unknown[], next: ExecuteCommandSignature): Promise<unknown> {
  // A lens passes a string and a function's name, a menu passes a Uri, and the palette passes nothing.
  const [document = vscode.window.activeTextEditor?.document.uri, second, third] = given;
  const uri = document instanceof vscode.Uri ? document.toString() : (document as string | undefined);
  const name = typeof second === "string" ? second : undefined;
  if (command === "baton.showGraph" && uri) return views.graphs.show(uri, name);
  try {
    const reply = (await next(command, [uri, name, typeof third === "string" ? third : undefined])) as Result | Menu | Question | null;
    if (reply && "question" in reply) {
      const answer = await vscode.window.showInputBox(reply.question);
      return answer ? await executeCommand(views, command, [uri, name, answer], next) : null;
    }
    if (reply) await ("choices" in reply ? showMenu(reply) : showResult(views, command, reply));
    return reply;
  } catch (error) {
    // The user asked for that, so it is no failure.
    if (error instanceof vscode.CancellationError) return null;
    throw error;
  }
}

/** A snippet types the opening parenthesis, so nothing else would bring up the signature. */
const provideCompletionItem: Middleware["provideCompletionItem"] = async (document, position, context, token, next) => {
  const found = await next(document, position, context, token);
  for (const item of Array.isArray(found) ? found : (found?.items ?? [])) {
    if (item.kind === vscode.CompletionItemKind.Function && item.insertText instanceof vscode.SnippetString)
      item.command = { title: "Show the signature", command: "editor.action.triggerParameterHints" };
  }
  return found;
};

export function makeClient(program: Program, views: Views): LanguageClient {
  return new LanguageClient(
    "baton",
    "Baton",
    { command: program.command, args: [...program.args, "lsp"], options: { env: { ...process.env, ...program.env } } },
    {
      documentSelector: ["file", "untitled", MODEL_SCHEME].map((scheme) => ({ scheme, language: "relay" })),
      initializationOptions: {
        ...vscode.workspace.getConfiguration("baton"),
        trusted: vscode.workspace.isTrusted,
        clientShowsResults: true,
        clientShowsDetails: true,
        clientAsksQuestions: true,
      },
      middleware: { executeCommand: (...given) => executeCommand(views, ...given), provideCompletionItem },
      outputChannel: views.output,
    },
  );
}
