"""TensorFlow Lite models in Python."""

from pathlib import Path

import numpy as np
import pytest

import baton as relay


def test_a_model_from_its_file_or_its_bytes():
    tflite = pytest.importorskip("tflite_models")
    model = tflite.Model()
    g = model.main
    x, weight = g.input([1, 8], "int8"), g.weight([4, 8], "int8")
    g.op("FULLY_CONNECTED", [x, weight], tflite.options("FullyConnected"), **g.encoding("int8", 12))
    [[wanted]] = tflite.reference(model, g.feeds)
    Path("model.tflite").write_bytes(model.serialize())
    np.testing.assert_array_equal(relay.compile(relay.load("model.tflite"))(g.feeds["x0"]), wanted)
    for source in ("model.tflite", model.serialize()):
        module, weights = relay.from_tflite(source, shape={"x0": [None, 8]})
        twice = relay.compile(module, params=weights)(np.repeat(g.feeds["x0"], 2, axis=0))
        np.testing.assert_array_equal(twice, np.repeat(wanted, 2, axis=0))
    with pytest.raises(relay.Error, match="not a TensorFlow Lite model"):
        relay.from_tflite(b"no model at all")
