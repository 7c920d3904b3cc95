// The page: choosing a function, searching, and going from a node to its line.
/* global Canvas, Layout */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** @type {GraphData} */
const data = JSON.parse(byId("data").textContent ?? "");
const editor = typeof acquireVsCodeApi === "function" ? acquireVsCodeApi() : undefined;
const canvas = new Canvas(byId("canvas"), byId("scene"), onClick);
let layout = new Layout([]);
/** @type {number[]} */
let matches = [];
let current = 0;

/** @param {number} line */
function showSource(line) {
  const first = Math.max(1, line - 2);
  const rows = data.lines.slice(first - 1, line + 2).map((text, at) => {
    const row = document.createElement("div");
    row.textContent = `${String(first + at).padStart(6)}  ${text}`;
    row.classList.toggle("current", first + at === line);
    return row;
  });
  byId("source").replaceChildren(...rows);
  byId("source").hidden = false;
}

/** @param {number} index */
function select(index, reveal = true) {
  canvas.selected = layout.boxOf(index);
  if (!editor) showSource(layout.nodes[index].line);
  if (reveal && canvas.selected) canvas.reveal(canvas.selected);
  canvas.redraw();
}

/** @param {Box} box */
function onClick(box) {
  select(box.index, box.link);
  editor?.postMessage({ line: layout.nodes[box.index].line });
}

function showStatus() {
  const size = `${layout.nodes.length} nodes${layout.complete ? "" : ", laying out…"}`;
  const position = matches.length > 0 ? `${current + 1} of ${matches.length}` : "no match";
  byId("status").textContent = byId("search").value ? position : size;
}

/** @param {number} position */
function goToMatch(position) {
  current = (position + matches.length) % Math.max(1, matches.length);
  if (matches.length > 0) select(matches[current]);
  showStatus();
}

function search() {
  const query = byId("search").value.toLowerCase();
  /** @param {GraphNode} node */
  const fits = (node) => [node.name, node.label, node.type, node.origin].some((text) => text.toLowerCase().includes(query));
  matches = query ? [...layout.nodes.keys()].filter((index) => fits(layout.nodes[index])) : [];
  canvas.found = new Set(matches);
  canvas.redraw();
  goToMatch(0);
}

/** Lays out the rest in short slices, so that the page answers meanwhile. @param {Layout} started */
function keepLayingOut(started) {
  if (started !== layout) return;
  const until = performance.now() + 30;
  while (!layout.complete && performance.now() < until) layout.extend();
  canvas.update();
  showStatus();
  if (!layout.complete) setTimeout(() => keepLayingOut(started));
}

function showFunction() {
  layout = new Layout(data.functions[Number(byId("function").value)]?.nodes ?? []);
  canvas.show(layout);
  search();
  keepLayingOut(layout);
}

document.title = `${data.file} graph`;
data.functions.forEach(({ name }, at) => byId("function").append(new Option(name, String(at), false, name === "@main")));
byId("function").addEventListener("change", showFunction);
byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") goToMatch(current + (event.shiftKey ? -1 : 1));
});
showFunction();
