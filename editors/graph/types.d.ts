// The data that `lsp/graph/graph_page.cpp` puts in the page, and the page's globals.

interface GraphNode {
  kind: "input" | "constant" | "call" | "structure";
  /** The operator, or what else the node is. */
  label: string;
  /** The binding's name, or empty. */
  name: string;
  type: string;
  /** The layer from the `span=` comment, or empty. */
  origin: string;
  /** Counted from 1. */
  line: number;
  faulty: boolean;
  /** Indices of earlier nodes. */
  inputs: number[];
}

interface GraphData {
  file: string;
  lines: string[];
  functions: { name: string; nodes: GraphNode[] }[];
}

interface Point {
  x: number;
  y: number;
}

/** A node's place; `x` and `y` are its centre. A link stands for a node of an earlier band. */
interface Box extends Point {
  index: number;
  width: number;
  height: number;
  rows: string[];
  link: boolean;
}

interface Arrow {
  points: Point[];
  label: Point & { text: string };
}

/** A run of nodes that is laid out and drawn as a unit. */
interface Band {
  top: number;
  bottom: number;
  boxes: Box[];
  arrows: Arrow[];
}

declare const dagre: typeof import("@dagrejs/dagre");
declare const acquireVsCodeApi: (() => { postMessage(message: unknown): void }) | undefined;
