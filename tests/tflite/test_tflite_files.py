"""`.tflite` files as commands take them: names, shapes, stored forms, and files that are damaged or unsupported."""

import json
import re

import numpy as np
import pytest
from tflite_models import (
    SAME,
    VALID,
    Model,
    assert_agree,
    check,
    imported,
    options,
    reference,
    results_of,
    schema,
)


def classifier():
    model = Model()
    g = model.main
    x = g.input([1, 6, 6, 2], "int8", name="serving_default_image:0")
    weight = g.weight([4, 3, 3, 2], "int8", 0)
    table = options("Conv2D", padding=SAME, strideH=1, strideW=1)
    features = g.op("CONV_2D", [x, weight, g.bias(4, x, weight)], table, **g.encoding("int8", 12))
    g.table.tensors[features.index].name = "net/conv/Relu;net/conv/BiasAdd;net/conv/Conv2D"
    g.outputs = [g.op("MEAN", [features, [1, 2]], options("Reducer"), **g.encoding("int8", 2))]
    return model


def test_every_command_takes_the_file_itself(baton):
    model = classifier()
    baton.write("Model.TFLITE", model.serialize())
    baton("check", "Model.TFLITE")
    baton("lint", "Model.TFLITE")
    assert "qnn.conv2d(" in baton("opt", "Model.TFLITE").stdout
    report = json.loads(baton("stats", "Model.TFLITE", "--output-format", "json").stdout)
    assert "%net/conv/Relu" in [layer["name"] for layer in report["layers"]]
    [wanted] = reference(model, model.main.feeds)
    baton("compile", "Model.TFLITE", "-o", "model.so")
    for program in ("Model.TFLITE", "model.so"):
        assert_agree(model, results_of(baton, model.main.feeds, program=program), wanted)


def test_an_input_takes_another_shape_or_an_open_one(baton):
    model = classifier()
    name = "serving_default_image:0"
    images = model.main.draw([3, 6, 6, 2], "int8")
    wanted = np.concatenate([run[0] for run in reference(model, *({name: image[None]} for image in images))])
    for batch in ("3", "?"):
        imported(baton, model, "--shape", f"{name}={batch},6,6,2")
        assert_agree(model, results_of(baton, {name: images}), [wanted])
    assert "has no input `image`" in imported(baton, model, "--shape", "image=1", expect=2)


def test_an_open_extent_that_is_too_small_as_stated_gets_advice(baton):
    model = Model()
    g = model.main
    window = options("Pool2D", padding=VALID, strideH=1, strideW=1, filterHeight=1, filterWidth=4)
    g.op("MAX_POOL_2D", [g.input([1, 1, 1, 2])], window)
    g.table.tensors[0].shapeSignature = [1, 1, -1, 2]
    assert "`x0` was taken to have the shape (1, 1, 1, 2)" in imported(baton, model, expect=1)
    assert "-> Tensor[(1, 1, 6, 2), float32]" in imported(baton, model, "--shape", "x0=1,1,9,2")


def test_mediapipes_transposed_convolution_is_the_built_in_one(baton):
    def built(is_custom):
        model = Model()
        g = model.main
        x, weight, bias = g.input([1, 4, 5, 3]), g.weight([2, 3, 4, 3]), g.weight([2])
        for number, padding, shape in ((1, SAME, [1, 8, 15, 2]), (2, VALID, [1, 9, 16, 2])):
            if is_custom:
                g.op(
                    "Convolution2DTransposeBias", [x, weight, bias], custom=np.int32([number, 3, 2]).tobytes()
                )
            else:
                table = options("TransposeConv", padding=padding, strideH=2, strideW=3)
                g.op("TRANSPOSE_CONV", [shape, weight, x, bias], table, **x.encoding)
                model.codes[-1].version = 3
        return model

    model = built(True)
    imported(baton, model)
    assert_agree(model, results_of(baton, model.main.feeds), reference(built(False), model.main.feeds)[0])


def test_inputs_without_names_of_their_own(baton):
    model = Model()
    g = model.main
    g.op("ADD_N", [g.input([2]) for _ in range(3)])
    for tensor, name in zip(g.table.tensors, ["", "x", "x"], strict=False):
        tensor.name = name
    imported(baton, model)
    [total] = results_of(
        baton, {"": np.float32([1, 2]), "x": np.float32([10, 20]), "x_1": np.float32([0, 1])}
    )
    assert total.tolist() == [11, 23]


