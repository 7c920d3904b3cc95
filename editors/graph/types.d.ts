// The data that `lsp/graph/graph_data.cpp` gives the page, and the page's own structures.

interface GraphNode {
  /** A weight is a parameter or a constant that the file of weights has. */
  kind: "input" | "weight" | "constant" | "call" | "structure";
  /** The operator, or what else the node is. */
  label: string;
  /** The binding's name, or empty. */
  name: string;
  type: string;
  /** The layer from the `span=` comment, or empty. */
  origin: string;
  /** Both count from 1. */
  line: number;
  lastLine: number;
  faulty: boolean;
  errors?: string;
  /** Indices of earlier nodes. */
  inputs: number[];
  /** A call's kind of work, which is also a class of the style sheet. */
  family?: string;
  /** Those that are written. */
  attributes?: Record<string, string>;
  /** The external compiler that the called function goes to. */
  compiler?: string;
  /** The range and mean of a weight's elements. */
  values?: string;
  lastRun?: string;
  /** The time of the kernels that do most of their work here. */
  milliseconds?: number;
  /** The line that has the time of the kernel that the node was fused into. */
  timedWithLine?: number;
}

interface Operator {
  doc: string;
  arguments: string[];
  defaults: Record<string, string>;
}

interface GraphData {
  file: string;
  /** The function to show first. */
  start: string;
  lines: string[];
  operators: Record<string, Operator>;
  functions: { name: string; compiler?: string; nodes: GraphNode[] }[];
}

type EditorMessage =
  | { type: "data"; data: GraphData; source: string }
  | { type: "cursor"; line: number }
  | { type: "function"; name: string }
  | { type: "weights"; values: Record<string, string> };

/** A fold, or the index of a step: a node that is no leaf. */
type Part = Fold | number;

interface Fold {
  key: string;
  label: string;
  parts: Part[];
  /** All that are inside, at any depth. */
  steps: number[];
  /** How many like blocks it is made of, or 0. */
  repeats: number;
  startsOpen: boolean;
}

/** A node of the folded graph; its `inputs` are positions in that graph. */
interface Shown extends GraphNode {
  key: string;
  /** Among the function's nodes; for a fold, its first step. */
  index: number;
  /** Its operands among the function's nodes, one for each input. */
  sources: number[];
  isWeight: boolean;
  fold?: Fold;
  /** How many inputs of a closed fold have no box. */
  hiddenInputs?: number;
}

/** Nodes and folds are named by their keys. */
interface ViewState {
  /** The document's URI, by which the editor restores the view. */
  source?: string;
  function: string;
  search: string;
  colouring: string;
  /** Whether each fold that the user has opened or closed is open. */
  folds: Record<string, boolean>;
  /** The middle of the canvas, from the top of a node. */
  place?: Point & { key: string; scale: number };
  selected?: string;
  /** The node that the search or the cursor last led to. */
  revealed?: string;
}

type Direction = "operand" | "user" | "previous" | "next";

interface Fact {
  name: string;
  value?: string;
  note?: string;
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
  label: Point & { text: string; width: number };
}

/** A run of nodes that is laid out and drawn as a unit. */
interface Band {
  top: number;
  bottom: number;
  boxes: Box[];
  arrows: Arrow[];
}

declare const dagre: typeof import("@dagrejs/dagre");
declare const acquireVsCodeApi:
  | (() => { postMessage(message: unknown): void; getState(): ViewState | undefined; setState(state: ViewState): void })
  | undefined;
