"""What `cmake --install` gives beside the program, and what helps a user to find its commands."""

import subprocess

import pytest


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("baton comp", {"compare", "compile", "completions"}),
        ("baton fmt --ch", {"--check"}),
        ("baton run m.relay --target c", {"cpu", "cuda"}),
        ("baton completions f", {"fish"}),
        ("baton check m", set()),
    ],
)
def test_bash_completes(baton, line, offered):
    script = baton("completions", "bash").stdout + (
        'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _baton baton "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"\n'
        'echo "${COMPREPLY[@]}"'
    )
    done = subprocess.run(
        ["bash", "-c", script, "-", *line.split()], capture_output=True, text=True, check=True
    )
    assert set(done.stdout.split()) == offered


def test_the_program_comes_with_its_manual_and_completions(baton, tmp_path):
    words = ["cmake", "--install", baton.path.parent, "--prefix", tmp_path, "--component", "program"]
    subprocess.run(words, capture_output=True, check=True)
    assert (tmp_path / "bin" / "baton").exists()
    for name in (
        "man/man1/baton.1",
        "bash-completion/completions/baton",
        "zsh/vendor-completions/_baton",
        "fish/vendor_completions.d/baton.fish",
    ):
        assert "unsafe-fixes" in (tmp_path / "share" / name).read_text().replace("\\", "")


@pytest.mark.parametrize(
    ("word", "advice"), [("chekc", "did you mean `check`?"), ("model.onnx", "`baton --help` lists")]
)
def test_an_unknown_command_gets_advice(baton, word, advice):
    assert advice in baton(word, expect=2).stderr
