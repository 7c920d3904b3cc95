// The graph views, each kept in step with its document's text and cursor.
import * as path from "node:path";
import * as vscode from "vscode";
import { goToLine } from "./navigation";

const VIEW_TYPE = "baton.graph";
const PAGE_OPTIONS = { enableScripts: true, localResourceRoots: [] };
/** How long typing must pause before the graph is made again, in milliseconds. */
const PAUSE = 150;

/** Sends a request to the language server, once that is running. */
export type Ask = (method: string, params: object) => Promise<unknown>;

type PageMessage =
  | { type: "ready" }
  | { type: "goTo"; line: number }
  | { type: "weights"; function: string; labels: string[] }
  | { type: "save"; name: string; svg: string };

class Graph {
  private timer?: NodeJS.Timeout;
  private isStale = false;
  /** Counted from 1. It waits here while the page's line numbers are out of date. */
  private cursor?: number;

  constructor(
    readonly panel: vscode.WebviewPanel,
    private readonly source: string,
    private readonly ask: Ask,
    private readonly log: (error: unknown) => void,
  ) {
    panel.webview.onDidReceiveMessage((message: PageMessage) => this.receive(message).catch(log));
    panel.onDidChangeViewState(() => {
      if (this.isStale) this.schedule();
    });
    panel.onDidDispose(() => {
      clearTimeout(this.timer);
    });
  }

  async load(name?: string): Promise<void> {
    this.panel.webview.html = (await this.request("baton/graphPage", { function: name })) as string;
  }

  outdate(): void {
    this.isStale = true;
    this.schedule();
  }

  followCursor(line: number): void {
    this.cursor = line;
    this.schedule();
  }

  private schedule(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.catchUp().catch(this.log), PAUSE);
  }

  private async catchUp(): Promise<void> {
    if (!this.panel.visible) return;
    const line = this.cursor;
    this.cursor = undefined;
    if (this.isStale) {
      this.isStale = false;
      const data = await this.request("baton/graphData", {});
      await this.panel.webview.postMessage({ type: "data", data, source: this.source });
    }
    if (line !== undefined) await this.panel.webview.postMessage({ type: "cursor", line });
  }

  /** The graph may outlive the document's editor, and the server knows only documents that are open. */
  private async request(method: string, params: object): Promise<unknown> {
    await vscode.workspace.openTextDocument(vscode.Uri.parse(this.source));
    return this.ask(method, { textDocument: { uri: this.source }, ...params });
  }

  private async receive(message: PageMessage): Promise<void> {
    switch (message.type) {
      case "ready":
        this.outdate();
        break;
      case "goTo":
        await goToLine(this.source, message.line - 1);
        break;
      case "weights":
        await this.panel.webview.postMessage({ type: "weights", values: await this.request("baton/graphWeights", message) });
        break;
      case "save":
        await this.save(message.name, message.svg);
    }
  }

  private async save(name: string, svg: string): Promise<void> {
    const source = vscode.Uri.parse(this.source);
    const defaultUri = source.scheme === "untitled" ? undefined : vscode.Uri.joinPath(source.with({ scheme: "file" }), "..", path.basename(name));
    const target = await vscode.window.showSaveDialog({ defaultUri, filters: { SVG: ["svg"] } });
    if (!target) return;
    await vscode.workspace.fs
      .writeFile(target, Buffer.from(svg))
      .then(undefined, (error: unknown) => vscode.window.showErrorMessage(`The graph was not saved. ${String(error)}`));
  }
}

export class Graphs implements vscode.Disposable {
  private readonly bySource = new Map<string, Graph>();
  private readonly parts = vscode.Disposable.from(
    vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
      deserializeWebviewPanel: (panel, state?: { source?: string }) => this.restore(panel, state?.source),
    }),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length > 0) this.outdate(document.uri.toString());
    }),
    vscode.window.onDidChangeTextEditorSelection(({ textEditor, selections }) => {
      this.bySource.get(textEditor.document.uri.toString())?.followCursor(selections[0].active.line + 1);
    }),
  );

  constructor(
    private readonly ask: Ask,
    private readonly log: (error: unknown) => void,
  ) {}

  /** The function's name has no `@`. */
  async show(source: string, name?: string): Promise<void> {
    const open = this.bySource.get(source)?.panel;
    if (open) {
      open.reveal(undefined, true);
      if (name !== undefined) await open.webview.postMessage({ type: "function", name: `@${name}` });
      return;
    }
    const panel = vscode.window.createWebviewPanel(
      VIEW_TYPE,
      `Graph of ${path.basename(vscode.Uri.parse(source).path)}`,
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      { ...PAGE_OPTIONS, retainContextWhenHidden: true },
    );
    await this.adopt(panel, source, name);
  }

  /** Has the document's graph, if it has one, fetched again. */
  outdate(source: string): void {
    this.bySource.get(source)?.outdate();
  }

  dispose(): void {
    this.parts.dispose();
  }

  private async restore(panel: vscode.WebviewPanel, source?: string): Promise<void> {
    panel.webview.options = PAGE_OPTIONS;
    if (source === undefined || this.bySource.has(source)) panel.dispose();
    else await this.adopt(panel, source).catch(this.log);
  }

  private async adopt(panel: vscode.WebviewPanel, source: string, name?: string): Promise<void> {
    const graph = new Graph(panel, source, this.ask, this.log);
    this.bySource.set(source, graph);
    panel.onDidDispose(() => this.bySource.delete(source));
    try {
      await graph.load(name);
    } catch (error) {
      panel.dispose();
      throw error;
    }
  }
}
