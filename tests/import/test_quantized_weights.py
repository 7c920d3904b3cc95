"""ONNX's ways to spell a product with quantised weights, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import RANDOM, check_against_runtime, floats, import_model, run_imported


def graph_of(nodes, inputs, weights, result=TensorProto.FLOAT):
    """The first axis of each input is open. A weight is an array or a TensorProto."""
    ports = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), ["rows", *array.shape[1:]]
        )
        for name, array in inputs.items()
    ]
    stored = [
        value if isinstance(value, TensorProto) else numpy_helper.from_array(np.asarray(value), name)
        for name, value in weights.items()
    ]
    graph = helper.make_graph(nodes, "g", ports, [helper.make_tensor_value_info("y", result, None)], stored)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def one_node(operator, operands, given="x", result=TensorProto.FLOAT, **attributes):
    """All operands but `given` are weights, and one that is None is left out."""
    names = [name if value is not None else "" for name, value in operands.items()]
    node = helper.make_node(operator, names, ["y"], domain="com.microsoft", **attributes)
    weights = {name: value for name, value in operands.items() if name != given and value is not None}
    return graph_of([node], {given: operands[given]}, weights, result)


def random_bytes(*shape, dtype="uint8"):
    return RANDOM.integers(0, 256, shape).astype(dtype)


def nibbles(name, element, shape):
    low = -8 if element == TensorProto.INT4 else 0
    return helper.make_tensor(name, element, shape, RANDOM.integers(low, low + 16, shape).ravel())


def matmul_nbits(x, units, bits=4, block=32, zeros=None, groups=None, bias=False, **attributes):
    depth = x.shape[-1]
    blocks = -(-depth // block)
    points = {
        None: None,
        "packed": random_bytes(units, -(-blocks * bits // 8)),
        "flat": random_bytes(units * -(-blocks * bits // 8)),
        "float": RANDOM.uniform(0, 2**bits, (units, blocks)).astype(x.dtype),
    }
    operands = {
        "x": x,
        "w": random_bytes(units, blocks, block * bits // 8),
        "scales": (floats(units, blocks) / 2**bits).astype(x.dtype),
        "zeros": points[zeros],
        "groups": groups,
        "bias": floats(units).astype(x.dtype) if bias else None,
    }
    result = helper.np_dtype_to_tensor_dtype(x.dtype)
    return one_node(
        "MatMulNBits", operands, result=result, K=depth, N=units, bits=bits, block_size=block, **attributes
    )


@pytest.mark.parametrize(
    ("depth", "units", "settings"),
    [
        (128, 80, {}),
        (96, 77, {"zeros": "packed", "bias": True}),
        (150, 70, {"zeros": "flat", "block": 16}),
        (192, 50, {"zeros": "float", "block": 64}),
        (128, 67, {"bits": 8}),
        (200, 40, {"bits": 8, "zeros": "packed", "block": 128}),
        (256, 64, {"bits": 2}),
        (128, 80, {"groups": np.arange(128, dtype="int32") // 32}),
        (128, 80, {"groups": RANDOM.permutation(128).astype("int32") // 32}),
        (128, 80, {"groups": RANDOM.permutation(128).astype("int32") // 32, "zeros": "float"}),
        (128, 80, {"groups": RANDOM.integers(0, 4, 128, "int32")}),
        (20, 3, {"block": 16}),
    ],
)
def test_matmul_nbits(baton, depth, units, settings):
    model = matmul_nbits(floats(1, depth), units, **settings)
    text = check_against_runtime(baton, model, {"x": floats(1, depth)}, {"x": floats(23, depth)})
    assert "qnn.block_quantize" not in text


@pytest.mark.parametrize(
    ("depth", "settings"), [(128, {}), (150, {"zeros": "packed"}), (128, {"bits": 8, "block": 64})]
)
def test_accuracy_level_4_rounds_the_activations_as_onnx_runtime_does(baton, depth, settings):
    model = matmul_nbits(floats(1, depth), 70, accuracy_level=4, **settings)
    rows = floats(23, depth)
    rows[3] = 0
    # Without the rounding, the answers would be about 0.03 away.
    check_against_runtime(baton, model, {"x": floats(1, depth)}, {"x": rows}, tolerance=1e-3)


def test_groups_pick_packed_zero_points_too(baton):
    """ONNX Runtime ignores those, so the answer is worked out here."""
    groups, x = RANDOM.permutation(64).astype("int32") // 16, floats(3, 64)
    model = matmul_nbits(x, 5, block=16, groups=groups, zeros="packed")
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    w, zeros = (np.stack([b & 15, b >> 4], -1).reshape(5, -1) * 1.0 for b in (stored["w"], stored["zeros"]))
    import_model(baton, model)
    want = x @ ((w - zeros[:, groups]) * stored["scales"][:, groups]).T
    np.testing.assert_allclose(run_imported(baton, {"x": x})[0], want, atol=1e-4)


def test_matmul_nbits_of_float16_and_of_a_batch(baton):
    x = floats(2, 3, 128).astype("float16")
    check_against_runtime(baton, matmul_nbits(x, 72, zeros="packed", bias=True), {"x": x}, tolerance=5e-3)


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("bits", 3, "2, 4 or 8"),
        ("block_size", 0, "cannot be 0"),
        ("N", 9, "cannot take shape"),
        ("K", 60, "60"),
    ],
)
def test_senseless_matmul_nbits_is_refused(baton, name, value, complaint):
    model = matmul_nbits(floats(1, 64), 8)
    next(a for a in model.graph.node[0].attribute if a.name == name).i = value
    assert complaint in import_model(baton, model, expect=1).stderr


@pytest.mark.parametrize("element", [TensorProto.INT4, TensorProto.UINT4, TensorProto.INT8])
@pytest.mark.parametrize("blocked", [True, False])
def test_dequantised_weights_keep_their_size(baton, element, blocked):
    def stored(name, shape):
        return (
            random_bytes(*shape, dtype="int8")
            if element == TensorProto.INT8
            else nibbles(name, element, shape)
        )

    shape, attributes = ((5, 96), {"axis": 0, "block_size": 32}) if blocked else ((96,), {"axis": 1})
    nodes = [
        helper.make_node("DequantizeLinear", ["q", "scales", "zeros"], ["w"], **attributes),
        helper.make_node("MatMul", ["x", "w"], ["y"]),
    ]
    weights = {"q": stored("q", (160, 96)), "scales": floats(*shape) / 64, "zeros": stored("zeros", shape)}
    model = graph_of(nodes, {"x": floats(1, 160)}, weights)
    check_against_runtime(baton, model, {"x": floats(1, 160)}, {"x": floats(19, 160)})
    bits = 8 if element == TensorProto.INT8 else 4
    assert (baton.folder / "model.safetensors").stat().st_size < 160 * 96 * bits // 8 + 3000


@pytest.mark.parametrize("with_zeros", [False, True])
@pytest.mark.parametrize("bits", [4, 8])
def test_gather_from_bytes(baton, bits, with_zeros):
    ids = np.int64([[0, 49, -1], [7, -50, 7]])
    operands = {
        "table": random_bytes(50, 96 * bits // 8),
        "ids": ids,
        "scales": floats(50, 3),
        "zeros": random_bytes(50, -(-3 * bits // 8)) if with_zeros else None,
    }
    model = one_node("GatherBlockQuantized", operands, "ids", bits=bits, block_size=32)
    check_against_runtime(baton, model, {"ids": ids})


@pytest.mark.parametrize(
    ("element", "gather", "quantize"),
    [(TensorProto.INT4, 0, 1), (TensorProto.UINT4, 1, 0), (TensorProto.INT4, -1, -1)],
)
def test_gather_from_four_bit_tensors(baton, element, gather, quantize):
    ids, blocks = np.int32([3, -2, 69]), [70, 72]
    blocks[quantize] = 5
    operands = {
        "table": nibbles("table", element, (70, 72)),
        "ids": ids,
        "scales": floats(*blocks),
        "zeros": nibbles("zeros", element, blocks) if gather else None,
    }
    axes = {"gather_axis": gather, "quantize_axis": quantize}
    check_against_runtime(
        baton, one_node("GatherBlockQuantized", operands, "ids", block_size=16, **axes), {"ids": ids}
    )


def test_gather_gives_zeros_beyond_the_table(baton):
    ids = np.int64([1, 4, -5])
    operands = {"table": random_bytes(4, 16), "ids": ids, "scales": floats(4, 1)}
    check_against_runtime(
        baton, one_node("GatherBlockQuantized", operands, "ids", block_size=32), {"ids": ids}
    )


def seven_bit_weights(dtype, columns):
    """Without VNNI, ONNX Runtime saturates on weights that use all eight bits."""
    low = -64 if dtype == "int8" else 0
    integers = RANDOM.integers(low, low + 128, (71, 70)).astype(dtype)
    return integers[1:], np.abs(floats(*columns)) / 64, integers[0] if columns else integers[0, 0]


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("columns", [(), (70,)])
def test_dynamic_quantize_matmul(baton, dtype, columns):
    w, scale, zero = seven_bit_weights(dtype, columns)
    operands = {"x": floats(1, 3, 70), "w": w, "scale": scale, "zero": zero, "bias": floats(70)}
    inputs = [{"x": floats(1, 3, 70)}, {"x": floats(9, 3, 70) + 1}, {"x": np.zeros((1, 3, 70), "float32")}]
    check_against_runtime(baton, one_node("DynamicQuantizeMatMul", operands), *inputs)


@pytest.mark.parametrize(("data", "dtype", "columns"), [("uint8", "uint8", ()), ("int8", "int8", (70,))])
def test_matmul_integer_to_float(baton, data, dtype, columns):
    w, scale, zero = seven_bit_weights(dtype, columns)
    x = random_bytes(11, 70, dtype=data)
    operands = {
        "x": x,
        "w": w,
        "xs": np.float32(0.02),
        "ws": scale,
        "xz": x[0, 0],
        "wz": zero,
        "b": floats(70),
    }
    check_against_runtime(baton, one_node("MatMulIntegerToFloat", operands), {"x": x})
