// Tasks of type `baton`, whose findings go to the Problems panel.
import * as vscode from "vscode";
import { locateProgram, type Program } from "./locate";

interface Definition extends vscode.TaskDefinition {
  command: string;
  args?: string[];
}

const OFFERED: Definition[] = [
  { type: "baton", command: "check", args: ["."] },
  { type: "baton", command: "lint", args: ["."] },
  { type: "baton", command: "fmt", args: ["."] },
  { type: "baton", command: "compile", args: ["${file}", "-o", "${fileDirname}/${fileBasenameNoExtension}.so"] },
];

function makeTask(program: Program, definition: Definition, scope: vscode.Task["scope"], name: string): vscode.Task {
  const words = [...program.args, definition.command, ...(definition.args ?? [])];
  const execution = new vscode.ProcessExecution(program.command, words, { env: program.env });
  const task = new vscode.Task(definition, scope ?? vscode.TaskScope.Workspace, name, "baton", execution, "$baton");
  if (definition.command !== "fmt") task.group = vscode.TaskGroup.Build;
  return task;
}

export const taskProvider: vscode.TaskProvider = {
  async provideTasks() {
    const program = vscode.workspace.isTrusted && (await locateProgram());
    if (!program) return [];
    return (vscode.workspace.workspaceFolders ?? []).flatMap((folder) =>
      OFFERED.map((definition) => makeTask(program, definition, folder, definition.command)),
    );
  },
  async resolveTask(task) {
    const program = vscode.workspace.isTrusted && (await locateProgram());
    return program ? makeTask(program, task.definition as Definition, task.scope, task.name) : undefined;
  },
};
