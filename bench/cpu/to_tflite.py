"""Writes the benchmark's networks for LiteRT, in the form that TensorFlow's converter would give them.

Images have their channels last, the input's included, and biases and activations are part of their layers.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from onnx import helper, numpy_helper

Order = tuple[int, ...]
CHANNELS_LAST = (0, 2, 3, 1)


@dataclass
class Value:
    tensor: int
    #: The axes of the ONNX value, in the order in which the tensor holds them.
    order: Order


class Converter:
    """Works back from the result, so that each node can take in the nodes before it."""

    def __init__(self, model: onnx.ModelProto, input_shape: Sequence[int]) -> None:
        for dimension, extent in zip(
            model.graph.input[0].type.tensor_type.shape.dim, input_shape, strict=True
        ):
            dimension.dim_value = extent
        graph = onnx.shape_inference.infer_shapes(model).graph
        self.shapes = {
            value.name: [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]
            for value in (*graph.input, *graph.value_info, *graph.output)
        }
        self.nodes = {node.output[0]: node for node in graph.node}
        self.weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(
            version=3, subgraphs=[self.graph], buffers=[schema.BufferT()], operatorCodes=[]
        )

        is_image = len(input_shape) == 4 and input_shape[1] < input_shape[3]
        self.input_order = CHANNELS_LAST if is_image else tuple(range(len(input_shape)))
        self.graph.inputs = [self.tensor([input_shape[axis] for axis in self.input_order])]
        self.values = {graph.input[0].name: Value(self.graph.inputs[0], self.input_order)}
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 10 * len(self.nodes)))
        self.graph.outputs = [self.read(graph.output[0].name)]

    def file(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def tensor(self, shape: Sequence[int], **fields: Any) -> int:
        self.graph.tensors.append(schema.TensorT(shape=list(shape), **fields))
        return len(self.graph.tensors) - 1

    def constant(self, value: Any, dtype: type = np.float32) -> int:
        array: np.ndarray = np.asarray(value, dtype)
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        kind = schema.TensorType.FLOAT32 if dtype is np.float32 else schema.TensorType.INT32
        return self.tensor(array.shape, type=kind, buffer=len(self.model.buffers) - 1)

    def emit(
        self, name: str, inputs: Sequence[int], shape: Sequence[int], options: str = "", **fields: Any
    ) -> int:
        code = getattr(schema.BuiltinOperator, name)
        self.model.operatorCodes.append(
            schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code)
        )
        result = self.tensor(shape)
        operator = schema.OperatorT(len(self.model.operatorCodes) - 1, list(inputs), [result])
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.graph.operators.append(operator)
        return result

    def shape(self, name: str, order: Order) -> list[int]:
        return [self.shapes[name][axis] for axis in order]

    def value(self, name: str) -> Value:
        if name not in self.values:
            self.values[name] = self.convert(self.nodes[name])
        return self.values[name]

    def read(self, name: str, order: Order = ()) -> int:
        """The tensor with its axes in this order, or else in ONNX's."""
        if name in self.weights:
            weight = self.weights[name]
            return self.constant(weight.transpose(order) if weight.ndim == len(order) else weight)
        value = self.value(name)
        order = order or tuple(range(len(value.order)))
        if value.order == order:
            return value.tensor
        moves = self.constant([value.order.index(axis) for axis in order], np.int32)
        return self.emit("TRANSPOSE", [value.tensor, moves], self.shape(name, order))

    def source(self, node: onnx.NodeProto, position: int, kind: str) -> onnx.NodeProto | None:
        """The node that makes an input, if it is of this kind."""
        source = self.nodes.get(node.input[position])
        return source if source and source.op_type == kind else None

    def convert(self, node: onnx.NodeProto, activation: int = 0) -> Value:
        kind, inputs, name = node.op_type, node.input, node.output[0]
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        shape, plain = self.shapes[name], tuple(range(len(self.shapes[name])))
        if kind in ("Conv", "MaxPool", "AveragePool"):
            return Value(self.window(node, attributes, activation), CHANNELS_LAST)
        if kind in ("Relu", "Clip"):
            activations = schema.ActivationFunctionType
            return self.convert(
                self.nodes[inputs[0]], activations.RELU if kind == "Relu" else activations.RELU6
            )
        if kind == "Add" and inputs[1] in self.weights and (product := self.source(node, 0, "MatMul")):
            operands = [
                self.read(product.input[0]),
                self.read(product.input[1], (1, 0)),
                self.read(inputs[1]),
            ]
            return Value(
                self.emit("FULLY_CONNECTED", operands, shape, "FullyConnected", keepNumDims=True), plain
            )
        if (
            kind == "Mul"
            and (gated := self.source(node, 0, "Mul"))
            and (gate := self.source(gated, 1, "Add"))
        ):
            assert self.source(gate, 0, "Erf")
            return Value(self.emit("GELU", [self.read(gated.input[0])], shape, "Gelu"), plain)
        if kind == "MatMul":
            return Value(
                self.emit("BATCH_MATMUL", [self.read(x) for x in inputs], shape, "BatchMatMul"), plain
            )
        if kind == "Softmax":
            return Value(self.emit("SOFTMAX", [self.read(inputs[0])], shape, "Softmax", beta=1), plain)
        if kind in ("Reshape", "Flatten"):
            return Value(
                self.emit("RESHAPE", [self.read(inputs[0]), self.constant(shape, np.int32)], shape), plain
            )
        if kind == "LayerNormalization":
            return Value(self.layer_norm(node), plain)

        first = self.value(next(x for x in inputs if x not in self.weights))
        if kind == "Transpose":
            return Value(first.tensor, tuple(attributes["perm"].index(axis) for axis in first.order))
        order, shape = first.order, self.shape(name, first.order)
        if kind == "BatchNormalization":
            scale, offset, mean, variance = (self.weights[x] for x in inputs[1:])
            scale = scale / np.sqrt(variance + 1e-5)
            operands = [self.emit("MUL", [first.tensor, self.constant(scale)], shape, "Mul")]
            operands.append(self.constant(offset - mean * scale))
            return Value(self.emit("ADD", operands, shape, "Add", fusedActivationFunction=activation), order)
        operands = [self.read(x, order) for x in inputs]
        if kind in ("Add", "Mul"):
            return Value(
                self.emit(kind.upper(), operands, shape, kind, fusedActivationFunction=activation), order
            )
        if kind == "Sigmoid":
            return Value(self.emit("LOGISTIC", operands, shape), order)
        if kind == "Concat":
            axis = order.index(attributes["axis"])
            return Value(self.emit("CONCATENATION", operands, shape, "Concatenation", axis=axis), order)
        if kind == "GlobalAveragePool":
            return Value(self.mean(first.tensor, [order.index(2), order.index(3)], shape), order)
        raise NotImplementedError(kind)

    def mean(self, tensor: int, axes: list[int], shape: Sequence[int]) -> int:
        return self.emit("MEAN", [tensor, self.constant(axes, np.int32)], shape, "Reducer", keepDims=True)

    def layer_norm(self, node: onnx.NodeProto) -> int:
        x, scale, offset = (self.read(name) for name in node.input)
        shape = self.shapes[node.output[0]]
        last, rows = [len(shape) - 1], [*shape[:-1], 1]
        centred = self.emit("SUB", [x, self.mean(x, last, rows)], shape, "Sub")
        variance = self.mean(self.emit("SQUARE", [centred], shape), last, rows)
        factor = self.emit("RSQRT", [self.emit("ADD", [variance, self.constant(1e-5)], rows, "Add")], rows)
        scaled = self.emit("MUL", [self.emit("MUL", [centred, factor], shape, "Mul"), scale], shape, "Mul")
        return self.emit("ADD", [scaled, offset], shape, "Add")

    def window(self, node: onnx.NodeProto, attributes: dict[str, Any], activation: int) -> int:
        x, shape = self.read(node.input[0], CHANNELS_LAST), self.shape(node.output[0], CHANNELS_LAST)
        stride, pad = attributes["strides"][0], attributes.get("pads", [0])[0]
        # With a stride, `SAME` would pad less before the image than after it. The only padded pooling follows a
        # ReLU, so zeros serve it too.
        if pad and stride > 1:
            batch, height, width, channels = self.shape(node.input[0], CHANNELS_LAST)
            widths = self.constant([[0, 0], [pad, pad], [pad, pad], [0, 0]], np.int32)
            x = self.emit("PAD", [x, widths], [batch, height + 2 * pad, width + 2 * pad, channels])
        fields = {
            "padding": schema.Padding.SAME if pad and stride == 1 else schema.Padding.VALID,
            "strideH": stride,
            "strideW": stride,
            "fusedActivationFunction": activation,
        }
        if node.op_type != "Conv":
            name = "MAX_POOL_2D" if node.op_type == "MaxPool" else "AVERAGE_POOL_2D"
            height, width = attributes["kernel_shape"]
            return self.emit(name, [x], shape, "Pool2D", filterHeight=height, filterWidth=width, **fields)
        is_dense = attributes["group"] == 1
        operands = [
            x,
            self.read(node.input[1], CHANNELS_LAST if is_dense else (1, 2, 3, 0)),
            self.read(node.input[2]),
        ]
        if is_dense:
            return self.emit("CONV_2D", operands, shape, "Conv2D", **fields)
        return self.emit("DEPTHWISE_CONV_2D", operands, shape, "DepthwiseConv2D", depthMultiplier=1, **fields)
