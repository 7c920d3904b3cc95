// Starts the page, and connects its buttons, its keys and the editor's messages to the view.

const ZOOM_STEP = 1.25;
const PAN_STEP = 80;

const view = new View(JSON.parse(byId("data").textContent ?? ""));

function fit() {
  view.finishLayout();
  view.canvas.fit();
  view.keepPlace();
}

/** @type {Record<string, () => void>} By the button's id. */
const buttons = {
  "zoom-in": () => view.canvas.zoom(ZOOM_STEP),
  "zoom-out": () => view.canvas.zoom(1 / ZOOM_STEP),
  fit,
  "fold-all": () => view.setAllOpen(false),
  "unfold-all": () => view.setAllOpen(true),
  fold: () => {
    view.closeFold();
    byId("canvas").focus();
  },
  close: () => view.select(undefined),
  save: () => {
    view.finishLayout();
    savePicture(`${view.data.file.replace(/\.[^.]*$/, "")}.svg`, pictureOf(view.canvas));
  },
};

/** @type {Record<string, () => void>} */
const keys = {
  ArrowUp: () => view.step("operand"),
  ArrowDown: () => view.step("user"),
  ArrowLeft: () => view.step("previous"),
  ArrowRight: () => view.step("next"),
  "Shift+ArrowUp": () => view.canvas.pan(0, -PAN_STEP),
  "Shift+ArrowDown": () => view.canvas.pan(0, PAN_STEP),
  "Shift+ArrowLeft": () => view.canvas.pan(-PAN_STEP, 0),
  "Shift+ArrowRight": () => view.canvas.pan(PAN_STEP, 0),
  Enter: () => view.enter(),
  Backspace: buttons.fold,
  Escape: buttons.close,
  "+": buttons["zoom-in"],
  "=": buttons["zoom-in"],
  "-": buttons["zoom-out"],
  0: fit,
  "/": () => byId("search").focus(),
};

for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener("click", action);
document.addEventListener("keydown", (event) => {
  const isForCanvas = event.target === document.body || event.target === byId("canvas");
  const action = (event.shiftKey && keys[`Shift+${event.key}`]) || keys[event.key];
  if (!isForCanvas || !action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
byId("function").addEventListener("change", () => view.showFunction(byId("function").value));
byId("colouring").addEventListener("change", () => {
  view.state.colouring = byId("colouring").value;
  view.showColours();
  view.refresh();
});
byId("search").addEventListener("input", () => view.search(byId("search").value));
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") view.goToMatch(view.match + (event.shiftKey ? -1 : 1));
  if (event.key !== "Escape") return;
  // The browser would also empty the box.
  event.preventDefault();
  byId("canvas").focus();
});
// Until the user moves it, the graph keeps fitting a panel that is still finding its size.
new ResizeObserver(() => view.state.place ?? view.canvas.fit(LEGIBLE_SCALE)).observe(byId("canvas"));

if (editor) {
  window.addEventListener("message", (/** @type {MessageEvent<EditorMessage>} */ { data: message }) => {
    if (message.type === "cursor") view.follow(message.line);
    if (message.type === "function") view.showFunction(message.name);
    if (message.type === "weights") view.addWeights(message.values);
    if (message.type !== "data") return;
    view.state.source = message.source;
    view.load(message.data);
  });
  editor.postMessage({ type: "ready" });
}
