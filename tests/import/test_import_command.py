"""`baton import`: its options, its files, and what it says about models that it cannot take."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_models import check_against_runtime, floats, import_model, model_of, run_imported

OPEN = "g (float[batch, n] x, float[batch, 1] y) => (float[] z) { z = Add (x, y) }"
WEIGHTED = "g (float[300] x) => (float[300] y) { y = Add (x, w) }"


def files(baton):
    return sorted(path.name for path in baton.folder.iterdir())


def save_with_external_data(baton, weight):
    onnx.save(
        model_of(WEIGHTED, w=weight),
        baton.folder / "model.onnx",
        save_as_external_data=True,
        location="w.bin",
    )


def relocate_data(baton, location):
    model = onnx.load(baton.folder / "model.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    return baton.write("inner/model.onnx", model.SerializeToString())


@pytest.mark.parametrize(
    ("options", "result"),
    [
        ([], "(batch, n)"),
        (["--shape", "batch=4"], "(4, n)"),
        (["--shape", "x=2,5"], "(2, 5)"),
        (["--shape=x=?,5"], "(batch, 5)"),
    ],
)
def test_shape_fixes_extents(baton, options, result):
    import_model(baton, model_of(OPEN), *options)
    assert f"-> Tensor[{result}, float32]" in (baton.folder / "model.relay").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["size=4"], "no input or dimension `size`; it has x, y, batch, n"),
        (["x=4"], "has rank 2"),
        (["y=4,2"], "fixes axis 1 of `y` at 1"),
        (["batch=2", "y=3,1"], "`batch` is given as both 2 and 3"),
        (["x=2.5"], "is no shape"),
        (["x=two"], "has the name `two` for a size"),
        (["x=rows,2"], "name the size with `baton export --shape`"),
    ],
)
def test_shapes_that_do_not_fit(baton, options, message):
    assert (
        message
        in import_model(baton, model_of(OPEN), *(f"--shape={option}" for option in options), expect=2).stderr
    )
    assert files(baton) == ["model.onnx"]


def test_all_obstacles_are_in_one_message(baton):
    model = model_of(
        """
        g (float[2] x, bool c) => (float[2] y) {
          [first] a = local.Mystery (x)
          [second] b = local.Mystery (a)
          [words] n = TfIdfVectorizer (x)
          [bad] t = Transpose <perm = [1, 0]> (x)
          y = If (c) <
            then_branch = one () => (float[2] p) { p = Sum (b, n, t) },
            else_branch = two () => (float[2] q) { [inner] q = local.Other (b) }
          >
        }
        """
    )
    message = import_model(baton, model, expect=1).stderr
    assert message.count("error:") == 1
    assert "local.Mystery: the operator is not supported (nodes `first`, `second`)" in message
    for expected in ("TfIdfVectorizer", "`words`", "local.Other", "`inner`", "Transpose: ", "`bad`"):
        assert expected in message
    assert files(baton) == ["model.onnx"]


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ("y, z = CausalConvWithState (x, x)", "must have rank 3"),
        ("y, m, v = BatchNormalization <training_mode = 1> (s, s, s, s, s)", "axis 1"),
        ("a = SequenceConstruct (x) y = SequenceConstruct (a, a)", "can hold only tensors"),
    ],
)
def test_inputs_of_the_wrong_rank_or_kind_are_refused(baton, nodes, reason):
    model = model_of(f"g (float[1, 2, 3, 4] x, float s) => (float[] y) {{ {nodes} }}", opset=27)
    assert reason in import_model(baton, model, expect=1).stderr


def test_a_function_that_calls_itself_is_refused(baton):
    model = model_of(
        """
        g (float[2] x) => (float[2] y) { y = local.Again (x) }
        <domain: "local", opset_import: ["local" : 1]>
        Again (x) => (y) { y = local.Again (x) }
        """
    )
    assert "nest more than" in import_model(baton, model, expect=2).stderr


def test_odd_names_stay_names(baton):
    names = ["input:0", 'say "hi" /*', "größe", "7", "fn"]
    nodes = [
        helper.make_node("Add", [names[0], names[1]], [names[2]]),
        helper.make_node("Mul", names[2:4], names[4:]),
    ]
    ports = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2]) for name in (names[0], names[4])
    ]
    weights = [onnx.numpy_helper.from_array(floats(2), name) for name in (names[1], names[3])]
    graph = helper.make_graph(nodes, "g", ports[:1], ports[1:], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    check_against_runtime(baton, model, {names[0]: floats(2)})


def test_a_long_chain(baton):
    steps = " ".join(f"x{i + 1} = Neg (x{i})" for i in range(20000))
    import_model(baton, model_of(f"g (float[2] x0) => (float[2] x20000) {{ {steps} }}"))
    assert (baton.folder / "model.relay").read_text().count("negative(") == 20000


def test_external_data(baton):
    weight, x = floats(300), floats(300)
    save_with_external_data(baton, weight)
    baton("import", "model.onnx")
    np.testing.assert_array_equal(run_imported(baton, {"x": x})[0], x + weight)


def test_external_data_that_is_short_or_missing(baton):
    save_with_external_data(baton, floats(300))
    baton.write("w.bin", b"short")
    assert (
        "tensor `w`: its external data `w.bin`: it is cut short"
        in baton("import", "model.onnx", expect=2).stderr
    )
    (baton.folder / "w.bin").unlink()
    assert "w.bin` is missing" in baton("import", "model.onnx", expect=2).stderr
    assert files(baton) == ["model.onnx"]


@pytest.mark.parametrize("location", ["../w.bin", "{}/w.bin", "link", "up/w.bin", "none/../../w.bin"])
def test_external_data_outside_the_folder(baton, location):
    save_with_external_data(baton, floats(300))
    location = location.format(baton.folder)
    model = relocate_data(baton, location)
    (model.parent / "link").symlink_to("../w.bin")
    (model.parent / "up").symlink_to("..")
    assert (
        f"tensor `w`: its external data `{location}` is outside the model's folder"
        in baton("import", model, expect=2).stderr
    )


def test_damaged_and_foreign_files_leave_the_old_output(baton):
    good = model_of(WEIGHTED, w=floats(300))
    lying = model_of(WEIGHTED, w=floats(300))
    lying.graph.initializer[0].dims[0] = 2**40
    baton.write("model.relay", "old")
    for contents, cause in [
        (good.SerializeToString()[:-700], "it is cut short"),
        (lying.SerializeToString(), "tensor `w`: it holds 1200 bytes"),
        (b"", "it is empty"),
        (b"PK\x03\x04 a zip file", "it is not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1", "it is a Git LFS pointer"),
    ]:
        baton.write("model.onnx", contents)
        assert f"cannot import `model.onnx`: {cause}" in baton("import", "model.onnx", expect=2).stderr
        assert files(baton) == ["model.onnx", "model.relay"]
        assert (baton.folder / "model.relay").read_text() == "old"


def test_the_model_is_never_overwritten(baton):
    assert (
        "end the name in `.relay`" in import_model(baton, model_of(OPEN), "-o", "model.onnx", expect=2).stderr
    )


def test_weights_from_elsewhere_are_never_overwritten(baton):
    model = model_of(WEIGHTED, w=floats(300))
    baton.write("model.safetensors", "a framework's own")
    assert "would replace `model.safetensors`" in import_model(baton, model, expect=2).stderr
    assert files(baton) == ["model.onnx", "model.safetensors"]
    (baton.folder / "model.safetensors").unlink()
    import_model(baton, model)
    (baton.folder / "model.relay").unlink()
    import_model(baton, model)


def test_external_data_is_never_overwritten(baton):
    save_with_external_data(baton, floats(300))
    model = relocate_data(baton, "model.safetensors")
    (baton.folder / "w.bin").rename(model.with_suffix(".safetensors"))
    assert "which the command reads" in baton("import", model, expect=2).stderr


def test_a_dimension_that_inputs_share_is_checked(baton):
    import_model(baton, model_of(OPEN))
    assert "%y: Tensor[(batch, 1), float32]" in (baton.folder / "model.relay").read_text()
    assert run_imported(baton, {"x": floats(3, 2), "y": floats(3, 1)})[0].shape == (3, 2)
    np.savez(baton.folder / "inputs.npz", x=floats(3, 2), y=floats(1, 1))
    done = baton("run", "model.relay", "--inputs", "inputs.npz", expect=None)
    assert done.returncode in (1, 2)
    assert "`y`" in done.stderr or "%y" in done.stderr
