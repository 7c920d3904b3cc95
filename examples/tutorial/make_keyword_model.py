"""Writes kws.tflite, a small int8 keyword spotter with random weights, an input for it, and LiteRT's answer."""

from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

CHANNELS, WORDS = 16, 4
# The scale and zero point of the input, of what follows a ReLU, of the logits, and of the probabilities.
FEATURES, ACTIVE, LOGITS, PROBABILITIES = (0.05, 0), (0.02, -128), (0.04, 3), (1 / 256, -128)
RELU, SAME, VALID = schema.ActivationFunctionType.RELU, schema.Padding.SAME, schema.Padding.VALID

random = np.random.default_rng(0)
graph = schema.SubGraphT(tensors=[], operators=[])
model = schema.ModelT(version=3, subgraphs=[graph], operatorCodes=[], buffers=[schema.BufferT()])


def tensor(name: str, shape: list[int], encoding: tuple[float, int], data: Any = None) -> int:
    kind = schema.TensorType.INT32 if data is not None and data.dtype == np.int32 else schema.TensorType.INT8
    quantization = schema.QuantizationParametersT(scale=[encoding[0]], zeroPoint=[encoding[1]])
    graph.tensors.append(schema.TensorT(shape=shape, type=kind, name=name, quantization=quantization))
    if data is not None:
        graph.tensors[-1].buffer = len(model.buffers)
        model.buffers.append(schema.BufferT(data=np.frombuffer(data.tobytes(), np.uint8)))
    return len(graph.tensors) - 1


def layer(operator: str, inputs: list[int], output: int, options: Any) -> int:
    code = getattr(schema.BuiltinOperator, operator)
    graph.operators.append(
        schema.OperatorT(
            opcodeIndex=len(model.operatorCodes),
            inputs=inputs,
            outputs=[output],
            builtinOptionsType=getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T")),
            builtinOptions=options,
        )
    )
    model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
    return output


def product(operator: str, x: int, shape: list[int], output: int, options: Any) -> int:
    """A layer with a weight of this shape, and a bias."""
    name, channels = graph.tensors[output].name, graph.tensors[output].shape[-1]
    scale = float(np.float32(0.015 * np.sqrt(channels / np.prod(shape))))
    weight = tensor(f"{name}_weight", shape, (scale, 0), random.integers(-127, 128, shape, np.int8))
    bias_scale = graph.tensors[x].quantization.scale[0] * scale
    bias = tensor(f"{name}_bias", [channels], (bias_scale, 0), random.integers(-999, 999, channels, np.int32))
    return layer(operator, [x, weight, bias], output, options)


def window(stride: int) -> dict[str, int]:
    return {"padding": SAME, "strideH": stride, "strideW": stride, "fusedActivationFunction": RELU}


image = [1, 25, 5, CHANNELS]
x = tensor("features", [1, 49, 10, 1], FEATURES)
graph.inputs = [x]
x = product(
    "CONV_2D", x, [CHANNELS, 10, 4, 1], tensor("stem", image, ACTIVE), schema.Conv2DOptionsT(**window(2))
)
depthwise = schema.DepthwiseConv2DOptionsT(depthMultiplier=1, **window(1))
x = product("DEPTHWISE_CONV_2D", x, [1, 3, 3, CHANNELS], tensor("depthwise", image, ACTIVE), depthwise)
pointwise = schema.Conv2DOptionsT(**window(1))
x = product("CONV_2D", x, [CHANNELS, 1, 1, CHANNELS], tensor("pointwise", image, ACTIVE), pointwise)
whole = schema.Pool2DOptionsT(padding=VALID, strideH=25, strideW=5, filterHeight=25, filterWidth=5)
x = layer("AVERAGE_POOL_2D", [x], tensor("pool", [1, 1, 1, CHANNELS], ACTIVE), whole)
dense = schema.FullyConnectedOptionsT()
x = product("FULLY_CONNECTED", x, [WORDS, CHANNELS], tensor("logits", [1, WORDS], LOGITS), dense)
graph.outputs = [
    layer("SOFTMAX", [x], tensor("words", [1, WORDS], PROBABILITIES), schema.SoftmaxOptionsT(beta=1))
]

builder = flatbuffers.Builder()
builder.Finish(model.Pack(builder), b"TFL3")
Path("kws.tflite").write_bytes(builder.Output())

features = random.integers(-128, 128, (1, 49, 10, 1), np.int8)
np.savez("features.npz", features=features)
interpreter = Interpreter("kws.tflite", experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
interpreter.allocate_tensors()
interpreter.set_tensor(graph.inputs[0], features)
interpreter.invoke()
print("LiteRT gives", interpreter.get_tensor(graph.outputs[0]).ravel().tolist())
