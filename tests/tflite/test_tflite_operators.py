"""Each family of TensorFlow Lite's operators against LiteRT's reference kernels. BATON_SEED draws other numbers."""

import os

import numpy as np
import pytest
from flatbuffers import flexbuffers
from tflite_models import ACTIVATIONS, SAME, VALID, Model, check, imported, options, results_of, schema

QUANTIZED = ["int8", "uint8", "int16"]
DTYPES = ["float32", *QUANTIZED]


@pytest.fixture
def model():
    return Model(int(os.environ.get("BATON_SEED", "0")))


def add_products(g, dtype, weights):
    x = g.input([2, 9, 8, 6], dtype)
    per_axis = weights == "int8"

    def layer(name, shape, axis, table, inputs=lambda w, b: [x, w, b], bias_type=None):
        weight = g.weight(shape, weights, axis if per_axis else None)
        bias = g.bias(shape[axis or 0], x, weight, bias_type)
        g.op(name, inputs(weight, bias), table, **g.near_ties(dtype, x.step * weight.step, 16))

    strided = {"padding": SAME, "strideH": 2, "strideW": 3}
    dilated = {"padding": VALID, "strideH": 1, "strideW": 1, "dilationHFactor": 2, "dilationWFactor": 3}
    layer("CONV_2D", [5, 4, 3, 6], 0, options("Conv2D", **strided, fusedActivationFunction=ACTIVATIONS.RELU6))
    layer("CONV_2D", [5, 3, 2, 6], None, options("Conv2D", **dilated))
    layer("CONV_2D", [4, 1, 1, 3], 0, options("Conv2D", **strided, fusedActivationFunction=ACTIVATIONS.RELU))
    layer("DEPTHWISE_CONV_2D", [1, 3, 3, 6], 3, options("DepthwiseConv2D", **strided))
    layer("DEPTHWISE_CONV_2D", [1, 2, 3, 12], 3, options("DepthwiseConv2D", **dilated))
    for padding, size in [(SAME, [18, 22]), (SAME, [17, 24]), (VALID, [20, 23])]:
        table = options("TransposeConv", **{**strided, "padding": padding})
        layer("TRANSPOSE_CONV", [3, 3, 2, 6], 0, table, lambda w, b, size=size: [[2, *size, 3], w, x, b])
    layer("FULLY_CONNECTED", [7, 48], None, options("FullyConnected", asymmetricQuantizeInputs=True))
    layer(
        "FULLY_CONNECTED", [7, 6], 0, options("FullyConnected", keepNumDims=True, fusedActivationFunction=2)
    )
    if dtype == "int16":
        narrow = {"quantizedBiasType": schema.TensorType.INT32}
        layer("CONV_2D", [5, 1, 1, 6], 0, options("Conv2D", **strided, **narrow), bias_type="int32")
    if dtype != "uint8":
        for flipped, shape in [(False, [1, 6, 5]), (True, [3, 5, 6])]:
            left, right = g.input([3, 90, 6], dtype), g.weight(shape, weights)
            encoding = g.near_ties(dtype, left.step * right.step, 4)
            g.op("BATCH_MATMUL", [left, right], options("BatchMatMul", adjY=flipped), **encoding)


@pytest.mark.parametrize(
    ("dtype", "weights"),
    [("float32", "float32"), ("float32", "int8"), ("int8", "int8"), ("uint8", "uint8"), ("int16", "int8")],
)
def test_products(baton, model, dtype, weights):
    add_products(model.main, dtype, weights)
    text = check(baton, model)
    assert ("qnn.conv2d(" in text, "nn.conv2d(" in text.replace("qnn.conv2d", "")) == (
        weights != "float32",
        weights == "float32",
    )


