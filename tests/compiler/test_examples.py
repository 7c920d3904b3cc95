"""The programs in examples/ that call compiled code, or are called by it."""

import numpy as np
import onnx
import pytest
from onnx_models import model_of

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-I."]


def example(baton, name):
    return baton.root / "examples" / name


def run_example(baton, name, inputs, *options, expect=0):
    np.savez(baton.folder / "in.npz", **inputs)
    done = baton("run", name, "--inputs", "in.npz", "--output", "out.npz", *options, expect=expect)
    return done.stderr if expect else np.load(baton.folder / "out.npz")["output_0"]


@pytest.mark.parametrize(("source", "library"), [("main.c", "classifier.so"), ("embedded.c", "classifier.a")])
def test_c_program(baton, shell, source, library):
    baton("compile", example(baton, "c/classifier.relay"), "-o", library)
    shell("cc", "-std=c99", *STRICT, example(baton, f"c/{source}"), f"./{library}", "-lm", "-o", "main")
    assert shell("./main") == "0.090 0.245 0.665\n"


def test_typed_calls_from_cpp(baton, shell):
    baton("compile", example(baton, "cpp/statistics.relay"))
    shell("c++", "-std=c++17", *STRICT, example(baton, "cpp/main.cpp"), "./statistics.so", "-o", "main")
    assert shell("./main").splitlines() == [
        "from -2 to 10",
        "5! = 120",
        "refused: the input `factor` has type `int32`, but `float32` is expected",
    ]


def test_primfunc(baton):
    signal = np.random.default_rng(0).normal(size=(4, 9)).astype("float32")
    want, average = np.empty_like(signal), 0
    for step in range(9):
        want[:, step] = average = 0.75 * average + 0.25 * abs(signal[:, step])
    got = run_example(baton, example(baton, "primfunc/moving_average.relay"), {"signal": signal})
    np.testing.assert_allclose(got, want, rtol=1e-5)


def test_extern_function_in_memory_and_in_a_library(baton, shell):
    program, x = example(baton, "extern/median.relay"), np.array([5, 1, 9, 3], "float32")
    shell(
        "cc",
        "-shared",
        "-fPIC",
        *STRICT,
        f"-I{baton.root}/compiler/runtime",
        program.with_suffix(".c"),
        "-o",
        "libmedian.so",
    )
    np.testing.assert_array_equal(run_example(baton, program, {"x": x}, "--link", "libmedian.so"), x - 4)
    baton("compile", program, "--link", "libmedian.so", "-o", "centre.so")
    np.testing.assert_array_equal(run_example(baton, "centre.so", {"x": x}), x - 4)

    failure = run_example(baton, program, {"x": x[:0]}, "--link", "libmedian.so", expect=1)
    assert "an empty vector has no median" in failure and "median.relay:9:8" in failure
    assert "example_median" in run_example(baton, program, {"x": x}, expect=2)
    assert "example_median" in baton("compile", program, expect=2).stderr


def test_vendor_operator_and_offloaded_function(baton):
    x = np.array([[-3, -0.5, 0.5, 2], [4, 7, 8, 100]], "float32")
    got = run_example(baton, example(baton, "vendor/model.relay"), {"x": x})
    np.testing.assert_array_equal(got, [[0, 0, 0, 1], [3, 6, 6, 6]])


def test_the_installed_compiler_library_imports_and_runs(baton, shell):
    baton.write(
        "app/CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.25)
        project(App CXX)
        find_package(Baton REQUIRED)
        add_executable(app app.cpp)
        target_link_libraries(app PRIVATE Baton::compiler)
        add_executable(importer importer.cpp)
        target_link_libraries(importer PRIVATE Baton::formats)""",
    )
    baton.write(
        "app/importer.cpp",
        """#include "formats/onnx/import.h"
        int main() { return baton::importOnnx("m.onnx").text.find("sqrt(%x)") == std::string::npos; }""",
    )
    baton.write(
        "app/app.cpp",
        """#include "compiler/driver/executable.h"
        #include "compiler/import/import.h"
        #include "project/load.h"
        using namespace baton;
        int main() {
          saveImported(importOnnx("m.onnx"), "m.relay");
          const Module module = loadProgram(readSource("m.relay")).module;
          const Executable code = Executable::load(std::make_shared<Artifact>(compileModule(module, {})));
          const std::vector inputs{Tensor::realScalar(kFloat32, 9)};
          return Caller(code).call(code.signature("main"), inputs)[0].real(0) != 3;
        }""",
    )
    onnx.save(model_of("g (float x) => (float y) { y = Sqrt (x) }"), baton.folder / "m.onnx")
    shell("cmake", "--install", baton.path.parent, "--prefix", "prefix", "--component", "development")
    shell("cmake", "-S", "app", "-B", "out", f"-DCMAKE_PREFIX_PATH={baton.folder / 'prefix'}")
    shell("cmake", "--build", "out")
    shell("out/app")
    shell("out/importer")
