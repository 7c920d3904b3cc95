"""Writes small TensorFlow Lite models, and compares Baton's results with those of LiteRT's reference kernels."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
ACTIVATIONS = schema.ActivationFunctionType


def options(kind, **fields):
    """A table of options, such as `options("Conv2D", strideW=2)`."""
    table = getattr(schema, f"{kind}OptionsT")()
    for name, value in fields.items():
        assert hasattr(table, name), name
        setattr(table, name, value)
    return table


class Tensor:
    def __init__(self, index, shape, dtype, scale, zero):
        self.index, self.shape, self.dtype, self.scale, self.zero = index, tuple(shape), dtype, scale, zero
        self.step = 1.0 if scale is None else float(np.ravel(scale)[0])

    @property
    def encoding(self):
        return {"dtype": self.dtype, "scale": self.scale, "zero": self.zero}


class Graph:
    """A subgraph. Unless `outputs` is set, every result of an operator is an output, so one run checks many."""

    def __init__(self, model):
        self.model, self.random = model, model.random
        self.table = schema.SubGraphT()
        self.table.tensors, self.table.inputs, self.table.operators = [], [], []
        self.results, self.labels, self.outputs, self.feeds = [], {}, None, {}

    def tensor(
        self, shape, dtype="float32", scale=None, zero=0, axis=0, data=None, name=None, variable=False
    ):
        table = schema.TensorT()
        table.shape, table.isVariable = list(shape), variable
        table.name = f"t{len(self.table.tensors)}" if name is None else name
        table.type = getattr(schema.TensorType, dtype.upper())
        if scale is not None:
            table.quantization = schema.QuantizationParametersT()
            table.quantization.scale = np.atleast_1d(scale).tolist()
            table.quantization.zeroPoint = [zero] * np.size(scale)
            table.quantization.quantizedDimension = axis
        if data is not None:
            table.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data = np.frombuffer(data.tobytes(), "uint8")
        self.table.tensors.append(table)
        return Tensor(len(self.table.tensors) - 1, shape, dtype, scale, zero)

    def draw(self, shape, dtype):
        if dtype.startswith("float"):
            return self.random.standard_normal(shape).astype(dtype)
        if dtype == "bool":
            return self.random.random(shape) < 0.5
        low, high = (
            (np.iinfo(dtype).min, np.iinfo(dtype).max) if np.dtype(dtype).itemsize <= 2 else (-999, 999)
        )
        return self.random.integers(low, high, shape, dtype, endpoint=True)

    def encoding(self, dtype, reach=4.0):
        """An awkward scale and zero point for values up to about `reach`."""
        if dtype not in ("int8", "uint8", "int16"):
            return {"dtype": dtype}
        scale = reach * self.random.uniform(0.8, 1.25) / (32768 if dtype == "int16" else 128)
        zero = 0 if dtype == "int16" else int(self.random.integers(-20, 20)) + 128 * (dtype == "uint8")
        return {"dtype": dtype, "scale": float(np.float32(scale)), "zero": zero}

    def near_ties(self, dtype, scale, reach):
        """An encoding for results whose exact scale is `scale`. It is a power of two times that in float32, so
        many results lie next to a tie, where they show the last bits of a multiplier and every rounding."""
        encoding = self.encoding(dtype, reach)
        if "scale" in encoding:
            encoding["scale"] = float(np.float32(scale)) * 2.0 ** round(np.log2(encoding["scale"] / scale))
        return encoding

    def input(self, shape, dtype="float32", values=None, name=None, **encoding):
        name = name or f"x{len(self.feeds)}"
        tensor = self.tensor(shape, name=name, **{**self.encoding(dtype), **encoding})
        self.table.inputs.append(tensor.index)
        self.feeds[name] = (
            self.draw(shape, dtype) if values is None else np.asarray(values, dtype).reshape(shape)
        )
        return tensor

    def constant(self, values, dtype="int32", **encoding):
        values = np.asarray(values, dtype)
        return self.tensor(values.shape, dtype, data=values, **encoding)

    def weight(self, shape, dtype="float32", axis=None):
        """Symmetric, with a scale for each position on `axis` if that is given; but uint8 has a zero point."""
        if dtype.startswith("float"):
            return self.constant(self.draw(shape, dtype) / 3, dtype)
        scale = self.random.uniform(0.5, 1, () if axis is None else shape[axis]) / np.iinfo(dtype).max
        values = np.maximum(self.draw(shape, dtype), -np.iinfo(dtype).max if dtype != "uint8" else 0)
        return self.constant(
            values, dtype, scale=np.float32(scale), zero=121 * (dtype == "uint8"), axis=axis or 0
        )

    def bias(self, length, data, weight, dtype=None):
        if data.dtype == "float32":
            return self.weight([length])
        dtype = dtype or ("int64" if data.dtype == "int16" else "int32")
        return self.constant(
            self.draw([length], dtype) * 3, dtype, scale=np.float32(data.scale) * weight.scale
        )

    def op(self, name, inputs, table=None, results=None, count=1, intermediates=(), custom=None, **encoding):
        """A list of numbers stands for an int32 constant. A result is like the first input unless told otherwise."""
        inputs = [self.constant(x) if isinstance(x, list | int) else x for x in inputs]
        if results is None:
            results = [self.tensor((), **(encoding or inputs[0].encoding)) for _ in range(count)]
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, "CUSTOM" if custom else name)
        code.deprecatedBuiltinCode, code.customCode = min(code.builtinCode, 127), custom and name
        code.version = 2 if name == "BROADCAST_TO" else 1
        operator = schema.OperatorT()
        operator.opcodeIndex = len(self.model.codes)
        self.model.codes.append(code)
        operator.inputs = [x.index if x else -1 for x in inputs]
        operator.outputs = [x.index for x in results]
        operator.intermediates = [x.index for x in intermediates]
        operator.customOptions = custom and list(custom)
        if table:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(table).__name__[:-1])
            operator.builtinOptions = table
        self.table.operators.append(operator)
        self.results += results
        fields = vars(table) if table else ""
        self.labels |= {x.index: f"{name} of {[y and y.dtype for y in inputs]} {fields}" for x in results}
        return results[0] if len(results) == 1 else results


class Model:
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.buffers, self.codes, self.graphs = [schema.BufferT()], [], []
        self.main = self.graph()

    def graph(self):
        self.graphs.append(Graph(self))
        return self.graphs[-1]

    def serialize(self):
        table = schema.ModelT()
        table.version, table.buffers, table.operatorCodes = 3, self.buffers, self.codes
        table.subgraphs = [graph.table for graph in self.graphs]
        for graph in self.graphs:
            graph.table.outputs = [
                x.index for x in (graph.results if graph.outputs is None else graph.outputs)
            ]
        builder = flatbuffers.Builder()
        builder.Finish(table.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def reference(model, *feeds):
    """The outputs of each of several runs, between which LiteRT keeps the model's state."""
    runner = Interpreter(
        model_content=model.serialize(), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    runner.allocate_tensors()
    runs = []
    for feed in feeds:
        for tensor in runner.get_input_details():
            runner.set_tensor(tensor["index"], feed[tensor["name"]])
        runner.invoke()
        runs.append([runner.get_tensor(tensor["index"]) for tensor in runner.get_output_details()])
    return runs


def imported(baton, model, *words, expect=0):
    """The text, or the error."""
    done = baton("import", baton.write("model.tflite", model.serialize()), "--force", *words, expect=expect)
    return done.stderr if expect else (baton.folder / "model.relay").read_text()


def results_of(baton, feed, *words, program="model.relay"):
    np.savez(baton.folder / "x.npz", **feed)
    baton("run", program, "--inputs", "x.npz", "--output", "y.npz", *words)
    with np.load(baton.folder / "y.npz") as results:
        return [results[f"output_{i}"] for i in range(len(results))]


def assert_agree(model, got, wanted):
    """Integers must be equal. Results beyond the wanted ones are states."""
    faults = []
    for index, own, want in zip(model.main.table.outputs, got[: len(wanted)], wanted, strict=True):
        if (own.shape, own.dtype) != (want.shape, want.dtype):
            faults.append(f"{model.main.labels[index]}: {own.dtype}{own.shape} for {want.dtype}{want.shape}")
            continue
        close = np.isclose(own, want, 1e-4, 1e-5, equal_nan=True) if want.dtype.kind == "f" else own == want
        if not close.all():
            wrong = f"{(~close).sum()} of {close.size} differ, as {own[~close][:4]} from {want[~close][:4]}"
            faults.append(f"{model.main.labels[index]}: {wrong}")
    assert not faults, "\n".join(faults)


def check(baton, model, *words):
    """Imports and runs the model, and gives its text."""
    [wanted] = reference(model, model.main.feeds)
    text = imported(baton, model)
    assert_agree(model, results_of(baton, model.main.feeds, *words), wanted)
    return text
