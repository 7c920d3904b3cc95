"""Which native code gets loaded, what a library tells of its builder, and how a crash ends."""

import os
import shutil

import pytest

PLAIN = "def @main() { 7 }"
CALLING = 'extern def @answer(symbol="answer") -> int32;\ndef @main() { @answer() }'
ANSWER = "const char* answer(void* in, int n, int** out, int m) {{ **out = {}; return 0; }}"


@pytest.fixture
def library(baton, shell):
    """Builds a library that leaves the file `NAME.loaded` whenever it is loaded."""

    def build(name, code="", *options):
        mark = (
            f'__attribute__((constructor)) static void mark(void) {{ fclose(fopen("{name}.loaded", "w")); }}'
        )
        source = baton.write(f"{name}.c", f"#include <stdio.h>\n#include <stdlib.h>\n{mark}\n{code}")
        shell("cc", "-shared", "-fPIC", source, "-o", f"{name}.so", *options)
        return baton.folder / f"{name}.so"

    return build


def loaded(baton):
    return sorted(path.stem for path in baton.folder.glob("*.loaded"))


def test_run_link_is_loaded_only_for_a_function_that_needs_it(baton, library):
    library("idle")
    library("helper", "int half(void) { return 21; }", "-Wl,-soname,helper.so")
    library("kernel", "int half(void);" + ANSWER.format("2 * half()"), "helper.so")
    baton.write("baton.toml", 'run.link = ["idle.so", "helper.so", "kernel.so"]')
    baton("run", baton.write("plain.relay", PLAIN), "--stats")
    baton("compare", "plain.relay", "--b-opt", "0")
    baton("run", baton.write("uncalled.relay", CALLING.replace("{ @answer() }", "{ 7 }")))
    assert loaded(baton) == []
    assert baton("run", baton.write("m.relay", CALLING)).stdout.endswith("= 42\n")
    assert loaded(baton) == ["helper", "kernel"]


def test_an_object_that_nothing_needs_stays_out_of_a_library(baton, library, shell):
    library("idle")
    library("kernel", ANSWER.format(42))
    shell("cc", "-c", "-fPIC", "idle.c")
    baton.write("baton.toml", 'run.link = ["idle.o", "kernel.so"]')
    baton("compile", baton.write("m.relay", CALLING))
    assert baton("run", "m.so").stdout.endswith("= 42\n")
    assert loaded(baton) == ["kernel"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_another_user_s_configuration_links_nothing(baton, library):
    library("kernel", ANSWER.format(42))
    os.chown(baton.write("baton.toml", 'run.link = ["kernel.so"]'), 12345, 12345)
    assert "of your own" in baton("run", baton.write("mine/m.relay", CALLING), expect=2).stderr
    assert loaded(baton) == []
    assert baton("run", "mine/m.relay", "--config", "baton.toml").stdout.endswith("= 42\n")


def test_only_a_library_s_name_gets_code_loaded(baton, library):
    shutil.copy(library("kernel", ANSWER.format(42)), baton.folder / "model.relay")
    baton.write("m.relay", CALLING)
    assert "not UTF-8" in baton("run", "model.relay", expect=1).stderr
    for command in ("run", "compile"):
        assert "another format" in baton(command, "m.relay", "--link", "model.relay", expect=2).stderr
    assert "not a library that Baton wrote" in baton("run", "kernel.so", expect=2).stderr
    assert loaded(baton) == []


@pytest.mark.parametrize("output", ["m.so", "m.a"])
def test_a_library_holds_no_folder_names(baton, library, output):
    source = baton.write("secret/m.relay", CALLING.replace("{ @answer() }", "{ 1 / @answer() }"))
    kernel = library("kernel", ANSWER.format(0))
    baton("compile", source, "--link", shutil.copy(kernel, source.parent), "-o", baton.folder / output)
    for path in (output, "m.h"):
        written = (baton.folder / path).read_bytes()
        for name in ("secret", baton.folder.name, str(baton.root)):
            assert name.encode() not in written
    if output == "m.so":
        assert ": m.relay:2:" in baton("run", output, expect=1).stderr


@pytest.mark.parametrize(
    ("fault", "name"),
    [("*(volatile int*)0", "SIGSEGV"), ("(abort(), 0)", "SIGABRT"), ("deeper(0)", "SIGSEGV")],
)
def test_a_crash_is_a_message(baton, library, fault, name):
    library("kernel", "static int deeper(int n) { return deeper(n + 1) + 1; }" + ANSWER.format(fault))
    message = baton("run", baton.write("m.relay", CALLING), "--link", "kernel.so", expect=2).stderr
    assert message.startswith("error[internal-error]") and name in message


def test_a_crash_on_several_threads_is_one_message(baton):
    program = """prim def @wild(%x: Tensor[(4000000), float32], unchecked=1) {
      buffer %y: float32[4000000];
      for %i in parallel(4000000) { %y[%i] = %x[(%i / 1000000) * 1000000000000]; }
      return %y;
    }
    def @main(%x: Tensor[(4000000), float32]) { @wild(%x) }"""
    done = baton("run", baton.write("m.relay", program), "--random-inputs", "--threads", "4", expect=2)
    assert done.stderr.count("error[internal-error]") == 1
