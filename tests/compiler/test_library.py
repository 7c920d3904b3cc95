"""`baton compile`, the libraries that it writes, and `baton bench`."""

import json
import platform
import shutil
from pathlib import Path

import numpy as np
import pytest

NET = """def @main(%x: Tensor[(8, 600), float32], %w: Tensor[(600, 600), float32]) {
  %0 = nn.dense(%x, %w);
  nn.softmax(%0)
}"""
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 processor")


@pytest.fixture
def net(baton):
    """Writes net.relay with its inputs and weights, and gives a check of out.npz."""
    random = np.random.default_rng(0)
    x, w = (random.normal(0, 0.2, shape).astype("float32") for shape in ((8, 600), (600, 600)))
    baton.write("net.relay", NET)
    np.savez(baton.folder / "x.npz", x=x)
    np.savez(baton.folder / "w.npz", w=np.asfortranarray(w))
    want = np.exp(x @ w.T) / np.exp(x @ w.T).sum(1, keepdims=True)

    def check(program, *options):
        baton("run", program, "--inputs", "x.npz", "--output", "out.npz", *options)
        np.testing.assert_allclose(np.load(baton.folder / "out.npz")["output_0"], want, rtol=1e-4)

    return check


def test_a_library_holds_its_weights_and_needs_only_libc(baton, shell, net):
    done = baton("compile", "net.relay", "--params", "w.npz", "-o", "my net, é.so", "--output-format", "json")
    assert json.loads(done.stdout)["weight_bytes"] >= 600 * 600 * 4
    net("my net, é.so")
    needed = [
        line.split("[")[1] for line in shell("readelf", "-d", "my net, é.so").splitlines() if "NEEDED" in line
    ]
    assert all(name.startswith(("libc.so", "libm.so", "ld-linux")) for name in needed)


def test_weights_that_are_not_built_in_stay_inputs(baton, net):
    baton("compile", "net.relay")
    net("net.so", "--params", "w.npz")


def test_the_same_program_gives_the_same_library(baton, net):
    versions = []
    for _ in range(2):
        baton("compile", "net.relay", "--params", "w.npz")
        versions.append((baton.folder / "net.so").read_bytes())
    assert versions[0] == versions[1]


@pytest.mark.parametrize("stage", ["relay", "loops"])
def test_an_emitted_stage_checks_and_runs(baton, net, stage):
    baton("compile", "net.relay", "--params", "w.npz", "--emit", stage, "-o", "stage.relay")
    baton("check", "stage.relay")
    net("stage.relay")


@pytest.mark.parametrize(("stage", "words"), [("llvm", "define hidden i32"), ("asm", ".text")])
def test_emits_low_level_code(baton, net, stage, words):
    assert words in baton("compile", "net.relay", "--emit", stage).stdout


@on_x86
def test_code_for_an_older_processor(baton, net):
    assert "zmm" not in baton("compile", "net.relay", "--cpu", "x86-64-v3", "--emit", "asm").stdout
    net("net.relay", "--params", "w.npz", "--cpu", "x86-64-v2")
    assert "did you mean `haswell`" in baton("compile", "net.relay", "--cpu", "hasswell", expect=2).stderr


@on_x86
def test_refuses_a_processor_that_lacks_instructions(baton, net):
    # No processor has both AMD's XOP and Intel's AVX-512.
    cpu = "bdver2" if "avx512f" in Path("/proc/cpuinfo").read_text() else "skylake-avx512"
    baton("compile", "net.relay", "--params", "w.npz", "--cpu", cpu)
    assert "which this processor lacks" in baton("run", "net.so", "--inputs", "x.npz", expect=2).stderr


