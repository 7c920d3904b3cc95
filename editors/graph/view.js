// What the page shows: one function, folded so, at some place, with a search and a selection. All of that is
// kept by the nodes' names, so it outlasts an edit and a reload.
/* exported View, byId */

/** A first look at a long graph is no smaller than this, so that it can be read. */
const LEGIBLE_SCALE = 0.62;

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

class View {
  /** @param {GraphData} data */
  constructor(data) {
    /** @type {ViewState} */
    this.state = { function: data.start, search: "", folds: {}, colouring: "time", ...loadState() };
    this.data = data;
    this.tree = new FoldTree([]);
    this.layout = new Layout([], []);
    /** Where each of the function's nodes is in the layout. @type {number[]} */
    this.positions = [];
    /** @type {number[]} */
    this.matches = [];
    this.match = 0;
    this.canvas = new Canvas(byId("canvas"), byId("scene"), (box) => this.click(box), () => this.keepPlace());
    byId("search").value = this.state.search;
    this.load(data);
  }

  get selected() {
    return this.canvas.selected && this.layout.nodes[this.canvas.selected.index];
  }

  /** Takes the program as it is now. @param {GraphData} data */
  load(data) {
    this.data = data;
    const chosen = data.functions.find(({ name }) => name === this.state.function) ?? data.functions[0];
    const options = data.functions.map(({ name, compiler }) => new Option(compiler ? `${name} (${compiler})` : name, name));
    byId("function").replaceChildren(...options);
    byId("function").value = chosen?.name ?? "";
    document.title = `${data.file} graph`;
    this.tree = new FoldTree(chosen?.nodes ?? []);
    this.findMatches();
    this.showColours();
    this.arrange();
  }

  /** @param {string} name */
  showFunction(name) {
    if (name === this.state.function) return;
    this.state = { ...this.state, function: name, place: undefined, selected: undefined, revealed: undefined };
    this.load(this.data);
  }

  showColours() {
    const isTimed = this.tree.nodes.some((node) => node.milliseconds !== undefined);
    const byTime = isTimed && this.state.colouring === "time";
    byId("colouring").hidden = !isTimed;
    byId("colouring").value = this.state.colouring;
    document.body.classList.toggle("by-time", byTime);
    const families = byTime ? ["slower"] : [...new Set(this.tree.nodes.flatMap((node) => node.family ?? []))].sort();
    byId("legend").replaceChildren(...families.map((family) => element("span", family, family)));
  }

  /** The folds that are open only because the search or the cursor is inside them. */
  revealedFolds() {
    const index = this.tree.indexByKey.get(this.state.revealed ?? "");
    return index === undefined ? [] : this.tree.foldsAround(index);
  }

  /** Lays the function out afresh, and comes back to the place and the selection. */
  arrange() {
    const { state, canvas } = this;
    const revealed = new Set(this.revealedFolds());
    const { nodes, positions } = this.tree.shown((fold) => revealed.has(fold) || (state.folds[fold.key] ?? fold.startsOpen));
    this.positions = positions;
    this.layout = new Layout(nodes, this.tree.nodes);
    canvas.show(this.layout);
    const anchor = this.tree.indexByKey.get(state.place?.key ?? "");
    const box = anchor === undefined ? undefined : this.layout.boxOf(positions[anchor]);
    if (box && state.place) {
      canvas.scale = state.place.scale;
      canvas.centre = { x: box.x + state.place.x, y: box.y - box.height / 2 + state.place.y };
    }
    const selected = nodes.findIndex((node) => node.key === state.selected);
    canvas.selected = selected < 0 ? undefined : this.layout.boxOf(selected);
    this.keepLayingOut(this.layout);
    // Half-typed text may lack the anchor. The view then stays put, and finds it again when the text is whole.
    if (!state.place) canvas.fit(LEGIBLE_SCALE);
    this.refresh();
  }

  /** Lays out the rest in short slices, so that the page answers meanwhile. @param {Layout} started */
  keepLayingOut(started) {
    if (started !== this.layout) return;
    const until = performance.now() + 30;
    while (!started.complete && (started.bands.length === 0 || performance.now() < until)) started.extend();
    this.canvas.update();
    this.showStatus();
    if (!started.complete) setTimeout(() => this.keepLayingOut(started));
  }

  finishLayout() {
    while (!this.layout.complete) this.layout.extend();
  }

  /** Notes the place as an offset from a box, so that the box stays still when others come or go. */
  keepPlace(box = this.canvas.middleBox()) {
    if (!box) return;
    const { centre, scale } = this.canvas;
    const key = this.tree.keys[this.layout.nodes[box.index].index];
    this.state.place = { key, scale, x: centre.x - box.x, y: centre.y - (box.y - box.height / 2) };
    saveState(this.state);
  }

  refresh() {
    this.canvas.found = new Set(this.matches.map((index) => this.positions[index]));
    this.canvas.redraw();
    this.showStatus();
    this.showDetails();
    saveState(this.state);
    const labels = this.selected && !this.selected.fold ? this.unreadWeights(this.selected) : [];
    if (labels.length > 0) editor?.postMessage({ type: "weights", function: byId("function").value.slice(1), labels });
  }

  /** @param {Shown} node */
  unreadWeights(node) {
    const leaves = [node.index, ...node.sources].map((index) => this.tree.nodes[index]);
    return leaves.filter(({ kind, values }) => ["weight", "constant"].includes(kind) && values === undefined).map(({ label }) => label);
  }

