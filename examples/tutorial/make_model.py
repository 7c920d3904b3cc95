"""Writes the tutorial's files into the current folder. Needs numpy, onnx and onnxruntime.

net.onnx is a small convolutional network with seeded weights, net_int8.onnx is ONNX Runtime's quantised version of
it, and a.npz and b.npz each hold an input.
"""

import logging
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

RANDOM = np.random.default_rng(0)
IMAGE = [1, 3, 16, 16]


def weight(name: str, *shape: int) -> TensorProto:
    spread = np.sqrt(2 / np.prod(shape[1:])) if len(shape) > 1 else 0.1
    return numpy_helper.from_array((RANDOM.standard_normal(shape) * spread).astype("float32"), name)


def network() -> onnx.ModelProto:
    nodes, weights, value = [], [], "image"
    for layer, (inputs, outputs) in enumerate([(3, 8), (8, 16), (16, 16)], 1):
        conv, relu = f"conv{layer}", f"relu{layer}"
        weights += [weight(f"{conv}_weight", outputs, inputs, 3, 3), weight(f"{conv}_bias", outputs)]
        nodes.append(helper.make_node("Conv", [value, f"{conv}_weight", f"{conv}_bias"], [conv], conv))
        nodes.append(helper.make_node("Relu", [conv], [relu], relu))
        value = relu
    weights.append(weight("scores_weight", 4, 16))
    nodes.append(helper.make_node("GlobalAveragePool", [value], ["pool"], "pool"))
    nodes.append(helper.make_node("Flatten", ["pool"], ["features"], "features"))
    nodes.append(helper.make_node("Gemm", ["features", "scores_weight"], ["scores"], "scores", transB=1))
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, IMAGE)
    scores = helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, 4])
    graph = helper.make_graph(nodes, "net", [image], [scores], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


class Images(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.remaining = [{"image": RANDOM.standard_normal(IMAGE, "float32")} for _ in range(count)]

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return self.remaining.pop() if self.remaining else None


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    onnx.save(network(), "net.onnx")
    quantize_static(
        "net.onnx",
        "net_int8.onnx",
        Images(8),
        QuantFormat.QOperator,
        ["Conv", "Relu"],
        activation_type=QuantType.QUInt8,
    )
    for name in ("a.npz", "b.npz"):
        np.savez(name, image=RANDOM.standard_normal(IMAGE, "float32"))
