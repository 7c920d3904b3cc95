"""ONNX Runtime as an independent reference for single operators."""

import numpy as np
import onnxruntime
from onnx import helper


def onnx(operator, *arrays, opset=19, outputs=1, **attributes):
    """Runs one node. An array that is None is an input left out."""
    names = ["" if array is None else f"i{i}" for i, array in enumerate(arrays)]
    feeds = {name: np.asarray(array) for name, array in zip(names, arrays, strict=True) if name}
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in feeds.items()
    ]
    results = [f"o{i}" for i in range(outputs)]
    node = helper.make_node(operator, names, results, **attributes)
    graph = helper.make_graph(
        [node], "g", inputs, [helper.make_empty_tensor_value_info(name) for name in results]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    values = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    return values[0] if outputs == 1 else values


def relaid(array, source, target):
    """The array, whose layout `source` has no blocks, in the layout `target`, such as NHWC or OIHW2i4o."""
    axes, digits = list(source), ""
    order = []
    for letter in target:
        if letter.isdigit():
            digits += letter
            continue
        order.append(letter)
        if digits:
            at = axes.index(letter.upper())
            array = array.reshape(*array.shape[:at], -1, int(digits), *array.shape[at + 1 :])
            axes.insert(at + 1, letter)
            digits = ""
    return np.ascontiguousarray(array.transpose([axes.index(letter) for letter in order]))
