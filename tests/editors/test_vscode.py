"""The packaged extension in code-server, driven through Chromium."""

import json
import os
import re
import signal
import subprocess
import zipfile

import numpy as np
import onnx
import pytest
from onnx_models import floats, runtime_session

# These only keep first-run prompts away. What the editor shows of a file is as it is by default.
SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "telemetry.telemetryLevel": "off",
    "security.workspace.trust.startupPrompt": "never",
}


@pytest.fixture
def launch(baton, model, installed, environment, request):
    package = baton.root / "editors" / "vscode" / "baton.vsix"
    if not package.exists():
        pytest.skip("the extension is not packaged")
    program = [installed("code-server"), "--user-data-dir", baton.folder / "user"]
    program += ["--extensions-dir", baton.folder / "extensions"]
    page = request.getfixturevalue("page")
    started = []

    def launch(trusted=True, path=environment["PATH"], extensions=(), file=model):
        baton.write("user/User/settings.json", json.dumps(SETTINGS))
        for extension in (package, *extensions):
            install = [*program, "--install-extension", extension]
            subprocess.run(install, env=environment, check=True, capture_output=True)
        options = ["--auth=none", "--bind-addr=127.0.0.1:0", "--disable-telemetry", "--disable-update-check"]
        options += ["--disable-workspace-trust"] * trusted
        # Without VSCODE_CLI the editor takes its PATH from a login shell.
        variables = {**environment, "PATH": path, "VSCODE_CLI": "1", "EXTENSIONS_GALLERY": "{}"}
        settings = {"env": variables, "start_new_session": True}
        started.append(subprocess.Popen([*program, *options], stdout=subprocess.PIPE, text=True, **settings))
        port = next(
            found for line in started[0].stdout if (found := re.search(r"listening on http://.*:(\d+)", line))
        )[1]
        payload = json.dumps([["openFile", f"vscode-remote://localhost:{port}{file}"]])
        page.goto(f"http://localhost:{port}/?folder={model.parent}&payload={payload}")
        page.locator(".view-line", has_text="@main").first.wait_for()
        return page

    yield launch
    page.screenshot(path=baton.folder / "last.png")
    for server in started:
        os.killpg(server.pid, signal.SIGTERM)
        server.communicate()


def palette(page, title):
    page.keyboard.press("F1")
    page.keyboard.type(title)
    page.locator(".quick-input-list .monaco-list-row", has_text=title).first.click()


def lens(page, title):
    return page.locator(".codelens-decoration a").get_by_text(title, exact=True)


def line(page, text):
    return page.locator(".view-line", has_text=re.compile(re.escape(text).replace(r"\ ", r"\s"))).first


def graph_in(page):
    return page.frame_locator("iframe.webview").frame_locator("#active-frame")


def result(page, text):
    return page.locator(".part.panel .monaco-list-row", has_text=text).first


def go_to(page, place):
    page.locator(".editor-group-container").first.locator(".tab.active").click()
    page.locator(".editor-group-container").first.locator(".monaco-editor.focused").wait_for()
    page.keyboard.press("Control+g")
    page.locator(".quick-input-widget input:focus").wait_for()
    page.keyboard.type(str(place))
    page.keyboard.press("Enter")
    page.get_by_text(f"Ln {str(place).split(':')[0]}, Col").wait_for()


def line_number(path, text):
    return 1 + next(at for at, each in enumerate(path.read_text().splitlines()) if text in each)


