// Models' files as text. VS Code edits only what a file system gives it, so a model's text lives under a scheme of
// its own, and the server turns the file into text and back.
import * as path from "node:path";
import * as vscode from "vscode";
import type { Ask } from "./graphs";

export const MODEL_SCHEME = "baton-model";
const MODEL_NAME = /\.(onnx|tflite)$/i;

type Saved = { stamp: string } | { conflict: true };

const onDisk = (uri: vscode.Uri): vscode.Uri => uri.with({ scheme: "file" });
const isSame = (a: vscode.Uri, b: vscode.Uri): boolean => a.toString() === b.toString();

function tabsOf(isWanted: (input: unknown) => boolean): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter((tab) => isWanted(tab.input));
}

/** The other files pass through, since the Save As dialog stays within the scheme. */
class ModelFiles implements vscode.FileSystemProvider {
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changed.event;
  /** Save As first creates an empty file, which stays in memory until its text comes. */
  private readonly blanks = new Set<string>();

  /** `stamps` says which state of each file its text was made from. It outlasts the window, as unsaved text does. */
  constructor(
    private readonly ask: Ask,
    private readonly stamps: vscode.Memento,
  ) {}

  watch(uri: vscode.Uri): vscode.Disposable {
    const folder = onDisk(vscode.Uri.joinPath(uri, ".."));
    const watcher = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(folder, "*"));
    const report = (type: vscode.FileChangeType) => (file: vscode.Uri) => {
      if (isSame(file, onDisk(uri))) this.changed.fire([{ type, uri }]);
    };
    watcher.onDidCreate(report(vscode.FileChangeType.Created));
    watcher.onDidChange(report(vscode.FileChangeType.Changed));
    watcher.onDidDelete(report(vscode.FileChangeType.Deleted));
    return watcher;
  }

  /** The size of a model says nothing of its text, and would make VS Code refuse it as too large. */
  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    if (this.blanks.has(uri.path)) return { type: vscode.FileType.File, ctime: 0, mtime: 0, size: 0 };
    const stat = await vscode.workspace.fs.stat(onDisk(uri));
    if (!MODEL_NAME.test(uri.path)) return stat;
    return { ...stat, size: 0, permissions: /\.onnx$/i.test(uri.path) ? stat.permissions : vscode.FilePermission.Readonly };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    if (this.blanks.has(uri.path)) return new Uint8Array();
    if (!MODEL_NAME.test(uri.path)) return vscode.workspace.fs.readFile(onDisk(uri));
    const { text, stamp } = (await this.ask("baton/openModel", { uri: uri.toString() })) as { text: string; stamp: string };
    await this.stamps.update(uri.toString(), stamp);
    return Buffer.from(text);
  }

  async writeFile(uri: vscode.Uri, content: Uint8Array): Promise<void> {
    const text = new TextDecoder().decode(content);
    const original = this.copiedModel(uri, text);
    if (original) {
      await this.save(uri, { uri: original.toString(), text, as: uri.toString() });
    } else if (text === "" && !(await this.exists(uri))) {
      this.blanks.add(uri.path);
    } else if (!MODEL_NAME.test(uri.path)) {
      await vscode.workspace.fs.writeFile(onDisk(uri), content);
    } else if (!(await this.save(uri, { uri: uri.toString(), text, stamp: this.stamps.get(uri.toString()) }))) {
      const message = `${path.basename(uri.path)} has been changed by another program since it was opened.`;
      const choice = await vscode.window.showWarningMessage(message, { modal: true }, "Overwrite");
      if (!choice) throw new Error("The file has changed on disk.");
      await this.save(uri, { uri: uri.toString(), text });
    }
  }

  readDirectory = (uri: vscode.Uri): Thenable<[string, vscode.FileType][]> => vscode.workspace.fs.readDirectory(onDisk(uri));
  createDirectory = (uri: vscode.Uri): Thenable<void> => vscode.workspace.fs.createDirectory(onDisk(uri));

  delete(uri: vscode.Uri): never {
    throw vscode.FileSystemError.NoPermissions(uri);
  }

  rename(uri: vscode.Uri): never {
    throw vscode.FileSystemError.NoPermissions(uri);
  }

  /** Save As writes the active model's text to a file that no tab shows. The weights must come from that model. */
  private copiedModel(target: vscode.Uri, text: string): vscode.Uri | undefined {
    const active = vscode.window.activeTextEditor?.document;
    if (active?.uri.scheme !== MODEL_SCHEME || !MODEL_NAME.test(active.uri.path) || active.getText() !== text) return undefined;
    const shown = tabsOf((input) => input instanceof vscode.TabInputText && isSame(input.uri, target));
    return shown.length === 0 && !isSame(active.uri, target) ? active.uri : undefined;
  }

  private async exists(uri: vscode.Uri): Promise<boolean> {
    return this.stat(uri).then(() => true, () => false);
  }

  /** False if the file has changed since the stamp. */
  private async save(target: vscode.Uri, params: object): Promise<boolean> {
    const saved = (await this.ask("baton/saveModel", params)) as Saved;
    if ("conflict" in saved) return false;
    this.blanks.delete(target.path);
    await this.stamps.update(target.toString(), saved.stamp);
    return true;
  }
}

type ShowGraph = (source: string) => Promise<void>;

/** Shows a model's text and graph, and closes the tabs that stand for the file itself. */
async function openAsText(file: vscode.Uri, viewColumn: vscode.ViewColumn | undefined, showGraph: ShowGraph): Promise<void> {
  const uri = file.with({ scheme: MODEL_SCHEME });
  try {
    await vscode.window.showTextDocument(uri, { viewColumn, preview: false });
    await showGraph(uri.toString());
  } catch (error) {
    void vscode.window.showErrorMessage(error instanceof Error ? error.message : String(error));
  }
  const isOfFile = (input: unknown): boolean =>
    (input instanceof vscode.TabInputCustom || input instanceof vscode.TabInputText) && isSame(input.uri, file);
  await vscode.window.tabGroups.close(tabsOf(isOfFile));
}

/** Only a custom editor can claim a click on a file. This one hands over to the text editor. */
function opener(showGraph: ShowGraph): vscode.CustomReadonlyEditorProvider {
  return {
    openCustomDocument: (uri) => ({ uri, dispose: () => undefined }),
    resolveCustomEditor(document, panel) {
      void openAsText(document.uri, panel.viewColumn, showGraph);
    },
  };
}

/** A file that was opened before VS Code knew of the custom editor shows its bytes. */
export async function reopenModels(showGraph: ShowGraph): Promise<void> {
  for (const { input, group, isDirty } of tabsOf(() => true)) {
    if (input instanceof vscode.TabInputText && input.uri.scheme === "file" && MODEL_NAME.test(input.uri.path) && !isDirty) {
      await openAsText(input.uri, group.viewColumn, showGraph);
    }
  }
}

export function registerModels(ask: Ask, stamps: vscode.Memento, showGraph: ShowGraph): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.workspace.registerFileSystemProvider(MODEL_SCHEME, new ModelFiles(ask, stamps), { isCaseSensitive: process.platform === "linux" }),
    vscode.window.registerCustomEditorProvider("baton.model", opener(showGraph), { supportsMultipleEditorsPerDocument: true }),
  );
}
