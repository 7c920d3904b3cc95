"""What the server tells a live graph view."""

import numpy as np
import pytest


def graph(document, method="graphData", **params):
    return document.client.request(f"baton/{method}", {"textDocument": {"uri": document.uri}, **params})


@pytest.mark.parametrize(
    ("body", "faulty"),
    [
        ("%0 = nn.softmax(\n%x,\naxis=7);\nexp(%0)", ["nn.softmax"]),
        ("exp(\nnn.softmax(%x,\naxis=7))", ["nn.softmax"]),
        ("add(exp(%x), nn.softmax(%x, axis=7))", ["nn.softmax"]),
        ("%0 = fn (%p, Primitive=1) {\nnn.softmax(%p, axis=7)\n};\nexp(%0(%x))", ["nn.softmax"]),
        ("let %a: int8 = exp(%x);\n%a", ["exp"]),
    ],
)
def test_an_error_marks_the_node_that_holds_it(server, body, faulty):
    document = server.open(f"def @main(%x: Tensor[(4), float32]) {{\n{body}\n}}")
    nodes = graph(document)["functions"][0]["nodes"]
    assert [node["label"] for node in nodes if node["faulty"]] == faulty


def test_the_page_starts_at_the_function_of_the_lens(server):
    document = server.open("def @loop() { 1 }\ndef @main() { @loop() }")
    lens = next(lens for lens in document.ask("codeLens") if lens["command"]["title"] == "Graph")
    with open(server.request("workspace/executeCommand", lens["command"])["path"], encoding="utf-8") as page:
        assert '"start":"@loop"' in page.read()
    assert '"start":"@loop"' in graph(document, "graphPage", function="loop")


def test_weights_are_read_on_request(server, baton):
    np.savez(baton.folder / "w.npz", w=np.float32([-1, 2, np.nan, 5]))
    baton.write("baton.toml", '[run]\nparams = "w.npz"\n')
    document = server.open("def @main(%x: float32, %w: Tensor[(4), float32]) { %w * %x }")
    nodes = graph(document)["functions"][0]["nodes"]
    assert [(node["kind"], "values" in node) for node in nodes[:2]] == [("weight", False), ("input", False)]
    assert graph(document, "graphWeights", function="main", labels=["%w"]) == {"%w": "-1 to 5, mean 2, 1 NaN"}


def test_each_kernels_time_is_on_one_node(server):
    document = server.open()
    server.request("workspace/executeCommand", {"command": "baton.benchmark"})
    nodes = {node["label"]: node for node in graph(document)["functions"][0]["nodes"]}
    assert nodes["nn.conv2d"]["milliseconds"] > 0
    assert "milliseconds" not in nodes["nn.relu"] and nodes["nn.relu"]["timedWithLine"] == 3
