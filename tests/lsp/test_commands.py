"""Compiling, running and benchmarking the unsaved buffer."""

import ctypes
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from lsp_client import Client, Document, RequestFailed

ROOTS = """\
def @main(%x: Tensor[(4), float32]) {
  %0 = add(%x, 1f);
  let %y = sqrt(%0);
  negative(%y)
}
def @other() { 7 }
"""
ENDLESS = "def @spin(%n: int32) -> int32 { if (%n < 0) { 0 } else { @spin(%n) } }\ndef @main() { @spin(1) }\n"


def command(document, name, *more):
    return {"command": f"baton.{name}", "arguments": [document.uri, *more]}


def execute(document, name, *more):
    return document.client.request("workspace/executeCommand", command(document, name, *more))


def test_run_leaves_values_in_hover_and_hints(server, baton):
    np.savez(baton.folder / "inputs.npz", x=np.float32([-2, 0, 3, 15]))
    baton.write("baton.toml", '[run]\ninputs = "inputs.npz"\n')
    document = server.open(ROOTS)
    assert "Random" not in execute(document, "run")["message"]
    assert (1, "-1 to 16, mean 5") in document.hints()
    assert "Last run: 1 to 4, mean 2.333, 1 NaN" in document.hover("%|y")
    document.replace("1f", "2f")
    assert "Last run" not in document.hover("%|y")


def test_run_says_which_values_are_made_up(server):
    document = server.open()
    assert execute(document, "run")["success"]
    assert (
        "Random values were made up for %x, %conv.weight" in server.received("window/showMessage")["message"]
    )
    assert "on random inputs" in document.hover("%|flat")


def test_a_name_makes_no_link_in_a_message(server):
    execute(server.open('def @main(%"[a](command:b)": int8) { 1 }'), "run")
    assert "%[a] (command:b)" in server.received("window/showMessage")["message"]


def test_a_lens_runs_its_own_function(server):
    document = server.open(ROOTS)
    lens = [lens for lens in document.ask("codeLens") if lens["command"]["title"] == "Run"][1]
    assert server.request("workspace/executeCommand", lens["command"])["message"].startswith(
        "@other gave int32 from 7"
    )


def test_benchmark_puts_times_on_lines(server):
    document = server.open()
    result = execute(document, "benchmark")
    times = {line: label for line, label in document.hints() if "%)" in label}
    assert set(times) >= {2, 5}
    assert 3 not in times and (3, "with line 3") in document.hints()
    (slowest,) = [line for line, label in times.items() if label.endswith("slowest")]
    assert "s (median)" in result["message"] and f"The slowest is line {slowest + 1}," in result["message"]
    (rows,) = result["details"]
    assert rows["items"][0]["line"] == slowest and {row["line"] for row in rows["items"]} == set(times)
    shares = [int(re.search(r"(\d+)%", row["label"])[1]) for row in rows["items"]]
    assert shares == sorted(shares, reverse=True)
    assert "Slowest lines:" in server.received("window/logMessage")["message"]


def test_figures_come_first_in_the_room_that_hints_have(server):
    document = server.open(
        "def @main(%x: Tensor[(1, 32, 112, 112), float32]) {\n  %0 = log(%x);\n  sum(%0)\n}"
    )
    execute(document, "benchmark")

    def on_line():
        return [label for line, label in document.hints() if line == 1]

    assert on_line()[0] == ": (1, 32, 112, 112)" and "%)" in on_line()[1]
    execute(document, "run")
    assert any("%)" in label for label in on_line()) and any("NaN" in label for label in on_line())
    assert len("".join(on_line())) <= 43


def test_run_counts_nans_and_leads_to_the_first_that_was_made(server, baton):
    np.savez(baton.folder / "inputs.npz", x=np.float32([-2, -1, 4, 9]))
    baton.write("baton.toml", '[run]\ninputs = "inputs.npz"\n')
    document = server.open(
        "def @main(%x: Tensor[(4), float32]) {\n  negative(@root(%x))\n}\n"
        "def @root(%x: Tensor[(4), float32]) {\n  sqrt(%x)\n}\n"
    )
    result = execute(document, "run")
    assert result["message"] == (
        "@main gave Tensor[(4), float32] with 2 NaN, and the rest from -3 to -2. The first NaN is on line 5."
    )
    assert result["details"][0]["items"] == [
        {"label": "line 5: sqrt(%x)", "note": "2 NaN", "uri": document.uri, "line": 4}
    ]
    (warning,) = [item for item in document.ask("diagnostic")["items"] if item["code"] == "non-finite-value"]
    assert document.slice(warning["range"]) == "sqrt"


