"""ONNX Runtime's attention operators, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import helper
from onnx_models import check_against_runtime, floats, import_model


def ints(*values):
    return np.array(values, "int32")


def node_model(operator, arrays, outputs=1, open_axes=(), **attributes):
    """One node and its inputs. `open_axes` has the extents that the model leaves open."""
    names = ["" if array is None else f"i{i}" for i, array in enumerate(arrays)]
    feeds = {name: np.asarray(array) for name, array in zip(names, arrays, strict=True) if name}
    inputs = [
        helper.make_tensor_value_info(
            name,
            helper.np_dtype_to_tensor_dtype(array.dtype),
            [f"n{extent}" if extent in open_axes else extent for extent in array.shape],
        )
        for name, array in feeds.items()
    ]
    results = [f"o{i}" for i in range(outputs)]
    node = helper.make_node(operator, names, results, domain="com.microsoft", **attributes)
    element = inputs[0].type.tensor_type.elem_type
    graph = helper.make_graph(
        [node], "g", inputs, [helper.make_tensor_value_info(name, element, None) for name in results]
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def check(baton, operator, arrays, tolerance=1e-4, **settings):
    check_against_runtime(baton, *node_model(operator, arrays, **settings), tolerance=tolerance)


FLAGS = ints([1, 1, 1, 0, 1], [0, 1, 0, 0, 0])


@pytest.mark.parametrize(
    ("extra", "settings"),
    [
        ([ints(5, 2)], {"open_axes": (2, 5)}),
        ([ints(5, 4, 0, 2)], {"scale": 0.3}),
        ([FLAGS, None, floats(1, 3, 5, 5)], {"mask_filter_value": -3.0}),
        ([(floats(2, 5, 5) > 0).astype("int32")], {"mask_filter_value": -30.0}),
        ([], {"qkv_hidden_sizes": [9, 9, 18]}),
        ([None, floats(2, 2, 3, 6, 4)], {"unidirectional": 1, "outputs": 2}),
    ],
)
def test_attention_with_its_projections(baton, extra, settings):
    check(baton, "Attention", [floats(2, 5, 8), floats(8, 36), floats(36), *extra], num_heads=3, **settings)


@pytest.mark.parametrize(
    ("arrays", "settings"),
    [
        ([floats(2, 5, 12), floats(2, 5, 9), floats(33), FLAGS], {"open_axes": (2, 5, 7)}),
        ([floats(2, 5, 12), floats(2, 5, 12), None, ints(3, 5), floats(2, 1, 7, 5)], {"scale": 0.2}),
        ([floats(2, 3, 5, 4), floats(2, 3, 5, 4), floats(36)], {}),
        (
            [
                floats(2, 7, 12),
                floats(2, 7, 12),
                floats(36),
                None,
                None,
                floats(2, 3, 6, 4),
                floats(2, 3, 6, 4),
            ],
            {"unidirectional": 1, "outputs": 3, "open_axes": (6, 7)},
        ),
        ([floats(2, 5, 12), floats(2, 5, 12)], {"outputs": 4}),
    ],
)
def test_multi_head_attention(baton, arrays, settings):
    check(baton, "MultiHeadAttention", [floats(2, 7, 12), *arrays], num_heads=3, **settings)


@pytest.mark.parametrize(
    ("x", "places", "pairs", "settings"),
    [
        (floats(2, 3, 16), np.array([[0, 1, 2], [7, 4, 5]]), 4, {"open_axes": (2, 3)}),
        (floats(2, 5, 3, 8), np.array([6]), 4, {"interleaved": 1}),
        (floats(2, 3, 16), np.array([2]), 2, {"num_heads": 2, "rotary_embedding_dim": 4}),
    ],
)
def test_rotary_embedding(baton, x, places, pairs, settings):
    check(baton, "RotaryEmbedding", [x, places, floats(9, pairs), floats(9, pairs)], **settings)


def group_query(counts, length, room, *extra, packed=False, dtype="float32"):
    """Inputs for 6 heads on 2, where the sequences have `counts` keys once `length` tokens are added."""
    batch = len(counts)
    parts = [floats(batch, length, heads * 16).astype(dtype) for heads in (6, 2, 2)]
    if packed:
        parts = [np.concatenate(parts, 2), None, None]
    # ONNX Runtime leaves zeros in the unused rows of a cache.
    used = np.arange(room)[:, None] < np.reshape(counts, (-1, 1, 1, 1)) - length
    pasts = [(floats(batch, 2, room, 16) * used).astype(dtype) for _ in range(2)]
    return [*parts, *pasts, ints(*counts) - 1, np.int32(max(counts)), *extra]


TABLES = [floats(40, 8), floats(40, 8)]


@pytest.mark.parametrize(
    ("arrays", "settings"),
    [
        (group_query([5, 5], 5, 0, *TABLES, packed=True), {"do_rotary": 1, "open_axes": (0, 5)}),
        (
            group_query([9, 4, 7], 1, 8, *TABLES),
            {"do_rotary": 1, "rotary_interleaved": 1, "open_axes": (3, 8)},
        ),
        (group_query([9], 3, 20), {"local_window_size": 4, "softcap": 1.5, "scale": 0.5}),
        (group_query([9], 3, 6, *TABLES, np.array([[3, 9, 4]]), floats(1, 6, 3, 9)), {"do_rotary": 1}),
        (group_query([3], 3, 0, *TABLES, np.array([[3, 9, 4]])), {"do_rotary": 1}),
        (group_query([9, 3], 1, 8, None, None, None, None, floats(6)), {}),
        (group_query([4], 4, 0), {"smooth_softmax": 1, "qk_output": 2, "outputs": 4}),
        (group_query([7], 4, 3), {"causal": 0, "qk_output": 1, "outputs": 4}),
        (group_query([9], 1, 8, dtype="float16"), {"tolerance": 1e-2}),
    ],
)
def test_group_query_attention(baton, arrays, settings):
    check(baton, "GroupQueryAttention", arrays, num_heads=6, kv_num_heads=2, **{"outputs": 3, **settings})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kv_num_heads": 0}, "must be at least 1"),
        ({"kv_num_heads": 2, "sliding_window_cache": 1}, "`sliding_window_cache` is not supported"),
    ],
)
def test_group_query_attention_is_refused(baton, settings, message):
    model, _ = node_model("GroupQueryAttention", group_query([4], 4, 0), num_heads=6, **settings)
    assert message in import_model(baton, model, expect=1).stderr
