"""Operators that put elements at computed positions, against NumPy."""

import numpy as np
from value_tests import values_of


@values_of(
    "broadcast_to collapse_sum_to _contrib_reverse_reshape meshgrid auto_scheduler_layout_transform "
    "contrib.ndarray_size vm.shape_of"
)
def test_shapes(calls):
    x, u, v = calls.floats(4, 1, 6), calls.floats(3), calls.floats(5)
    calls.add("broadcast_to($0, shape=[2, 4, 3, 6])", [x], np.broadcast_to(x, (2, 4, 3, 6)))
    calls.add("collapse_sum_to($0, $1, shape=[1, 6])", [x, [1, 6]], x.sum(0))
    calls.add("_contrib_reverse_reshape($0, newshape=[-1, 0])", [x], x.reshape(4, 6))
    for indexing in ("ij", "xy"):
        calls.add(f'meshgrid(($0, $1), indexing="{indexing}")', [u, v], np.meshgrid(u, v, indexing=indexing))
    call = 'auto_scheduler_layout_transform($0, src_layout="4i6j", dst_layout="2j4i3j")'
    calls.add(call, [x[:, 0]], x.reshape(4, 2, 3).swapaxes(0, 1))
    calls.add("contrib.ndarray_size($0)", [x], np.int32([24]), dynamic=(0,))
    calls.add('vm.shape_of($0, dtype="int64")', [x], np.array(x.shape), dynamic=(0, 2))
    calls.check()


@values_of("dyn.strided_slice strided_set")
def test_slices_at_positions_from_tensors(calls):
    x, begin, end, strides = calls.floats(7, 9), [1, 8], [6, 1], [2, -3]
    calls.add("dyn.strided_slice($0, $1, $2, $3)", [x, begin, end, strides], x[1:6:2, 8:1:-3])
    new, changed = calls.floats(3, 3), x.copy()
    changed[1:6:2, 8:1:-3] = new
    calls.add("strided_set($0, $1, $2, $3, $4)", [x, new, begin, end, strides], changed)
    calls.check()


@values_of("scatter_nd invert_permutation one_hot dyn.sparse_to_dense")
def test_scattering(calls):
    x, updates, rows, columns = calls.floats(3, 4, 5), calls.floats(4, 5), [0, 2, 0, 1], [3, 1, 3, 0]
    modes = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
    for mode, combine in {"update": lambda old, new: new, **modes}.items():
        want = x.copy()
        for row, column, update in zip(rows, columns, updates, strict=True):
            want[row, column] = combine(want[row, column], update)
        calls.add(f'scatter_nd($0, $1, $2, mode="{mode}")', [x, [rows, columns], updates], want)
    order = calls.random.permutation(17)
    calls.add("invert_permutation($0)", [order], np.argsort(order))
    hot = np.where(np.arange(3)[:, None] == columns, 5, -1).astype("float32")
    calls.add('one_hot($0, 5f, -1f, depth=3, axis=0, dtype="float32")', [columns], hot)
    dense = np.float32([[9, 9, 1], [2, 9, 9]])
    calls.add("dyn.sparse_to_dense($0, $1, 9f, $2)", [[[0, 2], [1, 0]], np.float32([1, 2]), [2, 3]], dense)
    calls.check()


@values_of("matrix_set_diag")
def test_setting_diagonals(calls):
    x = np.zeros((1, 3, 3), "int64")
    calls.add(
        "matrix_set_diag($0, $1)", [x - 1, [[1, 2, 3]]], np.array([[[1, -1, -1], [-1, 2, -1], [-1, -1, 3]]])
    )
    # By default a short diagonal is at the end of its row if it lies above the main one, and else at the start.
    band = [[[99, 1, 2], [3, 4, 5], [6, 7, 99]]]
    calls.add(
        "matrix_set_diag($0, $1, k1=-1, k2=1)", [x, band], np.array([[[3, 1, 0], [6, 4, 2], [0, 7, 5]]])
    )
    calls.check()


@values_of("reverse_sequence sequence_mask")
def test_sequences(calls):
    x, lengths = calls.floats(3, 5, 2), np.int32([2, 5, 1])
    reversed_starts, masked = x.copy(), x.copy()
    for row, length in enumerate(lengths):
        reversed_starts[row, :length] = x[row, :length][::-1]
        masked[row, length:] = -1
    calls.add("reverse_sequence($0, $1, seq_axis=1, batch_axis=0)", [x, lengths], reversed_starts)
    calls.add("sequence_mask($0, $1, mask_value=-1f, axis=1)", [x, lengths], masked)
    calls.add("sequence_mask($0, $1, mask_value=-1f)", [x.swapaxes(0, 1), lengths], masked.swapaxes(0, 1))
    calls.check()
