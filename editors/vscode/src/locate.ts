// Finds the `baton` program: a native one if there is one, and otherwise the WebAssembly build in the extension.
import { constants, existsSync, promises as fs } from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

/** How to start `baton`. Its own arguments follow `args`. */
export interface Program {
  command: string;
  args: string[];
  /** Added to the editor's environment. */
  env: Record<string, string>;
}

/** The part of the Python extension's interface that is used here. */
interface PythonApi {
  environments: {
    getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
    onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
  };
}

/** A workspace chooses its own interpreter, so one that is not trusted is not asked. */
export async function pythonEnvironments(): Promise<PythonApi["environments"] | undefined> {
  if (!vscode.workspace.isTrusted) return undefined;
  try {
    return (await vscode.extensions.getExtension<PythonApi>("ms-python.python")?.activate())?.environments;
  } catch {
    // A Python extension that fails to start leaves the other places to look in.
    return undefined;
  }
}

async function isProgram(file: string): Promise<boolean> {
  try {
    await fs.access(file, constants.X_OK);
    return (await fs.stat(file)).isFile();
  } catch {
    return false;
  }
}

async function environmentFolders(workspace: vscode.Uri | undefined): Promise<string[]> {
  // The Python extension names either an interpreter or the root of an environment.
  const active = (await pythonEnvironments())?.getActiveEnvironmentPath(workspace).path;
  const local = workspace && vscode.workspace.isTrusted ? path.join(workspace.fsPath, ".venv") : undefined;
  const roots = [active, process.env.VIRTUAL_ENV, process.env.CONDA_PREFIX, local];
  const folders = roots.flatMap((root) => (root ? [path.join(root, "bin")] : []));
  return active ? [path.dirname(active), ...folders] : folders;
}

async function candidates(setting: string): Promise<string[]> {
  const workspace = vscode.workspace.workspaceFolders?.[0]?.uri;
  const root = workspace?.fsPath ?? os.homedir();
  const name = (setting || "baton").replace(/^~(?=[\\/])/, os.homedir()).replace("${workspaceFolder}", root);
  if (name !== path.basename(name)) return [path.resolve(root, name)];
  const folders = [...(await environmentFolders(workspace)), ...(process.env.PATH ?? "").split(path.delimiter)];
  // A relative entry of the PATH would be looked up in the workspace.
  return folders.filter((folder) => path.isAbsolute(folder)).map((folder) => path.join(folder, name));
}

async function explainAbsence(setting: string): Promise<void> {
  const message = setting
    ? `The setting baton.path is "${setting}", which is not a program.`
    : "The baton program is neither in the active Python environment nor on the PATH. " +
      'Install it with "pip install ." in a checkout of Baton, or set baton.path.';
  const choice = await vscode.window.showErrorMessage(message, "Open Settings", "Look Again");
  if (choice === "Open Settings") await vscode.commands.executeCommand("workbench.action.openSettings", "baton.path");
  if (choice === "Look Again") await vscode.commands.executeCommand("baton.restart");
}

/** The editor's own program serves as Node, so the user needs none. An extension can be packaged without this build. */
function bundledProgram(): Program | undefined {
  const script = path.join(__dirname, "baton.js");
  return existsSync(script) ? { command: process.execPath, args: [script], env: { ELECTRON_RUN_AS_NODE: "1" } } : undefined;
}

/** Where there is no program, or the setting names none, the user is told what to do. */
export async function locateProgram(): Promise<Program | undefined> {
  const setting = vscode.workspace.getConfiguration("baton").get<string>("path", "");
  for (const file of await candidates(setting)) {
    if (await isProgram(file)) return { command: file, args: [], env: {} };
  }
  const bundled = bundledProgram();
  if (setting || !bundled) void explainAbsence(setting);
  return bundled;
}