def test_results_and_a_live_graph_of_an_imported_model(baton, launch, imported):
    file = imported(12)
    page = launch(file=file)
    palette(page, "Toggle Primary Side Bar Visibility")
    lens(page, "Run").click()
    result(page, "output_0: Tensor[(1, 16), float32]").wait_for()
    lens(page, "Benchmark").dblclick()
    slowest = re.search(r"line (\d+)", result(page, "The slowest is line").inner_text())[1]
    result(page, f"on line {slowest}:").click()
    page.get_by_text(f"Ln {slowest}, Col 1").wait_for()
    line(page, "%), slowest").wait_for()
    assert not [text for text in page.locator(".view-line").all_inner_texts() if "…" in text]

    palette(page, "Baton: Show Graph")
    graph = graph_in(page)
    graph.locator(".by-time .node.fold", has_text=re.compile("×12.*[mµ]s")).wait_for()
    page.screenshot(path=baton.folder / "results.png")
    palette(page, "View: Toggle Panel Visibility")

    # The graph follows the cursor into a fold, and reads the weights of that node.
    relu = line_number(file, "let %blocks/blocks.7/Relu")
    go_to(page, line_number(file, "%blocks.blocks.7.conv.weight,"))
    graph.locator("dd", has_text=re.compile(r"blocks\.7\.conv\.weight.*mean")).wait_for()
    graph.locator("#search").fill("blocks.7/Relu")
    graph.locator(".node.selected", has_text="nn.relu").wait_for()
    before = graph.locator(".node.selected").bounding_box()

    go_to(page, f"{relu}:{file.read_text().splitlines()[relu - 1].index('nn.relu') + 1}")
    for _ in "nn.relu":
        page.keyboard.press("Delete")
    page.keyboard.insert_text("sigmoid")
    page.keyboard.press("Home")
    page.keyboard.insert_text("\n\n")
    changed = graph.locator(f".node.selected[data-line='{relu + 2}']", has_text="sigmoid")
    changed.wait_for()
    # The toolbar changes its height a little when the times go.
    assert changed.bounding_box()["y"] == pytest.approx(before["y"], abs=12)
    go_to(page, 1)
    changed.click()
    page.get_by_text(f"Ln {relu + 2}, Col 1").wait_for()
    page.screenshot(path=baton.folder / "graph.png")

    graph.locator("#save").click()
    page.locator(".quick-input-widget").get_by_role("button", name="OK").click()
    await_condition(page, lambda: file.with_suffix(".svg").exists() and "sigmoid" in file.read_text())
    # VS Code restores no editors in a window whose address names a file to open.
    page.evaluate("history.replaceState(null, '', location.href.split('&payload')[0])")
    palette(page, "Developer: Reload Window")
    page.wait_for_event("load")
    changed.wait_for()
    assert graph.locator("#search").input_value() == "blocks.7/Relu"


def open_from_explorer(page, path):
    page.locator(".explorer-folders-view .monaco-list-row", has_text=path.name).click()
    line(page, "%image: Tensor[(1, 3, 224, 224)").wait_for()


def refactor(page, place, title):
    go_to(page, place)
    page.keyboard.press("Control+Shift+r")
    row = page.locator(".action-widget .monaco-list-row", has_text=title)
    row.wait_for()
    while "focused" not in row.get_attribute("class"):
        page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")


def saved_model(page, path, condition):
    page.keyboard.press("Control+s")
    await_condition(page, lambda: condition(onnx.load(path).graph))
    return onnx.load(path)


@pytest.mark.parametrize("has_program", [True, False], ids=["native", "extension_alone"])
def test_an_onnx_file_opens_is_refactored_and_is_saved(baton, launch, onnx_file, environment, has_program):
    path = onnx_file(3)
    original, inode = onnx.load(path), path.stat().st_ino
    baton("import", path, "--verbatim", "-o", "lines.relay")
    relu = line_number(baton.folder / "lines.relay", "onnx.Relu")
    page = launch(path=environment["PATH"] if has_program else path_without_baton())
    open_from_explorer(page, path)
    graph_in(page).locator(".node", has_text="Softmax").wait_for()
    assert page.locator(".tab", has_text=re.compile(r"^\s*network.onnx")).count() == 1
    go_to(page, relu)
    line(page, "(1, 16, 112, 112)").wait_for()
    page.screenshot(path=baton.folder / "opened.png")
    page.keyboard.press("Control+s")

    refactor(page, 2, "Export as ONNX")
    page.locator(".quick-input-widget").wait_for()
    page.keyboard.type("Opset 13")
    page.keyboard.press("Enter")
    result(page, "opset 13").wait_for()
    assert onnx.load(path.parent / "build/onnx/network.opset13.onnx").opset_import[0].version == 13
    assert path.stat().st_ino == inode

    refactor(page, f"{relu}:3", "an output")
    assert saved_model(page, path, lambda graph: len(graph.output) == 2).graph.node == original.graph.node
    refactor(page, 2, "Change the input sizes")
    page.locator(".quick-input-widget", has_text="The new sizes").wait_for()
    page.keyboard.type("image=batch,3,64,64")
    page.keyboard.press("Enter")
    line(page, "%image: Tensor[(batch, 3, 64, 64)").wait_for()
    refactor(page, f"{relu}:3", "Cut the model to end")
    part = saved_model(page, path, lambda graph: len(graph.node) == 2)
    assert runtime_session(part).run(None, {"image": floats(2, 3, 64, 64)})[0].shape == (2, 16, 32, 32)

    page.keyboard.press("Control+z")
    whole = saved_model(page, path, lambda graph: len(graph.node) == len(original.graph.node))
    assert whole.graph.initializer == original.graph.initializer


