"""The packaged extension in code-server, driven through Chromium."""

import json
import os
import re
import signal
import subprocess
import zipfile

import pytest

SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.colorTheme": "Default Light Modern",
    "workbench.activityBar.location": "hidden",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "editor.minimap.enabled": False,
    "editor.fontSize": 13,
    "editor.inlayHints.maximumLength": 0,
    "breadcrumbs.enabled": False,
    "chat.disableAIFeatures": True,
    "files.autoSave": "off",
    "security.workspace.trust.startupPrompt": "never",
}


@pytest.fixture
def launch(baton, model, installed, environment, request):
    package = baton.root / "editors" / "vscode" / "baton.vsix"
    if not package.exists():
        pytest.skip("the extension is not packaged")
    program = [installed("code-server"), "--user-data-dir", baton.folder / "user"]
    page = request.getfixturevalue("page")
    started = []

    def launch(trusted=True, path=environment["PATH"], extensions=()):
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
        payload = json.dumps([["openFile", f"vscode-remote://localhost:{port}{model}"]])
        page.goto(f"http://localhost:{port}/?folder={model.parent}&payload={payload}")
        page.get_by_text("nn.softmax").wait_for()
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

    lens(page, "LLVM IR").click()
    page.locator(".editor-group-container").nth(1).locator(".tab", has_text="model.ll").wait_for()

    lens(page, "Graph").click()
    graph = page.frame_locator("iframe.webview").frame_locator("#active-frame")
    graph.locator(".node", has_text="nn.relu").click()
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


def test_an_absent_program_is_explained_and_then_found_in_the_environment(baton, launch):
    page = launch(path=path_without_baton())
    page.get_by_text("pip install").first.wait_for()
    program = baton.folder / "project" / ".venv" / "bin" / "baton"
    program.parent.mkdir(parents=True)
    program.symlink_to(baton.path)
    page.get_by_role("button", name="Look Again").click()
    lens(page, "Run").wait_for()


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
    for name in ("by interpreter", "by folder"):
        baton.write(f"{name}/bin/baton", f'#!/bin/sh\ntouch "$0.started"\nexec "{baton.path}" "$@"').chmod(
            0o755
        )
    paths = [str(baton.folder / name) for name in ("by interpreter/bin/python", "empty", "by folder")]
    page = launch(path=path_without_baton(), extensions=[python_extension(baton.folder, paths)])
    lens(page, "Run").wait_for()
    assert [path.parts[-3] for path in baton.folder.glob("*/bin/*.started")] == ["by interpreter"]
    palette(page, "Next Environment")
    page.get_by_text("pip install").first.wait_for()
    lens(page, "Run").wait_for(state="detached")
    palette(page, "Next Environment")
    lens(page, "Run").wait_for()
    assert (baton.folder / "by folder" / "bin" / "baton.started").exists()