def test_a_quantised_layer_is_the_chain_that_vendors_match(baton, model):
    g = model.main
    x = g.input([1, 40, 40, 32], "int8", name="serving_default_image:0")
    weight = g.weight([64, 3, 3, 32], "int8", 0)
    table = options("Conv2D", padding=SAME, strideH=1, strideW=1, fusedActivationFunction=ACTIVATIONS.RELU)
    g.op("CONV_2D", [x, weight, g.bias(64, x, weight)], table, **g.encoding("int8", 40))
    text = check(baton, model)
    assert "%serving_default_image:0" in text and 'kernel_layout="HWIO"' in text
    layers = [line.split()[1:] for line in baton("stats", "model.relay").stdout.splitlines()[1:5]]
    assert [next(word for word in words if word[0] != "%") for words in layers] == [
        "qnn.conv2d",
        "nn.bias_add",
        "qnn.requantize",
        "clip",
    ]
    baton("lint", "model.relay")
    baton("fmt", "--check", "model.relay")


@pytest.mark.parametrize("dtype", DTYPES)
def test_arithmetic(baton, model, dtype):
    g = model.main
    a, b = g.input([64, 1, 8], dtype), g.input([16, 8], dtype)
    for name in ("ADD", "SUB", "MUL"):
        g.op(name, [a, b], options(name.title()), **g.near_ties(dtype, a.step * b.step, 7))
        g.op(
            name,
            [a, b],
            options(name.title(), fusedActivationFunction=ACTIVATIONS.RELU_N1_TO_1),
            **g.encoding(dtype),
        )
    # LiteRT shifts by more than 31 bits for a quotient below one step, with no defined result.
    large = [
        g.input(
            [900],
            **x.encoding,
            values=x.zero + g.random.choice([-1, 1], 900) * g.random.integers(30, 100, 900),
        )
        for x in (a, b)
    ]
    g.op("DIV", large, options("Div"), **g.encoding(dtype))
    for name in ("MAXIMUM", "MINIMUM"):
        g.op(name, [a, g.input([8], **a.encoding)])
    for name in ("LESS", "GREATER_EQUAL", "EQUAL"):
        g.op(name, [a, b], dtype="bool")
    if dtype != "float32":
        steps = np.arange(-40, 40) * (100 if dtype == "int16" else 1) + 42 * (dtype == "uint8")
        tied = [g.input([80], dtype, steps * times, scale=0.3 / times, zero=0) for times in (1, 3)]
        g.op("EQUAL", tied, dtype="bool")
    slopes = g.weight([1, 8], "int8" if dtype == "int16" else dtype)
    g.op("PRELU", [a, slopes], **g.near_ties(dtype, a.step * slopes.step, 2))
    if dtype in ("float32", "int8"):
        g.op("SQUARED_DIFFERENCE", [a, b], **g.encoding(dtype, 30))
    if dtype == "int16":
        x, y = g.input([99], dtype, scale=2**-10), g.input([99], dtype, scale=2**-12)
        g.op("ADD", [x, y], options("Add"))
        g.op("SUB", [x, y], options("Sub"))
    text = check(baton, model)
    assert all((f"qnn.{name}(" in text) == (dtype != "float32") for name in ("add", "subtract", "mul"))


@pytest.mark.parametrize("dtype", DTYPES)
def test_activations(baton, model, dtype):
    g = model.main
    is_float = dtype == "float32"
    every = None if is_float else np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
    x = g.input(
        [256 if is_float else every.size],
        dtype,
        values=every,
        **({} if is_float else {"scale": g.encoding(dtype, 9)["scale"]}),
    )
    positive = g.input(
        [100], **x.encoding, values=x.zero + np.arange(1, 101) * (300 if dtype == "int16" else 1)
    )

    def filling(low):
        """The encoding that a function from `low` to 1 must have."""
        if is_float or dtype == "int16":
            return {"dtype": dtype} if is_float else {"dtype": dtype, "scale": 2**-15}
        return {"dtype": dtype, "scale": (1 - low) / 256, "zero": np.iinfo(dtype).min - 128 * low}

    g.op("LOGISTIC", [x], **filling(0))
    g.op("TANH", [x], **filling(-1))
    for name in (
        "RELU",
        "RELU6",
        *(() if dtype == "int16" else ("RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH")),
    ):
        g.op(name, [x], **g.encoding(dtype, 7))
    for slope in (0.2, -1.5):
        g.op("LEAKY_RELU", [x], options("LeakyRelu", alpha=slope), **g.encoding(dtype, 7))
    for approximate in (False, True):
        g.op("GELU", [x], options("Gelu", approximate=approximate), **g.encoding(dtype, 7))
    if dtype != "uint8":
        for name, argument in [
            ("EXP", x),
            ("ABS", x),
            ("LOG", positive),
            ("SQRT", positive),
            ("RSQRT", positive),
        ]:
            g.op(name, [argument], **g.encoding(dtype, 7))
    if dtype in ("float32", "int8"):
        g.op("ELU", [x], **g.encoding(dtype, 7))
    if dtype == "int16":
        for name in ("LOGISTIC", "TANH"):
            g.op(name, [g.input(x.shape, dtype, values=every, scale=2**-12)], **filling(0))
    targets = {"float32": QUANTIZED, "int8": QUANTIZED, "uint8": QUANTIZED[:2], "int16": ["int8", "int16"]}
    for target in targets[dtype]:
        g.op("DEQUANTIZE", [g.op("QUANTIZE", [x], **g.encoding(target, 5))], dtype="float32")
    text = check(baton, model)
    if dtype in ("int8", "uint8"):
        assert all(f"qnn.{name}(" in text for name in ("sigmoid", "tanh", "hardswish", "leaky_relu"))


