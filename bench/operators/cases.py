"""Single ONNX operators of each family, at realistic sizes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
RANDOM = np.random.default_rng(0)


@dataclass
class Case:
    name: str
    operator: str
    inputs: list[Array]
    """The leading arguments, which are given at run time."""
    constants: list[Array | None] = field(default_factory=list)
    """The others, which are built in; None for one that is left out."""
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1
    open_axes: list[int] = field(default_factory=list)
    """The first input's extents that the model does not state."""

    def declared_shape(self, position: int) -> list[int | str]:
        is_open = self.open_axes if position == 0 else []
        return [f"d{axis}" if axis in is_open else n for axis, n in enumerate(self.inputs[position].shape)]


def floats(*shape: int, dtype: str = "float32") -> Array:
    return RANDOM.standard_normal(shape, "float32").astype(dtype)


def integers(low: int, high: int, *shape: int, dtype: str = "int64") -> Array:
    return RANDOM.integers(low, high, shape).astype(dtype)


def movement_cases() -> list[Case]:
    image, tokens = floats(1, 64, 112, 112), floats(8, 128, 768)
    rows = RANDOM.permutation(4096)[:1024, None]
    return [
        Case("transpose 2-D", "Transpose", [floats(1024, 1024)]),
        Case("transpose to NHWC", "Transpose", [image], [], {"perm": [0, 2, 3, 1]}),
        Case("transpose heads", "Transpose", [floats(8, 128, 12, 64)], [], {"perm": [0, 2, 1, 3]}),
        Case("concatenate", "Concat", [image, image], [], {"axis": 1}),
        Case("slice, step 2", "Slice", [image], [np.array([v]) for v in (0, 112, 3, 2)]),
        Case("pad", "Pad", [image], [np.array([0, 0, 1, 1] * 2)]),
        Case("pad, reflect", "Pad", [image], [np.array([0, 0, 3, 3] * 2)], {"mode": "reflect"}),
        Case("depth to space", "DepthToSpace", [image], [], {"blocksize": 2, "mode": "CRD"}),
        Case("gather rows", "Gather", [floats(8192, 768), integers(0, 8192, 8, 128)]),
        Case("gather elements", "GatherElements", [tokens, integers(0, 768, 8, 128, 256)], [], {"axis": 2}),
        Case(
            "scatter elements",
            "ScatterElements",
            [tokens, integers(0, 768, 8, 128, 64), floats(8, 128, 64)],
            [],
            {"axis": 2},
        ),
        Case("scatter rows", "ScatterND", [floats(4096, 256), rows, floats(1024, 256)]),
        Case("transpose 3 channels first", "Transpose", [floats(1, 640, 640, 3)], [], {"perm": [0, 3, 1, 2]}),
        Case("transpose 3 channels last", "Transpose", [floats(1, 3, 640, 640)], [], {"perm": [0, 2, 3, 1]}),
        Case("transpose bytes", "Transpose", [integers(0, 256, 64, 12544, dtype="uint8")]),
        Case(
            "concatenate short rows",
            "Concat",
            [floats(25200, 2), floats(25200, 2), floats(25200, 81)],
            [],
            {"axis": 1},
        ),
        Case("split", "Split", [floats(8, 128, 2304)], [], {"axis": 2, "num_outputs": 3}, outputs=3),
        Case("tile", "Tile", [floats(8, 128, 64)], [np.array([1, 3, 4])]),
        Case("space to depth", "SpaceToDepth", [image], [], {"blocksize": 2}),
        Case("gather columns", "Gather", [floats(1024, 1024), integers(0, 1024, 300)], [], {"axis": 1}),
        Case("gather points", "GatherND", [floats(256, 256, 16), integers(0, 256, 20000, 2)]),
        Case("one hot", "OneHot", [integers(0, 1000, 512)], [np.array(1000), np.array([0, 1], "float32")]),
        Case("upper triangle", "Trilu", [floats(1024, 1024)]),
    ]


