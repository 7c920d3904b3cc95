"""What is particular to the WebAssembly build: its limits, its process, and Windows's paths."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from lsp_client import Client, Document, RequestFailed

PROGRAM = "def @main(%x: Tensor[(4), float32]) {\n  %0 = acme.relu(%x);\n  exp(%0)\n}\n"
CONFIGURATION = '[operators."acme.relu"]\nargs = ["data"]\nshape = "data.shape"\ndtype = "data.dtype"\n'


@pytest.mark.parametrize("command", ["bench", "compare", "compile", "run"])
def test_commands_that_compile_say_what_to_install(wasm, command):
    assert "Install the native `baton`" in wasm(command, "model.relay", expect=2).stderr


@pytest.mark.parametrize("size", [2**32 - 2**20, 2**32 + 16])
def test_a_model_past_the_memory_gets_a_clear_message(wasm, size):
    with open(wasm.folder / "huge.onnx", "wb") as file:
        file.truncate(size)
    assert "more than the 4 GiB that WebAssembly" in wasm("import", "huge.onnx", expect=2).stderr


def test_every_system_call_is_implemented(wasm):
    """Emscripten would silently put a call that does nothing in the place of a missing one."""
    imported = set(re.findall(r"\b((?:__syscall|fd)_\w+): _", wasm.path.read_text()))
    library = (wasm.root / "core/support/system/wasm/system_calls.js").read_text()
    assert "fd_write" in imported
    assert imported <= set(re.findall(r"^  (\w+)[:(]", library, re.MULTILINE))


def test_the_language_server(wasm):
    wasm.write("baton.toml", CONFIGURATION)
    wasm.write("sub/other.relay", "def @elsewhere() { 1 }")
    client = Client([wasm.path, "lsp"])
    client.initialize(wasm.folder)
    document = Document(client, (wasm.folder / "model.relay").as_uri(), PROGRAM)
    assert document.pushed() == []
    assert "Tensor[(4), float32]" in document.hover("exp(%|0)")
    assert [symbol["name"] for symbol in client.request("workspace/symbol", {"query": "else"})] == [
        "@elsewhere"
    ]
    with pytest.raises(RequestFailed, match="Run needs the compiler.*pip install"):
        client.request("workspace/executeCommand", {"command": "baton.run", "arguments": [document.uri]})
    graph = client.request(
        "workspace/executeCommand", {"command": "baton.showGraph", "arguments": [document.uri]}
    )
    assert "acme.relu" in Path(graph["path"]).read_text()
    document.replace("exp(%0)", "exp(%1)")
    assert len(document.errors()) == 1
    client.request("shutdown")
    client.notify("exit")
    assert client.process.wait(60) == 0
    client.close()
    assert not Path(graph["path"]).exists()


def test_a_signal_ends_it_while_it_waits_for_input(wasm):
    client = Client([wasm.path, "lsp"])
    client.initialize(wasm.folder)
    client.process.terminate()
    assert client.process.wait(60) == -signal.SIGTERM
    client.close()


def test_a_closed_pipe_ends_it_silently(wasm):
    done = subprocess.run(["sh", "-c", '"$0" rule --all | true', wasm.path], capture_output=True, check=False)
    assert done.stderr == b""


@pytest.fixture
def windows(wasm, monkeypatch):
    """Node imitates Windows, with drives and shares in folders of those names, and C:\\work as the current folder."""
    monkeypatch.setenv("NODE_OPTIONS", f'--require "{Path(__file__).with_name("imitate_windows.cjs")}"')
    monkeypatch.setenv("WINDOWS_ROOT", str(wasm.folder))
    for folder in ("c:/work", "d:/My Models", "server/share"):
        wasm.write(f"{folder}/baton.toml", CONFIGURATION)
        wasm.write(f"{folder}/nets/model.relay", PROGRAM.replace("  ", " "))
    return wasm


@pytest.mark.parametrize(
    ("given", "folder"),
    [
        (".", "c:/work"),
        (r"nets\model.relay", "c:/work"),
        (r"D:\My Models\nets\model.relay", "d:/My Models"),
        ("D:/My Models", "d:/My Models"),
        (r"\\server\share\nets", "server/share"),
    ],
)
def test_windows_paths_on_the_command_line(windows, given, folder):
    assert "no problems in 1 file" in windows("check", given).stderr
    windows("fmt", given)
    assert (windows.folder / folder / "nets" / "model.relay").read_text() == PROGRAM


@pytest.mark.parametrize(
    ("given", "answered", "folder"),
    [
        ("file:///d%3A/My%20Models", "file:///d%3A/My%20Models", "d:/My Models"),
        ("file:///C:/work", "file:///c%3A/work", "c:/work"),
        ("file://server/share", "file://server/share", "server/share"),
    ],
)
def test_windows_uris(windows, given, answered, folder):
    client = Client([windows.path, "lsp"])
    client.request("initialize", {"rootUri": given, "capabilities": {}})
    client.notify("initialized", {})
    assert Document(client, f"{given}/new.relay", PROGRAM.replace("main", "other")).errors() == []
    (symbol,) = client.request("workspace/symbol", {"query": "main"})
    assert symbol["location"]["uri"] == f"{answered}/nets/model.relay"
    windows.write(f"{folder}/baton.toml", "exclude = 3")
    client.wait(lambda message: message.get("params", {}).get("uri") == f"{answered}/baton.toml")
    client.close()
