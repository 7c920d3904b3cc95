"""The node tests of the `onnx` package whose inputs and outputs are all numeric tensors of ordinary types."""

import functools
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

LIST = Path(__file__).parents[1] / "import" / "refused_node_cases.txt"
REFUSED = {line for line in LIST.read_text().splitlines() if line and not line.startswith("#")}
ORDINARY = {
    getattr(TensorProto, name)
    for name in ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "BOOL"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
}


@functools.cache
def all_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    return [
        case
        for case in cases
        if all(port.type.tensor_type.elem_type in ORDINARY for port in ports_of(case.model))
    ]


def ports_of(model):
    return [*model.graph.input, *model.graph.output]


def single_node_cases():
    return [case for case in all_cases() if len(case.model.graph.node) == 1 and case.name not in REFUSED]


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def copied(case):
    """A copy of the case's model, and its inputs by name."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    given = case.data_sets[0][0]
    return model, {port.name: as_array(value) for port, value in zip(model.graph.input, given, strict=True)}


def store_inputs(model, inputs):
    """Makes every input but the first a constant of the model, as shapes and axes usually are."""
    for name in list(inputs)[1:]:
        model.graph.initializer.append(numpy_helper.from_array(inputs.pop(name), name))
    del model.graph.input[1:]


def is_random(case):
    """Its answers are NumPy's random numbers, so only their types can be compared."""
    return case.name.startswith(("test_bernoulli", "test_training_dropout")) and "zero_ratio" not in case.name


def a_few_of_each_operator(cases):
    """They come from all over the operator's list."""
    by_operator = {}
    for case in cases:
        by_operator.setdefault(case.model.graph.node[0].op_type, []).append(case)
    return [case for own in by_operator.values() for case in own[:: len(own) // 3 + 1]]