def reduction_cases() -> list[Case]:
    cube, tokens, image = floats(64, 128, 128), floats(8, 128, 768), floats(1, 64, 112, 112)
    return [
        *(Case(f"sum, axis {axis}", "ReduceSum", [cube], [np.array([axis])]) for axis in range(3)),
        Case("sum, all axes", "ReduceSum", [cube]),
        *(Case(f"max, axis {axis}", "ReduceMax", [cube], [np.array([axis])]) for axis in (0, 2)),
        *(Case(f"argmax, axis {axis}", "ArgMax", [cube], [], {"axis": axis}) for axis in (0, 2)),
        Case("argmax of 21", "ArgMax", [floats(16384, 21)], [], {"axis": 1}),
        Case("sum of 4", "ReduceSum", [floats(100000, 4)], [np.array([1])]),
        Case("max of 80", "ReduceMax", [floats(8400, 80)], [np.array([1])]),
        Case("min, all axes", "ReduceMin", [cube]),
        Case("mean, outer axes", "ReduceMean", [floats(8, 64, 1024)], [np.array([0, 2])]),
        Case("L2 norm", "ReduceL2", [tokens], [np.array([2])]),
        Case("cumulative sum", "CumSum", [cube], [np.array(2)]),
        Case("cumulative sum, axis 0", "CumSum", [cube], [np.array(0)]),
        *(Case(f"softmax of {n}", "Softmax", [floats(500000 // n, n)]) for n in (2, 16, 49, 197, 1000)),
        Case("softmax", "Softmax", [floats(48, 128, 128)]),
        Case("softmax of one row", "Softmax", [floats(1, 151936)]),
        Case("softmax over channels", "Softmax", [floats(1, 21, 128, 128)], [], {"axis": 1}),
        Case("log softmax", "LogSoftmax", [floats(32, 32000)]),
        Case("layer norm", "LayerNormalization", [tokens], [floats(768), floats(768)]),
        Case("instance norm", "InstanceNormalization", [image], [floats(64), floats(64)]),
        Case("local response norm", "LRN", [floats(1, 96, 55, 55)], [], {"size": 5}),
        Case("batch norm", "BatchNormalization", [image], [abs(floats(64)) for _ in range(4)]),
    ]


def elementwise_cases() -> list[Case]:
    tokens = floats(8, 128, 768)
    positive = abs(tokens) + 0.1
    counts = integers(1, 1000, 8, 128, 768, dtype="int32")
    return [
        Case("add, broadcast", "Add", [tokens, floats(768)]),
        Case("add, rows of 3", "Add", [floats(640, 640, 3), floats(3)]),
        *(
            Case(name.lower(), name, [tokens])
            for name in ("Tanh", "Sigmoid", "Erf", "Exp", "Sin", "Cos", "Atan", "Softplus", "Elu", "Round")
        ),
        *(Case(name.lower(), name, [positive]) for name in ("Log", "Sqrt")),
        Case("power", "Pow", [positive], [np.array(0.75, "float32")]),
        Case("remainder", "Mod", [tokens, floats(768)], [], {"fmod": 1}),
        Case("tanh, float64", "Tanh", [floats(400000, dtype="float64")]),
        Case("where", "Where", [tokens > 0, tokens, positive]),
        Case("compare", "Less", [tokens, positive]),
        Case("integer division", "Div", [counts, counts[0, 0]]),
        Case("cast to int64", "Cast", [tokens], [], {"to": 7}),
    ]


def image_cases() -> list[Case]:
    image, small = floats(1, 64, 112, 112), floats(1, 64, 56, 56)
    halving = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}
    doubled: list[Array | None] = [None, None, np.array([1, 64, 112, 112])]
    corners = np.sort(RANDOM.random((100, 2, 2), "float32") * 55, 1).reshape(100, 4)
    return [
        Case("max pool", "MaxPool", [image], [], halving),
        Case("average pool", "AveragePool", [image], [], halving),
        Case(
            "max pool 3-D",
            "MaxPool",
            [floats(1, 32, 16, 56, 56)],
            [],
            {"kernel_shape": [2] * 3, "strides": [2] * 3},
        ),
        Case(
            "max pool 5×5", "MaxPool", [floats(1, 256, 20, 20)], [], {"kernel_shape": [5, 5], "pads": [2] * 4}
        ),
        Case("max pool 1-D", "MaxPool", [floats(1, 128, 4000)], [], {"kernel_shape": [3], "strides": [3]}),
        Case("global max pool", "GlobalMaxPool", [floats(8, 512, 14, 14)]),
        Case("global average pool", "GlobalAveragePool", [floats(8, 2048, 7, 7)]),
        *(
            Case(f"resize, {mode}", "Resize", [small], doubled, {"mode": mode})
            for mode in ("nearest", "linear", "cubic")
        ),
        Case(
            "resize down, linear",
            "Resize",
            [floats(1, 3, 720, 1280)],
            [None, None, np.array([1, 3, 224, 224])],
            {"mode": "linear"},
        ),
        Case(
            "upsample",
            "Resize",
            [floats(1, 128, 40, 40)],
            [None, np.array([1, 1, 2, 2], "float32")],
            {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
        ),
        Case("grid sample", "GridSample", [small, floats(1, 56, 56, 2) / 2]),
        Case(
            "ROI align",
            "RoiAlign",
            [small, corners, integers(0, 1, 100)],
            [],
            {"output_height": 7, "output_width": 7, "sampling_ratio": 2},
        ),
    ]


def selection_cases() -> list[Case]:
    starts = RANDOM.random((1, 5000, 2), "float32")
    boxes = np.concatenate([starts, starts + RANDOM.random((1, 5000, 2), "float32") / 4], 2)
    limits: list[Array | None] = [np.array([200]), np.array([0.5], "float32"), np.array([0.7], "float32")]
    return [
        Case("sort", "TopK", [floats(64, 4096)], [np.array([4096])], outputs=2),
        Case("top 50", "TopK", [floats(8, 50000)], [np.array([50])], outputs=2),
        Case("top 1", "TopK", [floats(8400, 80)], [np.array([1])], outputs=2),
        Case("top 5", "TopK", [floats(256, 1000)], [np.array([5])], outputs=2),
        Case("top 1000", "TopK", [floats(1, 200000)], [np.array([1000])], outputs=2),
        Case("non-zero", "NonZero", [floats(512, 512) > 1]),
        Case("unique", "Unique", [integers(0, 5000, 50000)]),
        Case("suppression", "NonMaxSuppression", [boxes, RANDOM.random((1, 20, 5000), "float32")], limits),
    ]


def contraction_cases() -> list[Case]:
    image, same = floats(1, 128, 28, 28), {"pads": [1, 1, 1, 1]}
    return [
        Case("matrix product", "MatMul", [floats(128, 768)], [floats(768, 768)]),
        Case("matrix by vector", "MatMul", [floats(1, 2048)], [floats(2048, 1000)]),
        Case("batched product", "MatMul", [floats(12, 128, 64), floats(12, 64, 128)]),
        Case("product, neither constant", "MatMul", [floats(512, 512), floats(512, 512)]),
        Case("product of 4 rows", "MatMul", [floats(4, 1024)], [floats(1024, 1024)]),
        Case("product of 4 columns", "MatMul", [floats(8400, 64)], [floats(64, 4)]),
        Case(
            "einsum",
            "Einsum",
            [floats(4, 196, 8, 64), floats(4, 196, 8, 64)],
            [],
            {"equation": "bqhd,bkhd->bhqk"},
        ),
        Case(
            "LSTM",
            "LSTM",
            [floats(50, 1, 256)],
            [floats(1, 1024, 256) / 16, floats(1, 1024, 256) / 16],
            {"hidden_size": 256},
        ),
        Case(
            "GRU",
            "GRU",
            [floats(50, 8, 128)],
            [floats(1, 384, 128) / 16, floats(1, 384, 128) / 16],
            {"hidden_size": 128},
        ),
        Case(
            "convolution, 3 channels in",
            "Conv",
            [floats(1, 3, 224, 224)],
            [floats(32, 3, 3, 3)],
            {**same, "strides": [2, 2]},
        ),
        Case("convolution, 3 channels out", "Conv", [floats(1, 64, 112, 112)], [floats(3, 64, 3, 3)], same),
        Case(
            "convolution 1-D, 1 channel in",
            "Conv",
            [floats(1, 1, 16000)],
            [floats(512, 1, 10)],
            {"strides": [5]},
        ),
        Case("convolution, groups of 2", "Conv", [image], [floats(128, 2, 3, 3)], {**same, "group": 64}),
        Case(
            "convolution, transposed 3×3",
            "ConvTranspose",
            [floats(1, 64, 32, 32)],
            [floats(64, 32, 3, 3)],
            {**same, "strides": [2, 2], "output_padding": [1, 1]},
        ),
        Case(
            "convolution, transposed to 3",
            "ConvTranspose",
            [floats(1, 64, 64, 64)],
            [floats(64, 3, 4, 4)],
            {**same, "strides": [2, 2]},
        ),
        Case("convolution 1×1", "Conv", [floats(1, 256, 56, 56)], [floats(64, 256, 1, 1)]),
        Case(
            "convolution, depthwise 7×7",
            "Conv",
            [floats(1, 192, 28, 28)],
            [floats(192, 1, 7, 7)],
            {"pads": [3] * 4, "group": 192},
        ),
        Case(
            "convolution, depthwise 1-D",
            "Conv",
            [floats(1, 256, 500)],
            [floats(256, 1, 31)],
            {"pads": [15] * 2, "group": 256},
        ),
        Case(
            "convolution, transposed 3-D",
            "ConvTranspose",
            [floats(1, 64, 8, 16, 16)],
            [floats(64, 32, 2, 2, 2)],
            {"strides": [2] * 3},
        ),
        Case("convolution 1-D", "Conv", [floats(1, 80, 3000)], [floats(384, 80, 3)], {"pads": [1, 1]}),
        Case("convolution 2-D", "Conv", [image], [floats(128, 128, 3, 3)], same),
        Case(
            "convolution 3-D",
            "Conv",
            [floats(1, 32, 8, 28, 28)],
            [floats(32, 32, 3, 3, 3)],
            {"pads": [1] * 6},
        ),
        Case(
            "convolution, dilated",
            "Conv",
            [image],
            [floats(128, 128, 3, 3)],
            {"pads": [2] * 4, "dilations": [2, 2]},
        ),
        Case(
            "convolution, grouped",
            "Conv",
            [floats(1, 256, 28, 28)],
            [floats(256, 8, 3, 3)],
            {**same, "group": 32},
        ),
        Case(
            "convolution, depthwise",
            "Conv",
            [floats(1, 144, 56, 56)],
            [floats(144, 1, 3, 3)],
            {**same, "group": 144},
        ),
        Case(
            "convolution, transposed",
            "ConvTranspose",
            [image],
            [floats(128, 64, 4, 4)],
            {**same, "strides": [2, 2]},
        ),
        Case(
            "convolution, transposed 1-D",
            "ConvTranspose",
            [floats(1, 256, 400)],
            [floats(256, 128, 16)],
            {"pads": [4, 4], "strides": [8]},
        ),
    ]


def narrow_type_cases() -> list[Case]:
    data: list[Array | None] = [np.array(0.02, "float32"), np.array(128, "uint8")]
    weight: list[Array | None] = [np.array(0.001, "float32"), np.array(0, "int8")]
    image, tokens = integers(0, 256, 1, 128, 28, 28, dtype="uint8"), integers(0, 256, 128, 768, dtype="uint8")
    half = floats(8, 128, 768, dtype="float16")
    return [
        Case("float16 add", "Add", [half, half]),
        Case("float16 matrix product", "MatMul", [half[0]], [floats(768, 768, dtype="float16")]),
        Case(
            "float16 convolution",
            "Conv",
            [floats(1, 128, 28, 28, dtype="float16")],
            [floats(128, 128, 3, 3, dtype="float16")],
        ),
        Case("float16 softmax", "Softmax", [half]),
        Case("cast to float16", "Cast", [floats(8, 128, 768)], [], {"to": 10}),
        Case("int8 dynamic quantise", "DynamicQuantizeLinear", [floats(8, 128, 768)], outputs=3),
        Case(
            "int8 max pool",
            "MaxPool",
            [integers(0, 256, 1, 64, 112, 112, dtype="uint8")],
            [],
            {"kernel_shape": [3, 3], "strides": [2, 2]},
        ),
        Case(
            "int8 matrix by vector",
            "MatMulInteger",
            [integers(0, 256, 1, 2048, dtype="uint8")],
            [integers(-64, 64, 2048, 1000, dtype="int8")],
        ),
        Case(
            "int8 depthwise",
            "QLinearConv",
            [integers(0, 256, 1, 144, 56, 56, dtype="uint8")],
            [*data, integers(-64, 64, 144, 1, 3, 3, dtype="int8"), *weight, *data],
            {"group": 144, "pads": [1] * 4},
        ),
        Case(
            "int8 batched product",
            "MatMulInteger",
            [integers(0, 256, 12, 128, 64, dtype="uint8"), integers(-64, 64, 12, 64, 128, dtype="int8")],
        ),
        Case("int8 quantise", "QuantizeLinear", [floats(8, 128, 768)], data),
        Case("int8 dequantise", "DequantizeLinear", [integers(0, 256, 8, 128, 768, dtype="uint8")], data),
        Case(
            "int8 matrix product",
            "QLinearMatMul",
            [tokens],
            [*data, integers(-64, 64, 768, 768, dtype="int8"), *weight, *data],
        ),
        Case(
            "int8 convolution",
            "QLinearConv",
            [image],
            [*data, integers(-64, 64, 128, 128, 3, 3, dtype="int8"), *weight, *data],
        ),
    ]


FAMILIES = (
    movement_cases,
    reduction_cases,
    elementwise_cases,
    image_cases,
    selection_cases,
    contraction_cases,
    narrow_type_cases,
)
