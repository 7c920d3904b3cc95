// Finds the parts of a function that can be shown as one box: modules, by the paths in their layers' names,
// and blocks that repeat. A fold is always a run of consecutive steps, so folding makes no cycle.
/* exported FoldTree */

const MIN_FOLD = 3;
const MIN_REPEATS = 3;
const MAX_PERIOD = 400;
/** A function of up to this many steps starts with nothing folded. */
const SMALL_GRAPH = 40;
/** A larger one starts with about as many as a screen holds. */
const STEPS_ON_SCREEN = 14;
/** A closed fold only counts its inputs if it has more, as the layers of a decoder have with their caches. */
const MAX_INPUTS_OF_FOLD = 4;

/** @param {GraphNode} node */
function isLeaf(node) {
  return node.kind !== "call" && node.kind !== "structure";
}

/**
 * The modules around a node, as in `encoder/layer.0/Add` or `encoder.layer.0.add`. A node with a plain name,
 * such as one that a quantiser added, has no path of its own.
 * @param {GraphNode} node
 */
function modulePathOf(node) {
  const name = node.origin || node.name.slice(1);
  const parts = name.split(/\/|\.(?!\d+(?:[./]|$))/);
  return parts.length < 2 ? undefined : parts.filter(Boolean).slice(0, -1);
}

/**
 * The steps, each as late as its first use allows. Tools sort a model's nodes in ways that shuffle its
 * modules, and this brings each together again.
 * @param {GraphNode[]} nodes
 * @param {number[][]} users
 */
function stepsInOrderOfUse(nodes, users) {
  /** @type {number[]} */
  const steps = [];
  const visits = nodes.map(() => 0);
  const pending = [...nodes.keys()].filter((index) => users[index].length === 0).reverse();
  for (let step = pending.pop(); step !== undefined; step = pending.pop()) {
    if (isLeaf(nodes[step])) continue;
    const input = nodes[step].inputs[visits[step]++];
    if (visits[step] <= nodes[step].inputs.length) pending.push(step, ...(visits[input] === 0 ? [input] : []));
    else steps.push(step);
  }
  return steps;
}

/**
 * Splits steps into modules. One that is interrupted, as by the mask that its attention is the first to need,
 * takes in the steps between, if they are the fewer.
 * @param {number[]} steps
 * @param {(step: number) => string | undefined} moduleOf
 */
function modulesOf(steps, moduleOf) {
  const runs = runsOf(steps, moduleOf);
  /** @type {number[][]} */
  const modules = [];
  for (let at = 0; at < runs.length; ) {
    const name = moduleOf(runs[at][0]);
    let [last, lead] = [at, 0];
    for (let next = at; name !== undefined && next < runs.length && lead > -MAX_PERIOD; ++next) {
      const isOwn = moduleOf(runs[next][0]) === name;
      lead += isOwn ? runs[next].length : -runs[next].length;
      if (isOwn && lead > 0) last = next;
    }
    modules.push(runs.slice(at, last + 1).flat());
    at = last + 1;
  }
  return modules;
}

/**
 * Splits a list wherever the key changes.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => unknown} keyOf
 */
function runsOf(items, keyOf) {
  /** @type {Item[][]} */
  const runs = [];
  items.forEach((item, at) => {
    if (at === 0 || keyOf(item) !== keyOf(items[at - 1])) runs.push([]);
    runs[runs.length - 1].push(item);
  });
  return runs;
}

/**
 * The block that starts at `begin` and covers the most labels by repeating.
 * @param {string[]} labels
 * @param {number} begin
 */
function repeatAt(labels, begin) {
  let best = { period: 0, count: 0 };
  for (let period = MIN_FOLD; period <= MAX_PERIOD && begin + MIN_REPEATS * period <= labels.length; ++period) {
    let end = begin + period;
    while (end < labels.length && labels[end] === labels[end - period]) ++end;
    const count = Math.floor((end - begin) / period);
    if (count >= MIN_REPEATS && count * period > best.count * best.period) best = { period, count };
    if (end === labels.length) break;
  }
  return best;
}

/**
 * @param {string} label
 * @param {Part[]} parts
 * @returns {Fold}
 */
function makeFold(label, parts, repeats = 0) {
  const steps = parts.flatMap((part) => (typeof part === "number" ? part : part.steps));
  return { key: "", label, parts, steps, repeats, startsOpen: false };
}