@on_x86
@pytest.mark.parametrize(("source", "library"), [("main.c", "classifier.so"), ("embedded.c", "classifier.a")])
def test_aarch64_under_emulation(baton, shell, source, library):
    clang = shutil.which("clang") or shutil.which("clang-22")
    folder = baton.root / "examples" / "c"
    baton("compile", folder / "classifier.relay", "--triple", "aarch64-linux-gnu", "-o", library)
    shell(
        clang,
        "--target=aarch64-linux-gnu",
        "-fuse-ld=lld",
        "-I.",
        folder / source,
        f"./{library}",
        "-lm",
        "-o",
        "main",
    )
    assert shell("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "./main") == "0.090 0.245 0.665\n"


def test_the_c_interface(baton, shell):
    baton.write("net.relay", "def @main(%x: Tensor[(128, 1024), float32]) { sum(%x + 1f, axis=[1]) }")
    baton.write("other.relay", "def @main(%x: Tensor[(?), int32]) { 12 / %x }")
    baton("compile", "net.relay")
    baton("compile", "other.relay")
    source = Path(__file__).with_name("runtime_check.c")
    shell("cc", "-pthread", "-I.", source, "./net.so", "./other.so", "-o", "check")
    assert shell("./check") == "passed\n"


def test_the_signature_spells_its_extents(baton, shell):
    params = "%a: Tensor[(past, ?), float32], %b: Tensor[(length, 4), float32]"
    baton(
        "compile",
        baton.write("join.relay", f"def @main({params}) {{ concatenate((%a, %b)) }}"),
        "-o",
        "join.so",
    )
    assert "output_0: Tensor[(past + length, 4), float32]" in (baton.folder / "join.h").read_text()
    baton.write(
        "main.c",
        """#include <stdio.h>
        #include "join.h"
        int main(void) {
          const BatonModule* m = &join_module;
          printf("%s|%s|%s|%d", baton_input_extent(m, 0, 0, 0), baton_input_extent(m, 0, 0, 1),
                 baton_output_extent(m, 0, 0, 0), baton_output_extent(m, 0, 0, 2) == NULL);
        }""",
    )
    shell("cc", "main.c", "./join.so", "-o", "main")
    assert shell("./main") == "past|?|past + length|1"


def test_names_stay_out_of_the_header_s_code(baton, shell):
    baton.write(
        "p.relay",
        "def @module(%int: int8, %a.b: int8, %a/b: int8, %context: int8) { %int + %a.b + %a/b + %context }\n"
        "def @f_number(%x: int8) { %x }\ndef @f(%x: int8) { %x }\n"
        r'def @"*/\n#error \\"(%"\n#error \\": int8) { %"\n#error \\" }',
    )
    baton("compile", "p.relay", "-o", "9 *lives.a")
    shell("cc", "-Wall", "-Werror", "-fsyntax-only", baton.write("use.c", '#include "9 *lives.h"\n'))


@pytest.mark.parametrize("stage", ["opencl", "ptx", "asm"])
def test_names_stay_out_of_generated_code(baton, stage):
    text = """prim def @NAME(%x: Tensor[(64), float32]) {
      buffer %y: float32[64];
      for %i in parallel(64) { %y[%i] = 2f * %x[%i]; }
      return %y;
    }
    def @main(%NAME: Tensor[(64), float32]) { exp(@NAME(%NAME)) }"""
    baton.write("p.relay", text.replace("NAME", r'"*/\n#error"'))
    assert "#error" not in baton("compile", "p.relay", "--emit", stage).stdout


def test_a_failed_link_leaves_the_old_library(baton, net):
    baton("compile", "net.relay")
    before = {path: path.read_bytes() for path in baton.folder.iterdir()}
    assert (
        "could not link" in baton("compile", "net.relay", "-O0", env={"BATON_CC": "false"}, expect=2).stderr
    )
    assert {path: path.read_bytes() for path in baton.folder.iterdir()} == before


def test_refuses_files_that_are_no_library_of_its_own(baton, shell, net):
    shell("cc", "-shared", baton.write("empty.c", "int x;"), "-o", "foreign.so")
    assert "not a library that Baton wrote" in baton("run", "foreign.so", expect=2).stderr
    baton("compile", "net.relay")
    baton.write("cut.so", (baton.folder / "net.so").read_bytes()[:9000])
    assert "cut short" in baton("run", "cut.so", expect=2).stderr
    library = bytearray((baton.folder / "net.so").read_bytes())
    library[18] = 243  # The header's machine becomes RISC-V.
    assert "another kind of processor" in baton("run", baton.write("far.so", library), expect=2).stderr
    assert "needs its source" in baton("compare", "net.relay", "net.so", expect=2).stderr
    assert "cannot import" in baton("run", baton.write("net.onnx", b"\x08\xfc"), expect=2).stderr
    assert "end the name in" in baton("compile", "net.relay", "-o", "net.relay", expect=2).stderr


def test_bench_profiles_kernels_by_source_line(baton, net):
    words = ["bench", "net.relay", "--params", "w.npz", "--random-inputs", "--runs", 3, "--profile"]
    report = json.loads(baton(*words, "--output-format", "json").stdout)
    assert (report["runs"], report["random"]) == (3, ["x"])
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]
    assert {line for kernel in report["kernels"] for line in kernel["lines"]} == {2, 3}
    assert max(kernel["operations"] for kernel in report["kernels"]) > 0


