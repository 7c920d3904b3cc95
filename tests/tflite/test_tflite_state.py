"""Recurrent layers, variables and subgraphs against LiteRT's reference kernels, over several runs."""

import os
import re

import pytest
from tflite_models import ACTIVATIONS, Model, assert_agree, check, imported, options, reference, results_of

BATCH, STEPS, WIDTH, CELLS = int(os.environ.get("BATON_BATCH", "2")), 3, 5, 8


def check_stream(baton, model):
    """Runs the model twice, and gives the second run the states that the first left."""
    first = model.main.feeds
    second = {name: model.main.draw(array.shape, array.dtype.name) for name, array in first.items()}
    wanted = reference(model, first, second)
    text = imported(baton, model)
    got = results_of(baton, first)
    assert_agree(model, got, wanted[0])
    states = got[len(wanted[0]) :]
    names = re.findall(r"%([\w/]+): ", text[text.index("def @main") :])[len(first) :]
    assert_agree(model, results_of(baton, second | dict(zip(names, states, strict=False))), wanted[1])
    return text


def lstm_weights(g, x, form, extras):
    """The seventeen tensors of one direction, its two states, and its coefficients for normalisation."""
    is_integer, stored = form == "int8", "float32" if form == "float32" else "int8"
    units = 6 if extras else CELLS
    gates = [not extras, True, True, True]
    output = g.tensor([BATCH, units], variable=True, **g.encoding(x.dtype, 1))
    cell = g.tensor(
        [BATCH, CELLS], variable=True, **({"dtype": "int16", "scale": 2**-11} if is_integer else {})
    )
    weights = [g.weight([CELLS, size], stored) if used else None for size in (WIDTH, units) for used in gates]
    narrow = "int16" if is_integer else stored
    peepholes = [None, *(g.weight([CELLS], narrow) if extras and not is_integer else None for _ in range(2))]
    biases = [weight and g.bias(CELLS, x, weight) for weight in weights[:4]]
    projection = [g.weight([units, CELLS], stored), g.bias(units, x, weights[1])] if extras else [None, None]
    norms = [
        g.weight([CELLS], "int16" if is_integer else "float32") if used and extras else None for used in gates
    ]
    return [*weights, *peepholes, *biases, *projection], [output, cell], norms


@pytest.mark.parametrize("extras", [False, True], ids=["plain", "coupled-normalised-projected"])
@pytest.mark.parametrize("form", ["float32", "hybrid", "int8"])
def test_lstm(baton, form, extras):
    model = Model(int(os.environ.get("BATON_SEED", "0")))
    g = model.main
    x = g.input(
        [STEPS, BATCH, WIDTH] if extras else [BATCH, STEPS, WIDTH], "int8" if form == "int8" else "float32"
    )
    weights, states, norms = lstm_weights(g, x, form, extras)
    scales = [g.tensor([0], "int16", 2**-12 * 1.1) for _ in range(4)] + [
        g.tensor([0], "int8", 0.009, 0 if extras else states[0].zero)
    ]
    table = options(
        "UnidirectionalSequenceLSTM",
        fusedActivationFunction=ACTIVATIONS.TANH,
        cellClip=1.2,
        timeMajor=extras,
        asymmetricQuantizeInputs=not extras,
    )
    g.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        [x, *weights, *states, *norms],
        table,
        intermediates=scales if form == "int8" else (),
        **states[0].encoding,
    )
    check_stream(baton, model)


