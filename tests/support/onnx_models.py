"""Small ONNX models from text, and importing and running them."""

import numpy as np
import onnx
import onnxruntime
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


def check_against_runtime(baton, model, *input_sets, tolerance=1e-4):
    """Imports the model, requires ONNX Runtime's results for each set of inputs, and gives the text."""
    import_model(baton, model)
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    for given in input_sets:
        inputs = {name: np.asarray(value) for name, value in given.items()}
        for port, got, want in zip(
            model.graph.output, run_imported(baton, inputs), session.run(None, inputs), strict=True
        ):
            assert (got.shape, got.dtype) == (want.shape, want.dtype), port.name
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, err_msg=port.name)
    return (baton.folder / "model.relay").read_text()
