"""Writes the model of docs/onnx-tutorial.md, which has two faults and a fixed batch, and inputs for it."""

import numpy as np
import onnx

NODES = """
<ir_version: 9, opset_import: ["": 20, "com.acme": 1]>
classifier (float[1, 3, 32, 32] image) => (float[1, 10] scores)
<int64[3] rows = {1, 8, 256}, int64[1] positions = {2}, float[1, 8, 16, 16] active>
{
  [stem] stem = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(image, stem_weight)
  [activation] active = com.acme.FastGelu(stem)
  [depthwise] mixed = Conv<group = 1, pads = [1, 1, 1, 1]>(active, depthwise_weight)
  [flatten] flat = Reshape(mixed, rows)
  [pool] features = ReduceMean<keepdims = 0>(flat, positions)
  [head] scores = Gemm<transB = 1>(features, head_weight)
}
"""
WEIGHTS = {"stem_weight": (8, 3, 3, 3), "depthwise_weight": (8, 1, 3, 3), "head_weight": (10, 8)}

random = np.random.default_rng(0)
model = onnx.parser.parse_model(NODES)
for name, shape in WEIGHTS.items():
    values = random.uniform(-0.5, 0.5, shape).astype("float32")
    model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
onnx.save(model, "broken.onnx")
np.savez("four.npz", image=random.standard_normal((4, 3, 32, 32), "float32"))