@pytest.mark.parametrize("dtype", DTYPES)
def test_rows_and_windows(baton, model, dtype):
    g = model.main
    x = g.input([3, 7, 10, 21], dtype)

    def fixed(scale, zero, target=dtype):
        return {"dtype": dtype} if dtype == "float32" else {"dtype": target, "scale": scale, "zero": zero}

    lowest = {"int8": -128, "uint8": 0}.get(dtype, 0)
    for beta in (1.0, 2.7, 30.0):
        g.op(
            "SOFTMAX",
            [x],
            options("Softmax", beta=beta),
            **fixed(2**-15 if dtype == "int16" else 2**-8, lowest),
        )
    if dtype != "int16":
        g.op("SOFTMAX", [x], options("Softmax", beta=1.0), **fixed(2**-16, -32768, "int16"))
        g.op("LOG_SOFTMAX", [x], **fixed(1 / 16, lowest + 255))
        g.op("L2_NORMALIZATION", [x], options("L2Norm"), **fixed(1 / 128, lowest + 128))
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        for padding in (SAME, VALID):
            g.op(
                name,
                [x],
                options("Pool2D", padding=padding, strideH=2, strideW=3, filterHeight=4, filterWidth=3),
            )
    for axes, keeps in [([1, 2], True), ([-1, 3], False)]:
        g.op("MEAN", [x, axes], options("Reducer", keepDims=keeps), **g.encoding(dtype, 1))
        g.op("SUM", [x, axes], options("Reducer", keepDims=keeps), **g.encoding(dtype, 30))
        g.op("REDUCE_MAX", [x, axes], options("Reducer", keepDims=keeps))
    if dtype != "int16":
        g.op("ARG_MAX", [x, -1], options("ArgMax", outputType=schema.TensorType.INT64), dtype="int64")
    for corners, centres in [(False, False), (True, False), (False, True)]:
        for size in ([14, 20], [5, 23]):
            fields = {"alignCorners": corners, "halfPixelCenters": centres}
            g.op("RESIZE_BILINEAR", [x, size], options("ResizeBilinear", **fields))
            g.op("RESIZE_NEAREST_NEIGHBOR", [x, size], options("ResizeNearestNeighbor", **fields))
    check(baton, model)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_moving_elements(baton, model, dtype):
    g = model.main
    x = g.input([2, 4, 6, 8], dtype)
    g.op("RESHAPE", [x, [-1, 12]])
    g.op("RESHAPE", [x], options("Reshape", newShape=[8, -1]))
    g.op("SQUEEZE", [g.op("EXPAND_DIMS", [x, -2])], options("Squeeze"))
    g.op("TRANSPOSE", [x, [2, 0, -1, 1]])
    g.op("CONCATENATION", [x, g.input([2, 1, 6, 8], dtype)], options("Concatenation", axis=-3))
    g.op("PACK", [x, x, x], options("Pack", valuesCount=3, axis=-1))
    g.op("UNPACK", [x], options("Unpack", num=4, axis=1), count=4)
    g.op("SPLIT", [2, x], options("Split", numSplits=3), count=3, **x.encoding)
    g.op("SPLIT_V", [x, [1, -1, 2], 3], options("SplitV", numSplits=3), count=3)
    g.op("SLICE", [x, [1, 0, 2, 3], [1, -1, 3, 2]])
    g.op(
        "STRIDED_SLICE",
        [x, [0, -1, 1, 7], [0, 0, 5, 0], [1, 1, 2, -3]],
        options("StridedSlice", beginMask=1, endMask=9, shrinkAxisMask=2),
    )
    g.op(
        "STRIDED_SLICE",
        [x, [1, 0, 0, 2], [2, 0, 0, 5], [1, 1, 1, 1]],
        options("StridedSlice", shrinkAxisMask=1, ellipsisMask=2, newAxisMask=4),
    )
    g.op("STRIDED_SLICE", [x, [0, 1, 2, 3], [1, 2, 2, 2], [1, 1, 1, 1]], options("StridedSlice", offset=True))
    widths = [[0, 0], [1, 2], [3, 0], [0, 1]]
    g.op("PAD", [x, widths])
    g.op("PADV2", [x, widths, g.constant(7, **x.encoding)])
    for mode in (0, 1):
        g.op("MIRROR_PAD", [x, widths], options("MirrorPad", mode=mode))
    g.op(
        "BATCH_TO_SPACE_ND",
        [g.op("SPACE_TO_BATCH_ND", [x, [3, 2], [[1, 1], [0, 2]]]), [3, 2], [[0, 1], [2, 0]]],
    )
    g.op("SPACE_TO_DEPTH", [x], options("SpaceToDepth", blockSize=2))
    g.op("DEPTH_TO_SPACE", [x], options("DepthToSpace", blockSize=2))
    g.op("TILE", [x, [1, 2, 1, 3]])
    g.op("BROADCAST_TO", [x, [3, 2, 4, 6, 8]])
    g.op("REVERSE_V2", [x, [1, 2]])
    g.op("REVERSE_SEQUENCE", [x, [2, 5]], options("ReverseSequence", seqDim=2, batchDim=0))
    g.op("GATHER", [x, [[3, 0], [1, 1]]], options("Gather", axis=2))
    g.op("GATHER", [x, [[3, 0, 2], [1, 1, 5]]], options("Gather", axis=-2, batchDims=1))
    g.op("GATHER_ND", [x, [[1, 3], [0, 2]]])
    g.op("SCATTER_ND", [[[4], [1]], x, [5, 4, 6, 8]], **x.encoding)
    g.op("SELECT", [g.input([2], "bool"), x, g.input(x.shape, **x.encoding)], **x.encoding)
    g.op("TOPK_V2", [x, 3], results=[g.tensor((), **x.encoding), g.tensor((), "int32")])
    check(baton, model)


