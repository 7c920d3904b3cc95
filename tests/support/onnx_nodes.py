"""Many single ONNX nodes in one model, since compiling is what takes time."""

import numpy as np
from onnx import helper, numpy_helper
from onnx_models import import_model, run_imported, runtime_session


class Nodes:
    """Collects nodes of a domain, and compares their results with ONNX Runtime's."""

    def __init__(self, baton, domain="com.microsoft"):
        self.baton, self.domain = baton, domain
        self.nodes, self.inputs, self.weights, self.ports = [], {}, [], []

    def add(self, operator, *arrays, outputs=1, given=1, open_axes=(), **attributes):
        """The first `given` arrays are inputs, with `open_axes` left open, and the others are weights.

        An array that is None is left out. `outputs` is a count, or the positions of those that are wanted.
        """
        stem = f"{operator}{len(self.nodes)}"
        names = ["" if array is None else f"{stem}_in{i}" for i, array in enumerate(arrays)]
        for position, (name, array) in enumerate(zip(names, map(np.asarray, arrays), strict=True)):
            if name and position >= given:
                self.weights.append(numpy_helper.from_array(array, name))
            elif name:
                shape = [f"{stem}_{axis}" if axis in open_axes else n for axis, n in enumerate(array.shape)]
                self.inputs[name] = array
                self.ports.append(
                    helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)
                )
        wanted = range(outputs) if isinstance(outputs, int) else outputs
        results = [f"{stem}_out{i}" if i in wanted else "" for i in range(max(wanted) + 1)]
        self.nodes.append(helper.make_node(operator, names, results, **{"domain": self.domain, **attributes}))

    def model(self):
        names = [name for node in self.nodes for name in node.output if name]
        results = [helper.make_empty_tensor_value_info(name) for name in names]
        graph = helper.make_graph(self.nodes, "g", self.ports, results, self.weights)
        opsets = {"": 21, self.domain: 1} if self.domain else {"": 21}
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()], ir_version=10
        )

    def check(self, wanted=None, tolerance=1e-4, steps=0):
        """`wanted` stands in for ONNX Runtime where that has no kernel. Integers may differ by `steps`."""
        model = self.model()
        wanted = wanted or runtime_session(model).run(None, self.inputs)
        import_model(self.baton, model)
        results = run_imported(self.baton, self.inputs)
        for port, got, want in zip(model.graph.output, results, wanted, strict=True):
            assert (got.shape, got.dtype) == (want.shape, want.dtype), port.name
            relative, absolute = (tolerance, tolerance) if want.dtype.kind == "f" else (0, steps)
            np.testing.assert_allclose(
                got.astype("float64"), want.astype("float64"), relative, absolute, err_msg=port.name
            )