def test_a_profile_lists_a_repeated_kernel_once_and_the_slowest_first(baton):
    baton.write(
        "p.relay",
        """def @main(%x: Tensor[(64, 64), float32], %w: Tensor[(64, 64), float32]) {
          %0 = argsort(nn.dense(nn.dense(nn.dense(%x, %w), %w), %w));
          sum(%0)
        }""",
    )
    words = ["bench", "p.relay", "--random-inputs", "--runs", 2, "--profile"]
    names = [
        kernel["name"] for kernel in json.loads(baton(*words, "--output-format", "json").stdout)["kernels"]
    ]
    rows = [line.split() for line in baton(*words).stdout.splitlines() if " host " in line]
    assert len(rows) < len(names)
    assert {row[row.index("host") + 1]: int(row[2]) for row in rows} == {
        name: names.count(name) for name in names
    }
    times = [float(row[0]) for row in rows]
    assert times == sorted(times, reverse=True)


@pytest.mark.parametrize(("extent", "operations"), [("64", 5 * 64), ("?", 0)])
def test_a_profile_counts_each_round_and_guesses_no_extent(baton, extent, operations):
    vector = f"Tensor[({extent}), float32]"
    baton.write(
        "p.relay",
        f"""prim def @twice(%x: {vector.replace("?", "n")}) {{
          buffer %y: float32[{extent.replace("?", "%n")}];
          for %i in parallel({extent.replace("?", "%n")}) {{ %y[%i] = 2f * %x[%i]; }}
          return %y;
        }}
        def @loop(%x: {vector}, %n: int32) -> {vector} {{ if (%n == 0) {{ %x }} else {{ @loop(@twice(%x), %n - 1) }} }}
        def @main(%x: {vector}) {{ @loop(%x, 5) }}""",
    )
    done = baton("bench", "p.relay", "--random-inputs", "--runs", 2, "--profile", "--output-format", "json")
    kernels = json.loads(done.stdout)["kernels"]
    assert [kernel["operations"] for kernel in kernels if kernel["name"] == "twice"] == [operations]


def test_a_large_result_is_summed_up_apart_from_its_nans(baton):
    baton.write("p.relay", "def @main(%x: Tensor[(20), float32]) { %x }")
    np.savez(baton.folder / "x.npz", x=np.array([np.nan, -np.inf, *range(18)], "float32"))
    words = ["run", "p.relay", "--inputs", "x.npz"]
    assert "from 0 to 17, mean 8.5, apart from 1 NaN and 1 infinity" in baton(*words).stdout
    (output,) = json.loads(baton(*words, "--output-format", "json").stdout)["outputs"]
    assert (output["max"], output["nan_count"], output["infinity_count"]) == (17, 1, 1)


def test_errors_as_json(baton):
    done = baton(
        "run",
        "-",
        "--stdin-filename",
        "a.relay",
        "--output-format",
        "json",
        input="def @main() { 1 / 0 }",
        expect=1,
    )
    (error,) = json.loads(done.stdout)
    assert (error["file"], error["line"], error["severity"]) == ("a.relay", 1, "error")


