"""Neovim, Emacs and Helix, each set up as docs/editors.md says."""

import subprocess
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def check(command, environment):
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_neovim(baton, model, installed, environment):
    settings = baton.write("init.lua", f"vim.opt.runtimepath:append('{baton.root}/editors/neovim')")
    check(
        [installed("nvim"), "--headless", "-u", settings, "-l", HERE / "neovim_test.lua", model], environment
    )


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