def test_other_recurrent_layers(baton):
    model = Model()
    g = model.main
    step, sequence = g.input([BATCH, WIDTH]), g.input([BATCH, 70, WIDTH])
    tanh = {"fusedActivationFunction": ACTIVATIONS.TANH}
    weights, states, norms = lstm_weights(g, step, "float32", extras=True)
    g.op("LSTM", [step, *weights, *states, *norms], options("LSTM", **tanh, projClip=0.3))
    (forward, early, _), (backward, late, _) = (
        lstm_weights(g, step, "float32", extras=False) for _ in range(2)
    )
    table = options("BidirectionalSequenceLSTM", **tanh, mergeOutputs=True)
    g.op(
        "BIDIRECTIONAL_SEQUENCE_LSTM",
        [g.input([STEPS, BATCH, WIDTH]), *forward, *backward, *early, *late, *[None] * 9],
        table,
    )
    for name, kind, x in [("RNN", "RNN", step), ("UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNN", sequence)]:
        weights = [g.weight([CELLS, WIDTH]), g.weight([CELLS, CELLS]), g.weight([CELLS])]
        g.op(name, [x, *weights, g.tensor([BATCH, CELLS], variable=True)], options(kind, **tanh))
    assert "_loop(" in check_stream(baton, model)


def test_svdf(baton):
    model = Model(int(os.environ.get("BATON_SEED", "0")))
    g = model.main
    for dtype, stored in [("float32", "float32"), ("float32", "int8"), ("int8", "int8")]:
        x, features = g.input([BATCH, WIDTH], dtype), g.weight([16, WIDTH], stored)
        times = g.weight([16, 3], "int16" if dtype == "int8" else stored)
        state = g.tensor(
            [BATCH, 48],
            variable=True,
            **g.near_ties("int16" if dtype == "int8" else dtype, x.step * features.step, 30),
        )
        bias = g.constant(g.draw([8], "int32"), scale=1.0) if dtype == "int8" else g.weight([8])
        table = options("SVDF", rank=2, fusedActivationFunction=ACTIVATIONS.RELU)
        g.op("SVDF", [x, features, times, bias, state], table, **g.encoding(dtype))
    check_stream(baton, model)


def test_a_resource_variable_is_an_input_with_a_default_and_a_result(baton):
    model = Model()
    g, start = model.main, model.graph()
    handles = [
        graph.op("VAR_HANDLE", [], options("VarHandle", sharedName="stream/ring"), dtype="resource")
        for graph in (g, start)
    ]
    start.op("ASSIGN_VARIABLE", [handles[1], start.weight([3, 4])], results=[])
    g.op("CALL_ONCE", [], options("CallOnce", initSubgraphIndex=1), results=[])
    g.table.operators.reverse()
    ring = g.op("READ_VARIABLE", [handles[0]], results=[g.tensor([3, 4])])
    window = g.op("CONCATENATION", [ring, g.input([1, 4])], options("Concatenation"))
    g.op("ASSIGN_VARIABLE", [handles[0], g.op("SLICE", [window, [1, 0], [3, 4]])], results=[])
    g.outputs, start.outputs = [window], []
    assert "%stream/ring: Tensor[(3, 4), float32]" in check_stream(baton, model)


@pytest.mark.parametrize("is_counted", [True, False])
def test_loops_and_branches(baton, is_counted):
    model = Model()
    g, test, body, then, otherwise = model.main, *(model.graph() for _ in range(4))
    counts = [[graph.input([], "int32"), graph.input([4])] for graph in (test, body)]
    test.op("LESS", [counts[0][0], test.constant(5)], dtype="bool")
    body.op("ADD", [counts[1][0], body.constant(1)], options("Add"))
    body.op("MUL", [counts[1][1], body.weight([4])], options("Mul"))
    then.op("EXP", [then.input([4])])
    otherwise.op("NEG", [otherwise.input([4])])
    first = g.constant(2) if is_counted else g.input([], "int32", values=2)
    table = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    _, x = g.op("WHILE", [first, g.input([4])], table, results=[g.tensor([], "int32"), g.tensor([4])])
    for condition in (True, False):
        table = options("If", thenSubgraphIndex=3, elseSubgraphIndex=4)
        g.op("IF", [g.input([1], "bool", values=condition), x], table, results=[g.tensor([4])])
    assert ("_loop(" not in check(baton, model)) == is_counted