  /** @param {Record<string, string>} values By label. */
  addWeights(values) {
    for (const node of this.tree.nodes.filter(isLeaf)) {
      if (Object.hasOwn(values, node.label)) node.values = values[node.label];
    }
    this.showDetails();
  }

  showStatus() {
    const size = `${this.tree.nodes.length} nodes${this.layout.complete ? "" : ", laying out…"}`;
    const position = this.matches.length > 0 ? `${this.match + 1} of ${this.matches.length}` : "no match";
    byId("status").textContent = this.state.search ? position : size;
  }

  showDetails() {
    const node = this.selected;
    byId("details").hidden = !node;
    if (!node) return;
    byId("facts").replaceChildren(...describeNode(node, this.tree.nodes, this.data.operators));
    const around = this.foldAroundSelection();
    byId("fold").hidden = !around;
    byId("fold").textContent = `Fold ${around?.label}`;
    byId("source").replaceChildren(...(editor ? [] : sourceRows(this.data.lines, node.line)));
  }

  /** @param {number | undefined} position In the layout; undefined for no selection. */
  select(position) {
    const box = position === undefined ? undefined : this.layout.boxOf(position);
    this.canvas.selected = box;
    this.state.selected = this.selected?.key;
    this.refresh();
    if (!box) return;
    this.canvas.reveal(box, byId("details").getBoundingClientRect());
    this.keepPlace(box);
  }

  /** Selects one of the function's nodes, and opens the folds around it until another is revealed. @param {number} index */
  reveal(index) {
    // The first view is scaled to fit, but a single node is there to be read.
    if (!this.state.place) this.canvas.zoom(1 / this.canvas.scale);
    const before = this.revealedFolds()[0];
    this.state.revealed = this.tree.keys[index];
    if (this.revealedFolds()[0] !== before) this.arrange();
    this.select(this.positions[index]);
  }

  /** @param {Box} box */
  click(box) {
    if (box.link) return this.select(box.index);
    this.keepPlace(box);
    this.select(box.index);
    this.enter();
  }

  /** Opens the selected fold, or goes to the selected node's line. */
  enter() {
    const node = this.selected;
    if (node?.fold) this.setOpen(node.fold, true);
    else if (node) editor?.postMessage({ type: "goTo", line: node.line });
  }

  foldAroundSelection() {
    return this.selected && this.tree.foldsAround(this.selected.fold ?? this.selected.index).at(0);
  }

  closeFold() {
    const fold = this.foldAroundSelection();
    if (fold) this.setOpen(fold, false);
  }

  /**
   * @param {Fold} fold
   * @param {boolean} open
   */
  setOpen(fold, open) {
    for (const each of [...this.revealedFolds(), ...this.tree.foldsAround(fold)]) this.state.folds[each.key] = true;
    this.state.revealed = undefined;
    this.state.folds[fold.key] = open;
    this.arrange();
    this.select(this.positions[fold.steps[0]]);
  }

  /** @param {boolean} open With false, the folds go back to how they started. */
  setAllOpen(open) {
    this.state.folds = open ? Object.fromEntries(this.tree.folds.map((fold) => [fold.key, true])) : {};
    this.state.revealed = undefined;
    if (!open) this.state.place = undefined;
    this.arrange();
  }

  findMatches() {
    const query = this.state.search.toLowerCase();
    const { nodes } = this.tree;
    /** @param {GraphNode} node */
    const fits = (node) => [node.name, node.label, node.type, node.origin].some((text) => text.toLowerCase().includes(query));
    this.matches = query ? [...nodes.keys()].filter((index) => fits(nodes[index])) : [];
    this.match = Math.max(0, Math.min(this.match, this.matches.length - 1));
  }

  /** @param {string} query */
  search(query) {
    this.state.search = query;
    this.findMatches();
    this.goToMatch(0);
  }

  /** @param {number} number */
  goToMatch(number) {
    this.match = (number + this.matches.length) % Math.max(1, this.matches.length);
    if (this.matches.length > 0) this.reveal(this.matches[this.match]);
    else this.refresh();
  }

  /** Selects the node whose text most closely holds the line, in whichever function. @param {number} line */
  follow(line) {
    const holds = (/** @type {GraphNode} */ node) => node.line <= line && line <= node.lastLine;
    if (this.selected && !this.selected.fold && this.selected.line === line) return;
    const owner = this.data.functions.find(({ nodes }) => nodes.some(holds));
    if (!owner) return;
    this.showFunction(owner.name);
    // Of several on one line, the last step is the statement's value.
    const distance = (/** @type {GraphNode} */ node) => (isLeaf(node) ? Infinity : node.lastLine - node.line);
    const candidates = [...owner.nodes.keys()].filter((index) => holds(owner.nodes[index]));
    this.reveal(candidates.reduce((best, index) => (distance(owner.nodes[index]) <= distance(owner.nodes[best]) ? index : best)));
  }

  /** Moves the selection along an arrow, or to the box before or after. @param {Direction} direction */
  step(direction) {
    const { nodes } = this.layout;
    const from = this.canvas.selected?.index;
    if (from === undefined) return this.select(this.canvas.middleBox()?.index);
    const boxes = [...nodes.keys()].filter((position) => !nodes[position].isWeight);
    const targets = {
      operand: () => nodes[from].inputs.find((input) => !nodes[input].isWeight),
      user: () => boxes.find((position) => nodes[position].inputs.includes(from)),
      previous: () => boxes[boxes.indexOf(from) - 1],
      next: () => boxes[boxes.indexOf(from) + 1],
    };
    this.select(targets[direction]() ?? from);
  }
}
