"""Small ONNX models from text, and importing and running them."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper, parser

RANDOM = np.random.default_rng(3)


def floats(*shape):
    return RANDOM.standard_normal(shape).astype("float32")


def model_of(text, opset=21, **weights):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
    model = parser.parse_model(header + text)
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()
    )
    return model


def import_model(baton, model, *options, expect=0):
    onnx.save(model, baton.folder / "model.onnx")
    return baton("import", "model.onnx", *options, expect=expect)


def run_imported(baton, inputs):
    np.savez(baton.folder / "inputs.npz", **inputs)
    baton("run", "model.relay", "--inputs", "inputs.npz", "--output", "out.npz")
    with np.load(baton.folder / "out.npz") as results:
        return [results[f"output_{i}"] for i in range(len(results))]


def compiled_in_process(model):
    """The imported model as a function from a dict of inputs to a list of results. It needs the Python package."""
    relay = pytest.importorskip("baton", reason="the Python package is not built")
    module, weights = relay.from_onnx(model)
    function = relay.compile(module, params=weights, threads=1)

    def call(inputs):
        # bfloat16 travels as float32.
        arrays = {name: np.asarray(value) for name, value in inputs.items()}
        results = function(
            **{name: a.astype("float32") if a.dtype.name == "bfloat16" else a for name, a in arrays.items()}
        )
        return list(results) if isinstance(results, tuple) else [results]

    return call


def runtime_session(model, optimises=False):
    settings = onnxruntime.SessionOptions()
    if not optimises:
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.intra_op_num_threads = 1
    settings.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), settings)


def exported(baton, source, *options):
    """The model that `export` writes, which must pass ONNX's checker."""
    baton("export", source, "-o", "exported.onnx", *options)
    model = onnx.load(baton.folder / "exported.onnx")
    onnx.checker.check_model(model, full_check=True)
    return model


def run_exported(baton, source, inputs, *options):
    """ONNX Runtime's results for the exported model, with its default settings."""
    return runtime_session(exported(baton, source, *options), optimises=True).run(None, inputs)


def check_against_runtime(baton, model, *input_sets, tolerance=1e-4):
    """Imports the model, requires ONNX Runtime's results for each set of inputs, and gives the text."""
    import_model(baton, model)
    session = runtime_session(model)
    for given in input_sets:
        inputs = {name: np.asarray(value) for name, value in given.items()}
        for port, got, want in zip(
            model.graph.output, run_imported(baton, inputs), session.run(None, inputs), strict=True
        ):
            assert (got.shape, got.dtype) == (want.shape, want.dtype), port.name
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, err_msg=port.name)
    return (baton.folder / "model.relay").read_text()