def test_half_packed_and_sparse_weights(baton):
    model = Model()
    g = model.main
    x = g.input([1, 3, 3, 4])
    half = g.op("DEQUANTIZE", [g.weight([2, 2, 2, 4], "float16")], dtype="float32")
    g.op("CONV_2D", [x, half, g.weight([2])], options("Conv2D", padding=SAME, strideH=1, strideW=1))
    nibbles = g.tensor([3, 4], "int4", scale=0.5, data=g.draw([6], "uint8"))
    g.op(
        "FULLY_CONNECTED",
        [g.input([2, 4], "int8"), nibbles, None],
        options("FullyConnected"),
        **g.encoding("int8", 30),
    )

    # A 4x4 matrix in blocks of 1x2, of which three are stored.
    sparse = g.tensor([4, 4], data=g.draw([6], "float32"))
    layout = g.table.tensors[sparse.index].sparsity = schema.SparsityParametersT()
    layout.traversalOrder, layout.blockMap = [0, 1, 2], [1]
    layout.dimMetadata = rows, blocks, within = [schema.DimensionMetadataT() for _ in range(3)]
    rows.denseSize, within.denseSize, blocks.format = 4, 2, schema.DimensionType.SPARSE_CSR
    blocks.arraySegmentsType = blocks.arrayIndicesType = schema.SparseIndexVector.Uint8Vector
    blocks.arraySegments, blocks.arrayIndices = schema.Uint8VectorT(), schema.Uint8VectorT()
    blocks.arraySegments.values, blocks.arrayIndices.values = [0, 1, 1, 3, 3], [1, 0, 1]
    g.op("MUL", [g.op("DENSIFY", [sparse]), g.input([4, 4])], options("Mul"))
    assert "Tensor[(2, 2, 4, 2), float16]" in check(baton, model)

    blocks.arrayIndices.values = [2, 0, 1]
    assert "its sparse index is damaged" in imported(baton, model, expect=2)


def test_every_layer_that_is_in_the_way_is_listed(baton):
    model = Model()
    g = model.main
    first = g.op("SignalRfft", [g.input([8])], custom=b"\0")
    g.op("UNIQUE", [g.op("EXP", [first])])
    g.op("SIN", [g.input([8], "int8")])
    assert imported(baton, model, expect=1).splitlines()[1:] == [
        "  SIN: it is not supported for quantised int8 (`t5`)",
        "  SignalRfft: the operator is not supported (`t1`)",
        "  UNIQUE: the operator is not supported (`t3`)",
    ]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model.main.table.operators[0].inputs.append(99), "refers to tensor 99 of 6"),
        (lambda model: setattr(model.main.table.tensors[1], "shape", [4, 3, 3, 9]), "it has 72 bytes, but"),
        (lambda model: setattr(model.main.table.tensors[1], "buffer", 50), "refers to buffer 50"),
        (lambda model: model.main.table.tensors[1].quantization.scale.pop(), "3 scales or zero points"),
        (
            lambda model: setattr(model.main.table.operators[0].builtinOptions, "strideW", 0),
            "must be positive",
        ),
        (lambda model: model.main.table.operators.reverse(), "nothing before it defines `net/conv/Relu;"),
    ],
)
def test_a_model_that_makes_no_sense_is_refused(baton, damage, message):
    model = classifier()
    damage(model)
    done = baton("import", baton.write("model.tflite", model.serialize()), expect=None)
    assert done.returncode in (1, 2) and message in done.stderr, done.stderr


def test_a_file_that_is_cut_short_is_refused(baton):
    whole = classifier().serialize()
    for length in (0, 7, 20, len(whole) // 2, len(whole) - 40):
        error = baton("check", baton.write("cut.tflite", whole[:length]), expect=2).stderr
        assert re.search(
            "cannot import `.*cut.tflite`: .*(not a TensorFlow Lite model|damaged or cut short)", error
        )


def test_a_subgraph_that_runs_itself_is_refused(baton):
    model = Model()
    g = model.main
    condition = g.input([], "bool")
    g.op("IF", [condition, condition], options("If"))
    assert "nest more than 64 deep" in imported(baton, model, expect=2)