def test_an_onnx_file_shows_errors_follows_the_disk_and_is_copied(baton, launch, onnx_file):
    path = onnx_file(1)
    page = launch()
    open_from_explorer(page, path)
    broken = onnx.load(path)
    broken.graph.initializer[0].CopyFrom(
        onnx.numpy_helper.from_array(np.ones((16, 5, 3, 3), "float32"), "stem.weight")
    )
    onnx.save(broken, path)
    line(page, "(16, 5, 3, 3)").wait_for()
    graph_in(page).locator(".node.faulty", has_text="Conv").wait_for()
    page.screenshot(path=baton.folder / "broken.png")

    go_to(page, 1)
    palette(page, "File: Save As...")
    box = page.locator(".quick-input-widget input[type=text]")
    await_condition(page, lambda: box.input_value().endswith("network.onnx"))
    box.fill(str(path.with_name("copy.onnx")))
    page.locator(".quick-input-widget").get_by_role("button", name="OK").click()
    await_condition(page, path.with_name("copy.onnx").exists)
    assert onnx.load(path.with_name("copy.onnx")).graph.initializer == broken.graph.initializer


def await_condition(page, condition):
    for _ in range(600):
        if condition():
            return
        page.wait_for_timeout(100)
    raise AssertionError("the condition never held")


def test_a_dump_completion_and_cancelling(baton, launch):
    weights = ", ".join(f"%w{n}: Tensor[(4), float32] /* span=/layer{n}/weight:0:0 */" for n in range(300))
    file = baton.write(
        "project/dump.relay",
        "def @spin(%n: int32) -> int32 { if (%n < 0) { 0 } else { @spin(%n) } }\n"
        f"def @main({weights}) {{\n  (%w299, @spin(1))\n}}\n",
    )
    page = launch(file=file)
    lens(page, "Graph").first.click()
    graph_in(page).locator(".node", has_text="less").wait_for()

    lens(page, "Run").nth(1).click()
    progress = page.locator(".statusbar-item", has_text="Run")
    progress.wait_for()
    palette(page, "Cancel Running Commands")
    progress.wait_for(state="detached")

    go_to(page, "3:6")
    page.keyboard.press("F12")
    page.get_by_text(re.compile(r"Ln 2, Col \d{5}")).wait_for()
    line(page, "%w299: Tensor").wait_for()

    go_to(page, "3:4")
    page.keyboard.insert_text(" , ")
    go_to(page, "3:4")
    page.keyboard.type("conv", delay=200)
    page.locator(".suggest-widget .monaco-list-row.focused", has_text="nn.conv").wait_for()
    page.keyboard.press("Enter")
    page.locator(".parameter-hints-widget", has_text="weight").wait_for()
    palette(page, "Notifications: Show Notifications")
    page.locator(".notifications-center").wait_for()
    assert page.locator(".notifications-center .codicon-error").count() == 0


def test_nans_layers_and_errors_in_their_places(baton, launch):
    text = "def @main(%x: Tensor[(64), float32]) {\n  %0 = log(-%x);\n  nn.softmax(\n    %0,\n    axis=0) /* span=/head/Out:0:0 */\n}\n"
    page = launch(file=baton.write("project/nans.relay", text))
    lens(page, "Run").click()
    result(page, "with only 64 NaN").wait_for()
    result(page, "line 2: %0 = log").click()
    page.get_by_text("Ln 2, Col 1").wait_for()

    page.keyboard.press("Control+Shift+o")
    page.keyboard.type("head")
    page.locator(".quick-input-list .monaco-list-row", has_text="/head/Out").click()
    page.get_by_text("Ln 3, Col 3").wait_for()

    lens(page, "Graph").click()
    go_to(page, "5:10")
    page.keyboard.insert_text("7")
    page.keyboard.press("Delete")
    graph_in(page).locator(".node.faulty", has_text="nn.softmax").wait_for()

    baton.write("project/baton.toml", "exclude = 3")
    palette(page, "Problems: Focus on Problems View")
    result(page, "baton.toml").wait_for()


def test_editing_and_commands(baton, launch):
    page = launch()
    line(page, "%1: Tensor[(1, 16, 31, 31), float32]").wait_for()
    palette(page, "Toggle Primary Side Bar Visibility")

    line(page, "nn.softmax").click(position={"x": 400, "y": 8})
    page.keyboard.type(" + %fc.0")
    page.locator(".squiggly-error").wait_for()
    for _ in " + %fc.0":
        page.keyboard.press("Backspace")
    page.locator(".squiggly-error").wait_for(state="detached")

    lens(page, "Run").click()
    page.get_by_text("Random values were made up").first.wait_for()
    line(page, "(random inputs)").wait_for()

    lens(page, "More…").click()
    page.locator(".quick-input-list .monaco-list-row", has_text="Show LLVM IR").click()
    page.locator(".editor-group-container").nth(1).locator(".tab", has_text="model.ll").wait_for()

    lens(page, "Graph").click()
    graph_in(page).locator(".node", has_text="nn.relu").click()
    page.get_by_text("Ln 9, Col 1").wait_for()

    palette(page, "Tasks: Run Build Task")
    page.locator(".quick-input-list .monaco-list-row", has_text="baton: check").click()
    page.locator(".terminal-wrapper").wait_for()


