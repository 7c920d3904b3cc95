"""A small builder of ONNX graphs with seeded random weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Extent = int | str


class Graph:
    """Values are their names. Weights are scaled so that activations keep a size near 1."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def weight(self, *shape: int, scale: float = 0.1) -> str:
        return self.constant(self.random.standard_normal(shape, np.float32) * scale)

    def conv(self, x: str, inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> str:
        weight = self.weight(outputs, inputs // groups, size, size, scale=(groups / inputs) ** 0.5 / size)
        pad = size // 2 if size % 2 else 0
        return self.op(
            "Conv", x, weight, self.weight(outputs), strides=[stride] * 2, pads=[pad] * 4, group=groups
        )

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        return self.op(
            "Add",
            self.op("MatMul", x, self.weight(inputs, outputs, scale=inputs**-0.5)),
            self.weight(outputs),
        )

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(shape, np.int64))

    def transpose(self, x: str, *order: int) -> str:
        return self.op("Transpose", x, perm=order)

    def layer_norm(self, x: str, width: int) -> str:
        return self.op("LayerNormalization", x, self.constant(np.ones(width) * 0.9), self.weight(width))

    def relu(self, x: str) -> str:
        return self.op("Relu", x)

    def relu6(self, x: str) -> str:
        return self.op("Clip", x, self.constant(0), self.constant(6))

    def silu(self, x: str) -> str:
        return self.op("Mul", x, self.op("Sigmoid", x))

    def gelu(self, x: str) -> str:
        gate = self.op("Add", self.op("Erf", self.op("Div", x, self.constant(2**0.5))), self.constant(1))
        return self.op("Mul", self.op("Mul", x, gate), self.constant(0.5))

    def classify(self, x: str, channels: int) -> str:
        return self.linear(self.op("Flatten", self.op("GlobalAveragePool", x)), channels, 1000)

    def model(self, shape: Sequence[Extent], output: str) -> onnx.ModelProto:
        """The graph from the float32 value `input` to `output`."""
        source = helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, shape)
        result = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "network", [source], [result], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