class FoldTree {
  /** @param {GraphNode[]} nodes */
  constructor(nodes) {
    this.nodes = nodes;
    /** @type {number[][]} */
    this.users = nodes.map(() => []);
    nodes.forEach((node, index) => node.inputs.forEach((input) => this.users[input].push(index)));
    this.knowsWeights = nodes.some((node) => node.kind === "weight");
    this.firstInput = nodes.findIndex((node) => node.kind === "input");
    this.isWeight = nodes.map((_, index) => this.isListedInCalls(index));

    /** Names for the nodes that outlast edits elsewhere in the text. @type {Map<string, number>} */
    this.indexByKey = new Map();
    /** @type {Map<string, number>} */
    const namesakes = new Map();
    this.keys = nodes.map(({ name, label }, index) => {
      const count = (namesakes.get(name || label) ?? 0) + 1;
      namesakes.set(name || label, count);
      this.indexByKey.set(`${name || label}#${count}`, index);
      return `${name || label}#${count}`;
    });

    const steps = stepsInOrderOfUse(nodes, this.users);
    /** @type {string[][]} */
    this.paths = [];
    // An importer names only the last of the calls that it makes of one layer.
    /** @type {string[]} */
    let path = [];
    for (const step of [...steps].reverse()) this.paths[step] = path = modulePathOf(nodes[step]) ?? path;
    this.root = makeFold("", this.foldModules(steps, 0));
    /** @type {Fold[]} */
    this.folds = [];
    /** @type {Map<Part, Fold>} */
    this.parents = new Map();
    this.register(this.root, 0);
    this.chooseOpenFolds();
  }

  /**
   * Weights are listed inside the calls that take them, which keeps the main path of a network straight. Without
   * a file of weights, they are taken to be the leaves that only ever follow a call's first operand.
   * @param {number} index
   */
  isListedInCalls(index) {
    const { kind } = this.nodes[index];
    const users = this.users[index].map((user) => this.nodes[user]);
    if (!isLeaf(this.nodes[index]) || users.length === 0 || users.some((user) => user.kind !== "call")) return false;
    if (this.knowsWeights) return kind === "weight" || kind === "constant";
    return users.every((user) => user.inputs[0] !== index);
  }

  /**
   * @param {number[]} steps
   * @param {number} depth How many names their paths are known to share.
   * @returns {Part[]}
   */
  foldModules(steps, depth) {
    const parts = modulesOf(steps, (step) => this.paths[step][depth]).flatMap((run) => {
      const path = this.paths[run[0]];
      if (path.length <= depth || run.length < MIN_FOLD) return run;
      const inner = this.foldModules(run, depth + 1);
      return inner.length === 1 ? inner : [makeFold(path.slice(0, depth + 1).join("/"), inner)];
    });
    const stemOf = (/** @type {Part} */ part) => (typeof part === "number" ? undefined : part.label.replace(/\d+/g, "0"));
    return runsOf(parts, stemOf).flatMap((run) => {
      if (typeof run[0] === "number") {
        const loose = this.foldRepeats(/** @type {number[]} */ (run));
        return loose.length > STEPS_ON_SCREEN / 2 && run.length < parts.length ? [makeFold("other nodes", loose)] : loose;
      }
      const last = /** @type {Fold} */ (run.at(-1)).label.split("/").at(-1);
      return run.length < MIN_REPEATS ? run : [makeFold(`${run[0].label} … ${last}`, run, run.length)];
    });
  }

  /** Finds repeats among steps whose names say nothing, by their operators. @param {number[]} steps */
  foldRepeats(steps) {
    const labels = steps.map((step) => this.nodes[step].label);
    /** @type {Part[]} */
    const parts = [];
    for (let at = 0; at < steps.length; ) {
      const { period, count } = repeatAt(labels, at);
      const blocks = Array.from({ length: count }, (_, number) =>
        makeFold(`block ${number + 1} of ${count}`, steps.slice(at + number * period, at + (number + 1) * period)),
      );
      parts.push(count > 0 ? makeFold("repeated block", blocks, count) : steps[at]);
      at += Math.max(1, count * period);
    }
    return parts;
  }

  /**
   * @param {Fold} fold
   * @param {number} depth
   */
  register(fold, depth) {
    for (const part of fold.parts) {
      if (fold !== this.root) this.parents.set(part, fold);
      if (typeof part === "number") continue;
      part.key = `${depth} ${this.keys[part.steps[0]]}`;
      this.folds.push(part);
      this.register(part, depth + 1);
    }
  }

