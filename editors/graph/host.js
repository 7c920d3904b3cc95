// What differs between the page inside VS Code and the page in a browser.
/* exported editor, loadState, saveState, savePicture */

const editor = typeof acquireVsCodeApi === "function" ? acquireVsCodeApi() : undefined;

/** @returns {Partial<ViewState>} */
function loadState() {
  return (editor ? editor.getState() : history.state) ?? {};
}

/** @type {number | undefined} */
let pendingSave;

/** Browsers limit how often a page may write to its history, so the state is saved at a pause. @param {ViewState} state */
function saveState(state) {
  if (editor) return editor.setState(state);
  clearTimeout(pendingSave);
  pendingSave = setTimeout(() => history.replaceState(state, ""), 100);
}

/**
 * @param {string} name
 * @param {string} svg
 */
function savePicture(name, svg) {
  if (editor) return editor.postMessage({ type: "save", name, svg });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  link.download = name;
  link.click();
}