def test_an_untrusted_workspace_chooses_no_program_and_runs_nothing(baton, launch):
    baton.write("project/.vscode/settings.json", json.dumps({"baton.path": "./absent"}))
    page = launch(trusted=False)
    lens(page, "Graph").wait_for()
    assert lens(page, "Run").count() == 0


def path_without_baton():
    return ":".join(
        folder for folder in os.environ["PATH"].split(":") if not os.path.exists(f"{folder}/baton")
    )


def install_program(baton, environment):
    """Gives a file that appears when this copy is started."""
    script = f'#!/bin/sh\ntouch "$0.started"\nexec "{baton.path}" "$@"'
    program = baton.write(f"{environment}/bin/baton", script)
    program.chmod(0o755)
    return program.with_suffix(".started")


def test_the_extension_alone_does_all_but_compile_and_then_prefers_a_native_program(baton, launch, model):
    model.write_text(
        model.read_text().replace("  nn.softmax(%5)", "  let %unused = exp(%5);\nnn.softmax(%5)")
    )
    page = launch(path=path_without_baton())
    line(page, "%1: Tensor[(1, 16, 31, 31), float32]").wait_for()
    page.locator(".squiggly-warning, .squiggly-unnecessary").first.wait_for()
    go_to(page, "15:15")
    page.keyboard.type(".0")
    page.locator(".squiggly-error").wait_for()
    for _ in ".0":
        page.keyboard.press("Backspace")
    page.locator(".squiggly-error").wait_for(state="detached")
    palette(page, "Format Document")
    await_condition(page, lambda: "\n  nn.softmax(%5)" in model.read_text())

    lens(page, "Run").click()
    page.get_by_text("Run needs the compiler").first.wait_for()
    lens(page, "Graph").click()
    graph_in(page).locator(".node", has_text="nn.relu").wait_for()
    page.screenshot(path=baton.folder / "alone.png")

    baton.write("project/closed.relay", "def @main() { %absent }")
    palette(page, "Tasks: Run Build Task")
    page.locator(".quick-input-list .monaco-list-row", has_text="baton: check").click()
    page.locator(".terminal-wrapper").wait_for()
    palette(page, "Problems: Focus on Problems View")
    result(page, "closed.relay").wait_for()

    started = install_program(baton, "project/.venv")
    palette(page, "Restart Language Server")
    await_condition(page, started.exists)
    go_to(page, 1)
    lens(page, "Run").click()
    result(page, "output_0").wait_for()


# The part of the Python extension's published interface that names the environment, and a command to change it.
PYTHON_EXTENSION = """
const vscode = require("vscode");
exports.activate = () => {
  const paths = PATHS, changed = new vscode.EventEmitter();
  vscode.commands.registerCommand("python.next", () => changed.fire({ path: paths.shift() }));
  const getActiveEnvironmentPath = () => ({ id: paths[0], path: paths[0] });
  return { environments: { getActiveEnvironmentPath, onDidChangeActiveEnvironmentPath: changed.event } };
};
"""


def python_extension(folder, paths):
    manifest = {
        "name": "python",
        "publisher": "ms-python",
        "version": "1.0.0",
        "engines": {"vscode": "^1.82.0"},
        "main": "main.js",
        "activationEvents": [],
        "contributes": {"commands": [{"command": "python.next", "title": "Next Environment"}]},
    }
    with zipfile.ZipFile(folder / "python.vsix", "w") as package:
        package.writestr("extension/package.json", json.dumps(manifest))
        package.writestr("extension/main.js", PYTHON_EXTENSION.replace("PATHS", json.dumps(paths)))
    return folder / "python.vsix"


def test_the_program_follows_the_environment_that_the_python_extension_names(baton, launch):
    first, last = (install_program(baton, name) for name in ("by interpreter", "by folder"))
    paths = [str(baton.folder / name) for name in ("by interpreter/bin/python", "empty", "by folder")]
    page = launch(path=path_without_baton(), extensions=[python_extension(baton.folder, paths)])
    lens(page, "Run").wait_for()
    assert first.exists() and not last.exists()
    palette(page, "Next Environment")
    palette(page, "Next Environment")
    await_condition(page, last.exists)