def test_two_static_libraries_in_one_program(baton, shell):
    for name, operator in (("up", "add"), ("down", "subtract")):
        baton.write(f"{name}.relay", f"def @main(%x: int32) {{ {operator}(%x, 3) }}")
        baton("compile", f"{name}.relay", "-o", f"lib{name}.a")
    source = """
    #include "libup.h"
    #include "libdown.h"
    static char a[up_memory_bytes], b[down_memory_bytes];
    int main(void) {
      int32_t x = 10, y, z;
      return up_main(baton_open_in(&up_module, a, sizeof a, 0), &x, &y, 0) ||
             down_main(baton_open_in(&down_module, b, sizeof b, 0), &x, &z, 0) || y != 13 || z != 7;
    }"""
    shell("cc", baton.write("both.c", source), "-L.", "-lup", "-ldown", "-o", "both")
    shell("./both")
    assert not {"malloc", "aligned_alloc", "mmap", "pthread_create"} & set(
        shell("nm", "-u", "libup.a").split()
    )


def test_equal_weights_are_stored_once(baton):
    table = "Tensor[(1000), float32]"
    baton.write(
        "p.relay", f"def @main(%i: int32, %a: {table}, %b: {table}) {{ take(%a, %i) + take(%b, %i + 1) }}"
    )
    np.savez(baton.folder / "w.npz", a=np.arange(1000, dtype="float32"), b=np.arange(1000, dtype="float32"))
    report = json.loads(baton("compile", "p.relay", "--params", "w.npz", "--output-format", "json").stdout)
    assert 4000 <= report["weight_bytes"] < 8000


def test_a_gpu_s_code_refuses_another_gpu_s_tensor_and_a_forked_process(baton, shell):
    baton("compile", baton.write("m.relay", "def @main(%x: float32) { exp(%x) }"), "--target", "opencl")
    baton.write(
        "main.c",
        """#include <stdio.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        #include "m.h"
        static float x;
        static void call(BatonContext* context, DLDevice device) {
          const DLTensor input = {&x, device, 0, {kDLFloat, 32, 1}, NULL, NULL, 0};
          BatonError error;
          puts(baton_call(context, 0, &input, 1, NULL, 0, &error) ? error.message : "ok");
          fflush(stdout);
        }
        int main(void) {
          BatonContext* context = baton_open(&m_module, 1, NULL);
          call(context, (DLDevice){kDLOpenCL, 1});
          if (fork() == 0) call(context, (DLDevice){kDLCPU, 0}), baton_close(context), _exit(0);
          wait(NULL);
          call(context, (DLDevice){kDLCPU, 0});
        }""",
    )
    shell("cc", "main.c", "./m.so", "-o", "main")
    assert shell("./main").splitlines() == [
        "the input `x` is on GPU 1, but the code runs on GPU 0",
        "a GPU that was opened before a fork cannot be used after it",
        "ok",
    ]


def test_calls_stay_right_while_the_weights_move_to_huge_pages(baton, shell):
    weights = np.arange(8 << 20, dtype="int32")
    np.savez(baton.folder / "weights.npz", w=weights)
    baton.write("m.relay", f"def @main(%x: int32, %w: Tensor[({weights.size}), int32]) {{ sum(%w * %x) }}")
    baton("compile", "m.relay", "--params", "weights.npz", "-o", "m.so")
    source = """
        #include <stdio.h>
        #include <sys/wait.h>
        #include <unistd.h>
        #include "m.h"
        static int is_right(BatonContext* context) {
          int32_t x = 3, y = 0;
          DLTensor in = {&x, {kDLCPU, 0}, 0, {kDLInt, 32, 1}}, out = {&y, {kDLCPU, 0}, 0, {kDLInt, 32, 1}};
          return baton_call(context, 0, &in, 1, &out, 1, NULL) == kBatonOk && y == EXPECTED;
        }
        int main(void) {
          // The first contexts close in the middle of the move, and their children have no thread for it.
          for (int calls = 1; calls <= 64; calls *= 4) {
            BatonContext* context = baton_open(&m_module, 2, NULL);
            int status = 1;
            for (int i = 0; i < calls; ++i) if (!is_right(context)) return 1;
            if (fork() == 0) status = !is_right(context), baton_close(context), _exit(status);
            if (wait(&status) < 0 || status != 0) return 2;
            baton_close(context);
          }
          puts("right");
        }
    """
    baton.write("main.c", source.replace("EXPECTED", str((weights * 3).sum(dtype="int32"))))
    shell("cc", "-o", "main", "main.c", "./m.so")
    assert shell("./main") == "right\n"