def test_four_lenses_and_a_menu(start_server):
    server = start_server(options={"clientShowsDetails": True})
    lenses = [lens["command"] for lens in server.open().ask("codeLens")]
    assert [lens["title"] for lens in lenses] == ["Run", "Benchmark", "Graph", "More…"]
    choices = server.request("workspace/executeCommand", lenses[-1])["choices"]
    assert len(choices) == 10 and choices[0]["command"] == "baton.compileCpu"


@pytest.mark.parametrize("choice", [None, {"title": "Show loops"}])
def test_a_client_without_a_menu_is_asked(server, choice):
    asked = server.start("workspace/executeCommand", command(server.open(ROOTS), "more"))
    while (question := server.read()).get("method") != "window/showMessageRequest":
        pass
    assert "Show loops" in [action["title"] for action in question["params"]["actions"]]
    server.write(server.frame({"id": question["id"], "result": choice}))
    result = server.finish(asked)
    assert "prim def" in Path(result["path"]).read_text() if choice else result is None


def test_a_double_click_starts_one_run(server):
    request = {"method": "workspace/executeCommand", "params": command(server.open(), "run")}
    server.write(server.frame({"id": "a", **request}) + server.frame({"id": "b", **request}))
    assert server.finish("a") == server.finish("b")
    methods = [message.get("method") for message in server.backlog]
    assert methods.count("window/showMessage") == methods.count("window/workDoneProgress/create") == 1


def test_an_error_in_a_file_of_kernels_is_shown_there(server, baton):
    baton.write(
        "baton.toml",
        '[operators."acme.twice"]\nargs = ["data"]\nshape = "data.shape"\ndtype = "data.dtype"\n'
        'function = "@twice"\nfile = "kernels.relay"\n',
    )
    kernels = baton.write("kernels.relay", "def @twice(%x: float32) {\n  %x + %absent\n}\n")
    document = server.open("def @main(%x: float32) { acme.twice(%x) }")
    result = execute(document, "run")
    assert result["message"].startswith("Run failed at kernels.relay:2: ")
    assert result["details"][0]["items"][0]["uri"] == kernels.as_uri()
    (error,) = server.published(kernels)
    assert error["range"]["start"] == {"line": 1, "character": 7}
    assert document.errors() == []

    # Once it is open, the file shows the error once, as its own.
    opened = server.open(kernels.read_text(), "kernels.relay")
    assert server.published(kernels) == []
    assert len(opened.errors()) == 1


def test_a_mistake_in_the_configuration_fails_a_run_there(server, baton):
    settings = baton.write("baton.toml", "\nexclude = 3\n")
    document = server.open(ROOTS)
    assert execute(document, "run")["message"].startswith("Run failed at baton.toml:2: ")
    assert len(server.published(settings)) == 1 and document.errors() == []


def test_compile_writes_a_library(server, baton):
    result = execute(server.open(), "compileCpu")
    assert Path(result["path"]) == baton.folder / "build" / "cpu" / "model.so"
    assert ctypes.CDLL(result["path"])
    assert [Path(row["label"]).name for row in result["details"][0]["items"]] == ["model.so", "model.h"]
    assert not (baton.folder / "model.relay").exists()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("showRelay", "def @main"),
        ("showLoops", "prim def"),
        ("showLlvm", "define "),
        ("showAssembly", ".text"),
        ("showPtx", ".entry"),
        ("showOpencl", "__kernel"),
        ("showGraph", '"label":"sqrt"'),
    ],
)
def test_generated_code_is_shown(server, name, expected):
    server.open(ROOTS)
    # Without arguments, a command works on the document that was last used.
    result = server.request("workspace/executeCommand", {"command": f"baton.{name}"})
    assert expected in Path(result["path"]).read_text()
    assert server.received("window/showDocument")["uri"] == result["uri"]