  /** Opens folds from the outside in, a level at a time, while the graph fits a screen. Repeats are the last to open. */
  chooseOpenFolds() {
    let boxes = this.root.parts;
    let room = (this.root.steps.length > SMALL_GRAPH ? STEPS_ON_SCREEN : Infinity) - boxes.length;
    const growth = (/** @type {Fold[]} */ folds) => folds.reduce((sum, fold) => sum + fold.parts.length - 1, 0);
    for (;;) {
      const closed = boxes.filter((part) => typeof part !== "number");
      const level = [closed, closed.filter((fold) => !fold.repeats)].find((folds) => folds.length > 0 && growth(folds) <= room);
      if (!level) return;
      room -= growth(level);
      for (const fold of level) fold.startsOpen = true;
      boxes = closed.flatMap((fold) => (fold.startsOpen ? fold.parts : fold));
    }
  }

  /** The folds around a node or a fold, innermost first. A weight is where it is first used. @param {Part} part */
  foldsAround(part) {
    const inner = typeof part === "number" && this.isWeight[part] ? this.users[part][0] : part;
    const folds = [];
    for (let fold = this.parents.get(inner); fold; fold = this.parents.get(fold)) folds.push(fold);
    return folds;
  }

  /**
   * The graph with each closed fold as one node, and where each of the function's nodes is in it.
   * @param {(fold: Fold) => boolean} isOpen
   */
  shown(isOpen) {
    /** @type {Shown[]} */
    const nodes = [];
    /** @type {number[]} */
    const positions = [];
    /** @type {(index: number) => number} */
    const place = (index) => {
      if (positions[index] !== undefined) return positions[index];
      const sources = this.nodes[index].inputs;
      const shown = { ...this.nodes[index], index, key: this.keys[index], isWeight: this.isWeight[index] };
      return (positions[index] = nodes.push({ ...shown, sources, inputs: sources.map(place) }) - 1);
    };
    /** @param {Part} part */
    const visit = (part) => {
      if (typeof part === "number") return void place(part);
      if (isOpen(part)) return part.parts.forEach(visit);
      const closed = this.closed(part);
      nodes.push({ ...closed, inputs: closed.sources.map(place) });
      for (const step of part.steps) positions[step] = nodes.length - 1;
    };
    this.root.parts.forEach(visit);
    this.users.forEach((users, index) => {
      if (users.length === 0) place(index);
      positions[index] ??= positions[users[0]];
    });
    return { nodes, positions };
  }

  /** @param {Fold} fold @returns {Shown} */
  closed(fold) {
    const steps = fold.steps.map((step) => this.nodes[step]);
    const inside = new Set(fold.steps);
    const operands = [...new Set(steps.flatMap((step) => step.inputs))].filter((input) => !inside.has(input));
    const isInput = (/** @type {number} */ leaf) =>
      this.nodes[leaf].kind === "input" && (this.knowsWeights || leaf === this.firstInput);
    const isOwn = (/** @type {number} */ input) =>
      input !== this.firstInput && isLeaf(this.nodes[input]) && this.users[input].every((user) => inside.has(user));
    const ownInputs = operands.filter((input) => isOwn(input) && isInput(input)).length;
    const hiddenInputs = ownInputs > MAX_INPUTS_OF_FOLD ? ownInputs : 0;
    const isHidden = (/** @type {number} */ input) => this.isWeight[input] || (isOwn(input) && (hiddenInputs > 0 || !isInput(input)));
    const faulty = [...steps, ...operands.filter(isHidden).map((input) => this.nodes[input])].filter((node) => node.faulty);
    const times = steps.flatMap((step) => step.milliseconds ?? []);
    return {
      kind: "structure",
      label: fold.repeats ? `${fold.label} ×${fold.repeats}` : fold.label,
      name: "",
      type: steps[steps.length - 1].type,
      origin: "",
      line: steps.reduce((first, step) => Math.min(first, step.line), Infinity),
      lastLine: steps.reduce((last, step) => Math.max(last, step.lastLine), 0),
      faulty: faulty.length > 0,
      errors: faulty.map((node) => `line ${node.line}: ${node.errors}`).join("\n"),
      compiler: [...new Set(steps.flatMap((step) => step.compiler ?? []))].join(", "),
      milliseconds: times.length > 0 ? times.reduce((sum, time) => sum + time) : undefined,
      index: fold.steps[0],
      key: fold.key,
      isWeight: false,
      fold,
      hiddenInputs,
      sources: operands.filter((input) => !isHidden(input)),
      inputs: [],
    };
  }
}
