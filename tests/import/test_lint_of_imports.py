"""The default lint rules find nothing in what `baton import` makes of a sound model."""

import numpy as np
import pytest
from onnx_models import import_model, model_of

MODELS = {
    "dynamic quantisation": """g (float[2, 4] x, int8[4, 3] w) => (int32[] y, float s) {
        q, s, z = DynamicQuantizeLinear (x)
        y = MatMulInteger (q, w, z) }""",
    "integer product": """g (float[2, 4] x, int8[4, 3] w) => (float[] y) {
        q = QuantizeLinear (x, scale)
        p = MatMulInteger (q, w)
        y = DequantizeLinear (p, scale) }""",
    "float16 layers": """g (float16[2, 4] x, float16[4, 4] w, float16[4] b) => (float16[] y) {
        h = Gemm <alpha = 0.5> (x, w, b)
        g = Gelu (h)
        n = LayerNormalization (g, b, b)
        m = Mean (n, h, g)
        y = Gemm <alpha = 0.5> (m, w, b) }""",
    "transposed operand": """g (float[2, 4] x, float[3, 4] w, float[5, 2, 4] q) => (float[] y, float[] scores) {
        t = Transpose (w)
        y = MatMul (x, t)
        k = Transpose <perm = [0, 2, 1]> (q)
        scores = MatMul (q, k) }""",
    "inputs that give a shape or a type": """g (float[2, 4] x, float[4, 2] form, double[0] like) => (double[] y) {
        s = Shape (form)
        r = Expand (scale, s)
        p = MatMul (x, r)
        y = CastLike (p, like) }""",
    "long float16 sums": """g (float16[2, 9000] x, float16[9000, 2] w) => (float16[] y, float16[] totals) {
        y = MatMul (x, w)
        axis = Constant <value = int64 {1}> ()
        totals = CumSum (x, axis) }""",
    "two integer products": """g (int8[4, 4] x, int8[4, 4] w) => (int32[] y) {
        zero = Constant <value = int8 {3}> ()
        p = MatMulInteger (x, w)
        q = Cast <to = 3> (p)
        y = MatMulInteger (q, w, zero) }""",
    "resizing to a size": """g (float[1, 1, 2, 2] x, int64[2] sizes) => (float[] y) {
        y = Resize <axes = [2, 3], keep_aspect_ratio_policy = "not_larger"> (x, , , sizes) }""",
    "hardmax of a square": "g (float[4, 4] x) => (float[] y) { y = Hardmax (x) }",
    "pooling that rounds up": """g (float[1, 1, 2, 2] x) => (float[] y) {
        y = MaxPool <kernel_shape = [1, 1], strides = [2, 2], ceil_mode = 1> (x) }""",
    "a loop whose result is known": """g (float[0, 3] x) => (float[] y) {
        y = Scan <num_scan_inputs = 1, body = step (float[3] row) => (float[3] out) { out = Relu (row) }> (x) }""",
}


@pytest.mark.parametrize("name", MODELS)
def test_no_findings(baton, name):
    import_model(baton, model_of(MODELS[name], scale=np.float32(0.5)))
    baton("lint", "model.relay")
