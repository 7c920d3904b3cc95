"""Sparse operators against their dense equivalents, and random ones against a plain Threefry."""

import numpy as np
from onnx_reference import onnx, relaid
from value_tests import values_of


def compressed(matrix, height=1, width=1):
    blocks = matrix.reshape(-1, height, matrix.shape[1] // width, width).swapaxes(1, 2)
    used = blocks.any((2, 3))
    values = blocks[used] if height * width > 1 else blocks[used].ravel()
    return [values, np.nonzero(used)[1].astype("int32"), np.int32([0, *used.sum(1).cumsum()])]


@values_of(
    "nn.sparse_dense nn.sparse_add nn.sparse_transpose nn.sparse_conv2d nn.internal.sparse_dense_padded"
)
def test_compressed_matrices(calls):
    sparse, dense = calls.floats(6, 6) * (calls.floats(6, 6) > 0.7), calls.floats(6, 6)
    for block in [(1, 1), (3, 2)]:
        arrays = [dense[:4], *compressed(sparse, *block)]
        calls.add("nn.sparse_dense($0, $1, $2, $3)", arrays, dense[:4] @ sparse.T)
        calls.add("nn.internal.sparse_dense_padded($0, $1, $2, $3)", arrays, dense[:4] @ sparse.T)
        calls.add("nn.sparse_dense($0, $1, $2, $3, sparse_lhs=True)", arrays, sparse @ dense[:4].T)
    calls.add("nn.sparse_add($0, $1, $2, $3)", [dense, *compressed(sparse)], dense + sparse)
    calls.add("nn.sparse_transpose($0, $1, $2)", compressed(sparse), compressed(sparse.T))
    x, w = calls.floats(1, 2, 4, 5), calls.floats(4, 2, 3, 3) * (calls.floats(4, 2, 3, 3) > 0.7)
    want = onnx("Conv", x, w, pads=[1, 1, 1, 1])
    for layout in ["NCHW", "NHWC"]:
        arrays = [relaid(x, "NCHW", layout), *compressed(relaid(w, "NCHW", layout).reshape(4, -1), 2, 1)]
        calls.add(
            f'nn.sparse_conv2d($0, $1, $2, $3, layout="{layout}", kernel_size=[3, 3])',
            arrays,
            relaid(want, "NCHW", layout),
        )
    calls.check()


@values_of("sparse_fill_empty_rows sparse_reshape sparse_to_dense")
def test_coordinate_lists(calls):
    indices, values = np.array([[3, 1], [0, 2], [3, 0]]), np.array([7, 8, 9])
    want = [
        np.array([[0, 2], [1, 0], [2, 0], [3, 1], [3, 0]]),
        np.array([8, 5, 5, 7, 9]),
        np.array([0, 1, 1, 0]),
    ]
    calls.add("sparse_fill_empty_rows($0, $1, $2, 5)", [indices, values, [4, 3]], want)
    calls.add(
        "sparse_reshape($0, $1, $2)",
        [indices, [4, 3], [-1, 6]],
        [np.array([[1, 4], [0, 2], [1, 3]]), np.array([2, 6])],
    )
    calls.add("sparse_to_dense($0, $1, 1i64, output_shape=[3])", [[2, -1, 2], values], np.array([1, 1, 9]))
    calls.check()


def test_indices_out_of_range_are_errors(baton):
    program = """def @main(%x: Tensor[(2, 2), float32], %v: Tensor[(1), float32], %i: Tensor[(1), int32], %p: Tensor[(3), int32]) {
      nn.sparse_add(%x, %v, %i, %p)
    }"""
    np.savez(
        baton.folder / "x.npz",
        x=np.ones((2, 2), "float32"),
        v=np.float32([1]),
        i=np.int32([10**9]),
        p=np.int32([-5, 10**9, 1]),
    )
    errors = baton("run", baton.write("p.relay", program), "--inputs", "x.npz", expect=1).stderr
    assert (
        "column 1000000000 is out of range for a sparse matrix with 2 columns" in errors
        and "p.relay:2" in errors
    )


ROTATIONS = [(14, 16), (52, 57), (23, 40), (5, 37), (25, 33), (46, 12), (58, 22), (32, 32)]
KEY = [11, 22, 2**64 - 33, 44, 0, 0, 0, 0, 2**63, 0]


def threefry(key, block):
    key = [*key[:4], key[0] ^ key[1] ^ key[2] ^ key[3] ^ 0x1BD11BDAA9FC1A22]
    for step in range(20):
        if step % 4 == 0:
            block = [
                (word + key[(step // 4 + i) % 5] + (i == 3) * step // 4) % 2**64
                for i, word in enumerate(block)
            ]
        mixed = []
        for a, b, turn in zip(block[::2], block[1::2], ROTATIONS[step % 8], strict=True):
            mixed += [(a + b) % 2**64, ((a + b) ^ (b << turn | b >> 64 - turn)) % 2**64]
        block = [mixed[0], mixed[3], mixed[2], mixed[1]]
    return block


@values_of("random.threefry_generate random.uniform random.threefry_split")
def test_random_bits_and_splitting(calls):
    def words(values):
        return np.array(values, "uint64")

    bits = words(threefry(KEY, [0] * 4) + threefry(KEY, [1] * 4) + threefry(KEY, [0, 0, 0, 8])[:2]).reshape(
        2, 5
    )
    advanced = words([*KEY[:7], 12, *KEY[8:]])
    calls.add("random.threefry_generate($0, out_shape=[2, 5])", [words(KEY)], [advanced, bits])
    uniform = (bits.astype("uint32") >> 9).astype("float32") / 2**23
    calls.add(
        'random.uniform($0, 1f, 3f, out_shape=[2, 5], out_dtype="float32")',
        [words(KEY)],
        [advanced, 1 + 2 * uniform],
    )
    halves = [words([*KEY[:4], path, 0, 0, 0, 2**62, 0]) for path in (0, 2**63)]
    calls.add("random.threefry_split($0)", [words(KEY)], halves)
    halves = [words([*threefry(KEY, [0] * 4), *half[4:]]) for half in halves]
    calls.add("random.threefry_split($0)", [words([*KEY[:8], 0, 0])], halves)
    calls.check()


@values_of("random.normal random.multinomial")
def test_distributions(calls):
    key = np.array(KEY, "uint64")
    normal = 'random.normal($0, 3f64, 2f64, out_shape=[20000], out_dtype="float64").1'
    call = f"(let %x = {normal}; (mean(%x), sqrt(variance(%x, mean(%x, keepdims=True)))))"
    calls.add(call, [key], [np.float64(3), np.float64(2)], tolerance=0.015)
    drawn = 'one_hot(random.multinomial($0, $1, num_samples=20000).1, 1f, 0f, depth=4, dtype="float32")'
    arrays, shares = [key, np.float32([1, -1, 3, 0])], np.float32([0.25, 0, 0.75, 0])
    calls.add(f"mean({drawn}, axis=[0])", arrays, shares, tolerance=0.01)
    calls.add(f"max({drawn}, axis=[0])", arrays, np.ceil(shares))
    calls.check()


def split_mix(seed, count):
    state = np.uint64(seed) + np.arange(1, count + 1, dtype="uint64") * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> 27)) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> 31)


@values_of("random.seed random.uniform_like random.normal_like")
def test_seeded_numbers(calls):
    calls.add("(let %a = random.seed(); let %b = random.seed(); (%a, %b))", [], list(split_mix(1234567, 2)))
    arrays, units = [calls.floats(3, 37), np.uint64(9)], (split_mix(9, 222) >> 12) / 2**52
    calls.add('random.uniform_like($0, $1, out_dtype="float64")', arrays, units[:111].reshape(3, 37))
    normal = np.sqrt(-2 * np.log(1 - units[::2])) * np.sin(2 * np.pi * units[1::2])
    calls.add('random.normal_like($0, $1, out_dtype="float64")', arrays, normal.reshape(3, 37), dynamic=[1])
    calls.opsets = ()
    calls.check("--seed", 1234567)