def test_other_operators_on_floats(baton, model):
    g = model.main
    x, y, counts = g.input([2, 4, 6, 8]), g.input([6, 8]), g.input([6, 8], "int32")
    for name in ("CEIL", "FLOOR", "COS", "SIN", "NEG", "SIGN", "SQUARE", "ZEROS_LIKE"):
        g.op(name, [x])
    g.op("ROUND", [g.input([6], values=[-1.5, -0.5, 0.5, 1.5, 2.5, 2.6])])
    g.op("ATAN2", [y, g.input([6, 8])])
    g.op("POW", [g.op("ABS", [x]), y])
    g.op("ADD_N", [y, y, g.input([6, 8])])
    for name in ("FLOOR_DIV", "FLOOR_MOD"):
        g.op(name, [x, y])
        g.op(name, [counts, [-7]])
    g.op("DIV", [counts, [7]], options("Div"))
    g.op("MEAN", [counts, [0]], options("Reducer"))
    g.op("RIGHT_SHIFT", [g.op("BITWISE_XOR", [counts, [77]]), [3]])
    g.op("CAST", [x], dtype="int32")
    mask = g.op("LOGICAL_NOT", [g.op("GREATER", [x, y], dtype="bool")])
    g.op("REDUCE_ANY", [g.op("LOGICAL_AND", [mask, g.input([8], "bool")]), [1]], options("Reducer"))
    g.op("SELECT_V2", [mask, x, y], dtype="float32")
    g.op("WHERE", [mask], dtype="int64")
    g.op("REDUCE_PROD", [x, [1]], options("Reducer"))
    g.op("CUMSUM", [x, 2], options("Cumsum", exclusive=True, reverse=True))
    g.op(
        "L2_POOL_2D",
        [x],
        options("Pool2D", padding=SAME, strideH=2, strideW=2, filterHeight=3, filterWidth=3),
    )
    g.op("FAKE_QUANT", [x], options("FakeQuant", min=-1.1, max=2.0, numBits=6))
    table = options("Conv3D", padding=SAME, strideD=2, strideH=1, strideW=3, dilationHFactor=2)
    g.op("CONV_3D", [g.input([1, 5, 6, 7, 2]), g.weight([2, 3, 2, 2, 4]), g.weight([4])], table)
    g.op(
        "ONE_HOT",
        [[1, 0, 5], 4, g.constant(2, "float32"), g.constant(-1, "float32")],
        options("OneHot", axis=-1),
        dtype="float32",
    )
    g.op("EMBEDDING_LOOKUP", [[3, 0], g.weight([5, 4], "int8", 0)], dtype="float32")
    g.op("DYNAMIC_UPDATE_SLICE", [y, g.input([2, 3]), g.input([2], "int32", values=[5, 2])])
    g.op(
        "SPARSE_TO_DENSE",
        [[[0, 1], [2, 2]], [3, 4], g.input([2]), g.constant(0.5, "float32")],
        options("SparseToDense"),
        dtype="float32",
    )
    shape = g.op("SHAPE", [x], options("Shape", outType=schema.TensorType.INT32), dtype="int32")
    g.op("FILL", [shape, g.constant(3, "float32")], dtype="float32")
    g.op("RANGE", [1, g.op("RANK", [x], dtype="int32"), 2])
    spectrum = g.tensor((), "complex64")
    g.op("RFFT2D", [x, [4, 16]], results=[spectrum])
    flat = g.op("RESHAPE", [spectrum, [-1, 9]])
    g.results = [result for result in g.results if result.dtype != "complex64"]
    for name in ("COMPLEX_ABS", "REAL", "IMAG"):
        g.op(name, [flat], dtype="float32")
    check(baton, model)


