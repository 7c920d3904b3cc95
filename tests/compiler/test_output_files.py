"""What `compile` and `import` leave on the disk and the terminal when things go wrong, and under odd names."""

import os
import pty
import signal
import subprocess

import numpy as np
import onnx
import pytest
from onnx_models import floats, model_of

SMALL = "def @main(%x: Tensor[(4), float32]) { exp(%x) }"
LARGE = "g (float[500000] x) => (float[500000] y) { y = Add (x, w) }"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def linker(baton, script):
    """The environment in which `script` runs before the real linker."""
    path = baton.write("tools/cc", f'#!/bin/sh\n{script}\nexec cc "$@"\n')
    path.chmod(0o755)
    return {"BATON_CC": str(path)}


@pytest.mark.parametrize(
    ("command", "source", "output", "companion"),
    [
        ("compile", "large.relay", "m.so", "m.h"),
        ("compile", "large.relay", "m.a", "m.h"),
        ("import", "large.onnx", "m.relay", "m.safetensors"),
    ],
)
def test_a_full_disk_leaves_both_old_files(baton, command, source, output, companion):
    onnx.save(model_of(LARGE, w=floats(500000)), baton.folder / "large.onnx")
    baton("import", "large.onnx")
    script = f"""mount -t tmpfs -o size=1m small "$PWD/disk" || exit
        cd disk && echo old | tee {output} {companion}
        "$0" {command} ../{source} -o {output} --force; echo $?; ls -A; cat *"""
    (baton.folder / "disk").mkdir()
    words = ["unshare", "-rm", "sh", "-c", script, baton.path]
    done = subprocess.run(words, cwd=baton.folder, capture_output=True, text=True, check=False)
    if not done.stdout:
        pytest.skip("needs a mount namespace")
    assert done.stdout.split() == ["old", "2", *sorted([output, companion]), "old", "old"]
    assert done.stderr.startswith("error: cannot write `m.")
    assert done.stderr.endswith("`: No space left on device\n")


@pytest.mark.parametrize("name", ["INT", "TERM", "KILL"])
def test_a_signal_while_linking_leaves_both_old_files(baton, name):
    # A background job ignores Ctrl-C, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    baton("compile", baton.write("m.relay", SMALL))
    baton.write("m.relay", SMALL.replace("4", "5"))
    before = contents(baton.folder)
    # Only Baton gets the signal, so the linker goes on to write its output.
    env = linker(baton, f"kill -{name} $PPID" + ("; exit" if name == "KILL" else ""))
    baton("compile", "m.relay", env=env, expect=-signal.Signals[f"SIG{name}"])
    after = contents(baton.folder)
    assert {file: after[file] for file in before} == before
    assert name == "KILL" or after == before


@pytest.mark.parametrize("words", [["compile", "--emit", "asm"], ["run", "--random-inputs"]])
def test_a_closed_pipe_ends_quietly(baton, words):
    reader, writer = os.pipe()
    os.close(reader)
    source = baton.write("m.relay", SMALL)
    done = subprocess.run([baton.path, *words, source], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_a_terminal_shows_a_long_step_and_then_loses_it(baton):
    screen, terminal = pty.openpty()
    env = {**os.environ, **linker(baton, "sleep 0.6"), "TERM": "xterm"}
    words = [baton.path, "compile", baton.write("m.relay", SMALL)]
    subprocess.run(words, cwd=baton.folder, env=env, stdout=terminal, stderr=terminal, check=True)
    shown = b""
    while not shown.endswith(b"\n"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"\r\033[Klinking ...\r\033[Kwrote m.so" in shown


@pytest.mark.parametrize("stem", ["-m", "@m", "a b,é;$(c)"])
def test_odd_paths_go_from_import_to_a_run(baton, stem):
    weight = floats(300)
    onnx.save(model_of(LARGE.replace("500000", "300"), w=weight), baton.folder / f"{stem}.onnx")
    np.savez(baton.folder / "x.npz", x=np.ones(300, "float32"))
    baton("import", "--", f"{stem}.onnx")
    baton("compile", "--", f"{stem}.relay")
    baton("run", "--inputs", "x.npz", "-o", "y.npz", "--", f"{stem}.so")
    np.testing.assert_array_equal(np.load(baton.folder / "y.npz")["output_0"], weight + 1)


def test_objects_of_one_name_in_odd_folders_are_both_linked(baton, shell):
    for folder, name, value in (("-Wl,a b", "one", 1), ("@c:d", "two", 2)):
        body = f"const char* {name}(void* a, int b, int** out, int c) {{ **out = {value}; return 0; }}"
        shell("cc", "-fPIC", "-c", baton.write(f"{folder}/k.c", body), "-o", f"./{folder}/k.o")
    baton.write(
        "m.relay",
        """extern def @one(symbol="one") -> int32;
        extern def @two(symbol="two") -> int32;
        def @main() { 10 * @one() + @two() }""",
    )
    baton("compile", "m.relay", "--link=-Wl,a b/k.o", "--link=@c:d/k.o")
    assert baton("run", "m.so").stdout == "output_0: int32 = 12\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "own.so"], "would replace `own.h`, which Baton did not write"),
        (["-o", "k.so", "--link", "./k.so"], "which the command reads"),
        (["-o", "m.o"], "end the name in `.so` or `.a`"),
        (["-o", "-"], "end the name in `.so` or `.a`"),
    ],
)
def test_compile_replaces_none_of_the_user_s_files(baton, options, message):
    for name, text in (("m.relay", SMALL), ("own.h", "int mine;"), ("k.so", "kernels")):
        baton.write(name, text)
    before = contents(baton.folder)
    assert message in baton("compile", "m.relay", *options, expect=2).stderr
    assert contents(baton.folder) == before


def test_a_header_that_baton_wrote_is_replaced(baton):
    baton.write("m.relay", SMALL)
    baton("compile", "m.relay", "-o", "m.a")
    baton("compile", "m.relay", "-o", "m.so")
    assert baton("compile", "m.relay", "--emit", "relay", "-o", "-").stdout.count("exp(") == 1


def test_a_crash_while_compiling_is_a_message_and_leaves_no_files(baton):
    baton.write("m.relay", SMALL)
    done = baton("compile", "m.relay", env=linker(baton, "kill -SEGV $PPID; exit"), expect=2)
    assert done.stderr.startswith("error[internal-error]")
    assert list(contents(baton.folder)) == ["m.relay"]