def test_shown_files_go_even_if_the_server_is_killed(baton):
    server = Client([baton.path, "lsp"])
    server.initialize(baton.folder)
    folder = Path(execute(Document(server, "untitled:a", ROOTS), "showGraph")["path"]).parent.parent
    assert folder.exists()
    server.process.kill()
    server.close()
    deadline = time.monotonic() + 60
    while folder.exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("name", ["showRelay", "showLoops"])
def test_large_weights_are_left_out_of_shown_text(server, baton, name):
    np.savez(baton.folder / "weights.npz", w=np.arange(2_000_000, dtype="float32"))
    baton.write("baton.toml", '[run]\nparams = "weights.npz"\n')
    vector = "Tensor[(2000000), float32]"
    shown = Path(execute(server.open(f"def @main(%x: {vector}, %w: {vector}) {{ %x * %w }}"), name)["path"])
    assert shown.stat().st_size < 10_000
    baton("check", shown)


def test_failures_are_put_on_the_source(server, baton):
    document = server.open("def @main(%x: float32) {\n  /* é */ vendor.op(%x) /* ty=float32 */\n}")
    assert not execute(document, "compileCpu")["success"]
    assert document.slice(document.errors()[0]["range"]).startswith("vendor.op")
    document.replace("vendor.op", "exp")
    assert document.errors() == []
    baton.write("baton.toml", '[run]\ninputs = "absent.npz"\n')
    assert "absent.npz" in execute(document, "run")["message"]
    assert document.slice(document.errors()[0]["range"]) == "@main"


def test_a_run_can_be_cancelled_where_sigterm_was_ignored(request):
    before = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    server = request.getfixturevalue("server")
    signal.signal(signal.SIGTERM, before)
    running = server.start("workspace/executeCommand", command(server.open(ENDLESS), "run"))
    server.received("$/progress")
    server.notify("$/cancelRequest", {"id": running})
    with pytest.raises(RequestFailed, match="cancelled"):
        server.finish(running)


@pytest.mark.parametrize("means", ["request", "progress", "command"])
def test_an_endless_run_holds_nothing_up_and_can_be_cancelled(server, means):
    document = server.open(ENDLESS)
    running = server.start("workspace/executeCommand", command(document, "run"))
    progress = server.received("$/progress")
    assert progress["value"] == {"kind": "begin", "title": "Run", "cancellable": True}
    document.replace("@spin(1)", "@spin(1f)")
    assert document.pushed()
    if means == "request":
        server.notify("$/cancelRequest", {"id": running})
    elif means == "progress":
        server.notify("window/workDoneProgress/cancel", {"token": progress["token"]})
    else:
        execute(document, "cancel")
    with pytest.raises(RequestFailed, match="cancelled"):
        server.finish(running)
    assert server.received("$/progress")["value"]["kind"] == "end"


def test_an_untrusted_workspace_runs_nothing(start_server):
    document = start_server(options={"trusted": False}).open()
    assert [lens["command"]["title"] for lens in document.ask("codeLens")] == ["Graph"]
    with pytest.raises(RequestFailed, match="not trusted"):
        execute(document, "run")


@pytest.mark.parametrize("name", ["model.so", "model.h"])
def test_compile_replaces_only_its_own_files(server, baton, name):
    document = server.open(ROOTS)
    assert execute(document, "compileCpu")["success"] and execute(document, "compileCpu")["success"]
    mine = baton.write(f"build/cpu/{name}", "mine")
    assert "which Baton did not write" in execute(document, "compileCpu")["message"]
    assert mine.read_text() == "mine"


def test_a_layer_that_does_not_fit_the_profile_is_marked(server, baton):
    baton.write("baton.toml", '[profile]\noperators = ["nn.relu"]\n')
    document = server.open("def @main(%x: Tensor[(4), float32]) {\n  erf(nn.relu(%x))\n}\n")
    (warning,) = document.ask("diagnostic")["items"]
    assert (warning["code"], document.slice(warning["range"])) == ("profile-operator", "erf")