def test_local_response_normalisation_has_tensorflow_s_window(baton, model):
    """The reference kernel alone leaves out the last channel of each window."""
    g = model.main
    table = options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.75)
    g.op("LOCAL_RESPONSE_NORMALIZATION", [g.input([1, 2, 3, 8])], table)
    imported(baton, model)
    x = g.feeds["x0"]
    squares = np.stack([(x[..., max(c - 2, 0) : c + 3] ** 2).sum(-1) for c in range(8)], -1)
    np.testing.assert_allclose(results_of(baton, g.feeds)[0], x * (1.5 + 0.3 * squares) ** -0.75, 1e-5)


@pytest.mark.parametrize("is_regular", [False, True])
def test_detection(baton, model, is_regular):
    g = model.main
    anchors = g.constant(
        np.hstack([g.random.random((60, 2)), g.random.uniform(0.3, 0.6, (60, 2))]), "float32"
    )
    scores = g.input([1, 60, 4], values=g.random.random(240))
    settings = {
        "max_detections": 10,
        "max_classes_per_detection": 1,
        "num_classes": 3,
        "use_regular_nms": is_regular,
    }
    settings |= {"nms_score_threshold": 0.4, "nms_iou_threshold": 0.3}
    settings |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    g.op(
        "TFLite_Detection_PostProcess",
        [g.input([1, 60, 4]), scores, anchors],
        custom=flexbuffers.Dumps(settings),
        count=4,
    )
    corners = g.input([30, 4], values=g.random.random(120))
    limits = [g.constant(0.3, "float32"), g.constant(0.2, "float32")]
    g.op("NON_MAX_SUPPRESSION_V4", [corners, g.input([30]), 20, *limits], count=2, dtype="int32")
    check(baton, model)
