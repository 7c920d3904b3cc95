// Places the nodes of one function. Layered layout takes more than linear time, so the graph is cut
// where few values are live, and dagre lays out one band at a time.
/* exported Layout, durationText */

const MIN_BAND = 30;
const MAX_BAND = 90;
const CHARACTER_WIDTH = 7.3;
const ROW_HEIGHT = 16;
const MAX_ROWS = 8;
const MAX_ROW_LENGTH = 56;

/** Imported layers have long paths for names, which differ most at their ends. @param {string} text */
function clipped(text) {
  return text.length > MAX_ROW_LENGTH ? `${text.slice(0, 8)}…${text.slice(9 - MAX_ROW_LENGTH)}` : text;
}

/** @param {number} milliseconds */
function durationText(milliseconds) {
  return milliseconds < 1 ? `${(1000 * milliseconds).toFixed(1)} µs` : `${milliseconds.toFixed(2)} ms`;
}

/**
 * Splits the nodes other than weights into runs, each ending where the fewest values are live.
 * @param {GraphNode[]} nodes
 * @param {boolean[]} isWeight
 */
function cutIntoRuns(nodes, isWeight) {
  const order = [...nodes.keys()].filter((index) => !isWeight[index]);
  /** @type {Map<number, number>} */
  const lastUse = new Map();
  for (const index of order) for (const input of nodes[index].inputs) lastUse.set(input, index);
  let count = 0;
  const live = order.map((index) => {
    const ending = [...new Set(nodes[index].inputs)].filter((input) => !isWeight[input] && lastUse.get(input) === index);
    return (count += Number(lastUse.has(index)) - ending.length);
  });
  const runs = [];
  for (let begin = 0; begin < order.length; ) {
    let end = order.length;
    if (end - begin > MAX_BAND) {
      const choices = live.slice(begin + MIN_BAND, begin + MAX_BAND);
      end = begin + MIN_BAND + choices.indexOf(Math.min(...choices)) + 1;
    }
    runs.push(order.slice(begin, end));
    begin = end;
  }
  return runs;
}

class Layout {
  /**
   * @param {Shown[]} nodes
   * @param {GraphNode[]} unfolded What the nodes' `sources` refer to.
   */
  constructor(nodes, unfolded) {
    this.unfolded = unfolded;
    this.nodes = nodes;
    this.isWeight = nodes.map((node) => node.isWeight);
    this.runs = cutIntoRuns(nodes, this.isWeight);
    /** @type {Band[]} */
    this.bands = [];
    /** The box in which each node is first shown. @type {Map<number, Box>} */
    this.boxes = new Map();
  }

  get complete() {
    return this.bands.length === this.runs.length;
  }

  /** Lays out as much as is needed to find the node. @param {number} index */
  boxOf(index) {
    while (!this.boxes.has(index) && !this.complete) this.extend();
    return this.boxes.get(index);
  }

  /** Lays out one more band, below the others. */
  extend() {
    const run = this.runs[this.bands.length];
    const joint = this.boxes.get(this.runs[this.bands.length - 1]?.at(-1) ?? -1);
    const { boxes, arrows } = this.placeRun(run, joint?.index);
    const stub = boxes.find((box) => box.index === joint?.index);
    const top = this.bands.at(-1)?.bottom ?? 0;
    const shift = (joint?.x ?? 0) - (stub ?? boxes[0]).x;
    for (const point of [...boxes, ...arrows.flatMap((arrow) => [arrow.label, ...arrow.points])]) {
      point.x += shift;
      point.y += stub ? top : top + ROW_HEIGHT;
    }
    for (const arrow of arrows) {
      if (joint && arrow.from === joint.index) arrow.points[0] = { x: joint.x, y: joint.y + joint.height / 2 };
    }
    for (const box of boxes.filter((box) => !box.link)) {
      for (const index of [box.index, ...this.weightsOf(box.index)]) {
        if (!this.boxes.has(index)) this.boxes.set(index, box);
      }
    }
    const bottom = boxes.reduce((lowest, box) => Math.max(lowest, box.y + box.height / 2), top);
    this.bands.push({ top, bottom, boxes: boxes.filter((box) => box !== stub), arrows });
  }

  /**
   * @param {number[]} run
   * @param {number | undefined} joint The last node of the band above; its arrows are drawn unbroken.
   */
  placeRun(run, joint) {
    const graph = new dagre.graphlib.Graph().setGraph({ nodesep: 24, ranksep: 20 });
    const boxes = run.map((index) => this.makeBox(index, false));
    for (const box of boxes) graph.setNode(String(box.index), box);
    const edges = run.flatMap((to) =>
      [...new Set(this.nodes[to].inputs)].filter((from) => !this.isWeight[from]).map((from) => ({ from, to })),
    );
    const arrows = edges.map(({ from, to }) => {
      if (!graph.hasNode(String(from))) {
        const link = { ...this.makeBox(from, true), ...(from === joint ? { width: 1, height: 1 } : {}) };
        boxes.push(link);
        graph.setNode(String(from), link);
      }
      const text = clipped(this.typesBetween(from, to));
      const width = text.length * CHARACTER_WIDTH;
      const label = { text, width, height: ROW_HEIGHT, labelpos: "c", x: 0, y: 0, points: [] };
      graph.setEdge(String(from), String(to), label);
      return { from, label };
    });
    dagre.layout(graph);
    /** @param {Point[]} points */
    const copied = (points) => points.map(({ x, y }) => ({ x, y }));
    return { boxes, arrows: arrows.map((arrow) => ({ ...arrow, points: copied(arrow.label.points) })) };
  }

  /**
   * One arrow from a fold may carry several of its values.
   * @param {number} from
   * @param {number} to
   */
  typesBetween(from, to) {
    const { inputs, sources } = this.nodes[to];
    const values = [...new Set(sources.filter((_, at) => inputs[at] === from))];
    return this.unfolded[values[0]].type + (values.length > 1 ? ` and ${values.length - 1} more` : "");
  }

  /** @param {number} index */
  weightsOf(index) {
    return this.nodes[index].inputs.filter((input) => this.isWeight[input]);
  }

  /**
   * @param {number} index
   * @param {boolean} link
   * @returns {Box}
   */
  makeBox(index, link) {
    const node = this.nodes[index];
    const weights = this.weightsOf(index).map((input) => `${this.nodes[input].label} ${this.nodes[input].type}`);
    const title = node.name ? `${node.name} = ${node.label}` : node.label;
    const notes = [
      node.fold && `▸ ${node.fold.steps.length} nodes${node.hiddenInputs ? `, ${node.hiddenInputs} inputs` : ""}`,
      node.compiler && `offloaded to ${node.compiler}`,
      node.milliseconds !== undefined && durationText(node.milliseconds),
    ].filter(Boolean);
    const all = link ? [`↑ ${node.name || node.label}`] : [title, ...(notes.length > 0 ? [notes.join(", ")] : []), ...weights];
    const rows = (all.length > MAX_ROWS ? [...all.slice(0, MAX_ROWS - 1), "…"] : all).map(clipped);
    const width = Math.max(...rows.map((row) => row.length)) * CHARACTER_WIDTH + 16;
    return { index, link, rows, width, height: rows.length * ROW_HEIGHT + 8, x: 0, y: 0 };
  }
}
