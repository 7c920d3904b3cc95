"""Neovim, Emacs and Helix, each set up as docs/editors.md says."""

import subprocess
import time
from pathlib import Path

import onnx
import pytest

HERE = Path(__file__).parent


def check(command, environment):
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def neovim(baton, installed, environment):
    settings = baton.write("init.lua", f"vim.opt.runtimepath:append('{baton.root}/editors/neovim')")
    command = [installed("nvim"), "--headless", "-u", settings, "-l"]
    return lambda script, file: check([*command, HERE / script, file], environment)


def test_neovim(neovim, model):
    neovim("neovim_test.lua", model)


def test_neovim_edits_an_onnx_file(neovim, onnx_file):
    path = onnx_file(2)
    weights = onnx.load(path).graph.initializer
    neovim("neovim_model_test.lua", path)
    for name, batch in (("network.onnx", 1), ("copy.onnx", 2)):
        graph = onnx.load(path.with_name(name)).graph
        assert (graph.node[1].op_type, graph.initializer) == ("Sigmoid", weights)
        assert graph.input[0].type.tensor_type.shape.dim[0].dim_value == batch


def test_emacs(baton, model, installed, environment):
    emacs = [installed("emacs"), "--batch", "-L", baton.root / "editors" / "emacs"]
    check([*emacs, "-l", HERE / "emacs_test.el", model], environment)


@pytest.fixture
def terminal(baton, installed, environment):
    tmux = [installed("tmux"), "-S", baton.folder / "tmux"]
    yield lambda *words: check([*tmux, *words], environment)
    subprocess.run([*tmux, "kill-server"], capture_output=True, check=False)


def test_helix(baton, model, installed, environment, terminal):
    def await_text(text):
        deadline = time.monotonic() + 60
        while text not in (screen := terminal("capture-pane", "-p")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.2)

    helix = installed("hx")
    check([baton.root / "editors" / "helix" / "install.sh"], environment)
    baton.write("config/helix/config.toml", "editor.lsp.display-inlay-hints = true")
    terminal("new-session", "-d", "-x", "160", "-y", "40", helix, model)
    await_text("%1: Tensor[(1, 16, 31, 31), float32] = nn.relu")
    terminal("send-keys", ":9", "Enter", "gs", ":tree-sitter-highlight-name", "Enter")
    await_text("variable")
    terminal("send-keys", "Escape")
    terminal("send-keys", ":lsp-workspace-command baton.showLlvm", "Enter")
    await_text("target triple")
