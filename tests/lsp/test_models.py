"""Opening a model's file as text, changing it with the refactorings, and saving it."""

import os

import numpy as np
import onnx
import pytest
from lsp_client import Document, RequestFailed
from onnx_models import floats, model_of, runtime_session

X = floats(1, 3, 8, 8)


def network():
    return model_of(
        """
        net (float[1, 3, 8, 8] x) => (float[1, 5] y) {
          [stem] c = Conv (x, w)
          [act] r = Relu (c)
          [flat] f = Reshape (r, rows)
          [head] y = MatMul (f, v)
        }
        """,
        w=np.linspace(-1, 1, 108, dtype="float32").reshape(4, 3, 3, 3),
        v=np.linspace(-1, 1, 720, dtype="float32").reshape(144, 5),
        rows=[1, 144],
    )


def answers(model, **inputs):
    return runtime_session(model).run(None, inputs)


class Model(Document):
    def __init__(self, server, model, **storage):
        self.path = server.folder / "a model é.onnx"
        onnx.save(model, self.path, **storage)
        uri = self.path.as_uri().replace("file://", "baton-model:")
        opened = server.request("baton/openModel", {"uri": uri})
        super().__init__(server, uri, opened["text"])
        self.stamp = opened["stamp"]

    def try_saving(self, **params):
        params = {"uri": self.uri, "text": self.text, "stamp": self.stamp, **params}
        return self.client.request("baton/saveModel", params)

    def save(self):
        self.stamp = self.try_saving()["stamp"]
        return onnx.load(self.path)

    def actions(self, where):
        found = self.ask("codeAction", range=self.span(where), context={"only": ["refactor"]})
        return {action["title"]: action for action in found}

    def perform(self, title, where):
        self.apply(self.actions(where)[title]["edit"])

    def execute(self, name, *answer):
        params = {"command": f"baton.{name}", "arguments": [self.uri, "main", *answer]}
        return self.client.request("workspace/executeCommand", params)

    def take_edit(self):
        self.apply(self.client.received("workspace/applyEdit")["edit"])


@pytest.fixture
def server(start_server):
    return start_server(options={"clientShowsDetails": True, "clientAsksQuestions": True})


@pytest.fixture
def model(server):
    return Model(server, network())


def test_a_model_opens_with_shapes_and_runs_on_its_own_weights(model):
    assert model.errors() == []
    assert "(1, 4, 6, 6)" in model.hover("%|r =")
    assert "made up for %x;" in model.execute("run")["message"]
    slowest = model.execute("benchmark")["details"][0]["items"]
    assert {"Conv", "MatMul"} == {row["label"].split("onnx.")[1].split("(")[0] for row in slowest}


def test_a_model_that_was_not_edited_is_not_rewritten(model):
    before = model.path.stat()
    model.save()
    assert (model.path.stat().st_ino, model.path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_an_edit_changes_one_node_and_its_comment_lasts_while_the_file_is_open(server, model):
    model.replace("onnx.Relu(%c) /* span=act */;", "onnx.Tanh(%c) /* span=act */; // why")
    saved, wanted = model.save(), network()
    wanted.graph.node[1].op_type = "Tanh"
    assert (saved.graph.node, saved.graph.initializer) == (wanted.graph.node, wanted.graph.initializer)
    assert server.request("baton/openModel", {"uri": model.uri})["text"] == model.text


def test_wrong_shapes_can_be_saved_but_not_unreadable_text(model):
    model.replace("[1i64, 144i64]", "[1i64, 143i64]")
    assert len(model.errors()) == 1
    assert len(model.save().graph.node) == 4
    before = model.path.read_bytes()
    for old, new in [("Relu(%c)", "Relu(%absent)"), ("Relu(%absent)", "Relu(%c")]:
        model.replace(old, new)
        with pytest.raises(RequestFailed, match=r"line \d+: "):
            model.try_saving()
    assert model.path.read_bytes() == before


def test_a_file_that_another_program_changed_is_overwritten_only_on_request(model):
    model.replace("onnx.Relu", "onnx.Abs")
    os.utime(model.path, (1, 1))
    assert model.try_saving() == {"conflict": True}
    assert onnx.load(model.path) == network()
    assert "stamp" in model.try_saving(stamp=None)
    assert onnx.load(model.path).graph.node[1].op_type == "Abs"


@pytest.mark.parametrize("location", ["a model é.onnx.data", "shared.bin"])
def test_external_weights_outlast_several_saves(server, location):
    model = Model(server, network(), save_as_external_data=True, location=location, size_threshold=100)
    data = (server.folder / location).read_bytes()
    for old, new in [("Relu", "Abs"), ("Abs", "Relu")]:
        model.replace(f"onnx.{old}", f"onnx.{new}")
        saved = model.save()
    np.testing.assert_array_equal(answers(saved, x=X), answers(network(), x=X))
    assert (server.folder / location).read_bytes() == data


def test_saving_a_copy(model):
    model.replace("onnx.Relu", "onnx.Abs")
    copy = model.path.with_name("copy.onnx")
    model.try_saving(**{"as": copy.as_uri()})
    assert onnx.load(copy).graph.initializer == network().graph.initializer
    assert onnx.load(model.path) == network()


def test_weights_that_a_save_dropped_come_back_with_an_undo(model):
    original = model.text
    model.perform("Cut the model to end at `%r`", "onnx.Relu")
    assert [weight.name for weight in model.save().graph.initializer] == ["w"]
    model.splice(0, len(model.text), original)
    assert "made up for %x;" in model.execute("run")["message"]
    assert model.save().graph.initializer == network().graph.initializer


def test_a_renamed_weight_keeps_its_values(model):
    for old, new in [("%|w:", "first"), ("%|first:", "second")]:
        model.apply(model.ask("rename", old, newName=new))
        saved = model.save()
        assert new in [weight.name for weight in saved.graph.initializer]
        np.testing.assert_array_equal(answers(saved, x=X), answers(network(), x=X))


def test_an_added_output_and_both_cuts_agree_with_the_whole(model):
    model.perform("Make `%r` an output", "onnx.Relu")
    assert "Make `%r` an output" not in model.actions("onnx.Relu")
    y, r = answers(model.save(), x=X)
    np.testing.assert_allclose(y, answers(network(), x=X)[0], atol=1e-5)
    model.perform("Cut the model to start at `%r`", "onnx.Relu")
    model.perform("Cut the model to end at `%y`", "onnx.MatMul")
    part = model.save()
    onnx.checker.check_model(part, full_check=True)
    assert [node.name for node in part.graph.node] == ["flat", "head"]
    np.testing.assert_allclose(answers(part, r=r)[0], y, atol=1e-5)


def test_cutting_away_a_faulty_node(model):
    model.replace("MatMul(%f, %v)", "MatMul(%v, %f)")
    assert len(model.errors()) == 1
    model.perform("Cut the model to end at `%f`", "onnx.Reshape")
    assert model.errors() == []


def test_the_batch_opens_and_sizes_change_without_losing_comments(model):
    model.replace("[1i64, 144i64];", "[1i64, 144i64]; // one row for each sample")
    command = model.actions("%x: Tensor")["Open the batch size"]["command"]
    assert model.client.request("workspace/executeCommand", command)["success"]
    model.take_edit()
    assert "// one row for each sample" in model.text and "(batch, 5)" in model.hover("%|y =")
    three = np.concatenate([X, -X, 2 * X])
    wanted = np.concatenate([answers(network(), x=sample[None])[0] for sample in three])
    np.testing.assert_allclose(answers(model.save(), x=three)[0], wanted, atol=1e-4)

    assert model.execute("resize")["question"]["value"] == "x=batch,3,8,8"
    model.execute("resize", "x=3,3,8,8")
    model.take_edit()
    assert "(3, 5)" in model.hover("%|y =")
    refused = model.execute("resize", "x=3,3,9,9")
    assert not refused["success"] and refused["details"][0]["items"][0]["line"] > 0


def test_export_asks_for_an_opset(model):
    choice = next(each for each in model.execute("export")["choices"] if each["title"] == "Opset 13")
    result = model.client.request("workspace/executeCommand", choice)
    assert result["path"].endswith("build/onnx/a model é.opset13.onnx")
    exported = onnx.load(result["path"])
    assert exported.opset_import[0].version == 13
    np.testing.assert_allclose(answers(exported, x=X), answers(network(), x=X), atol=1e-5)


def test_a_damaged_file_is_refused_by_name(server):
    path = server.folder / "damaged.onnx"
    path.write_bytes(network().SerializeToString()[:100])
    with pytest.raises(RequestFailed, match="damaged.onnx"):
        server.request("baton/openModel", {"uri": path.as_uri()})


def test_documents_keep_their_types_while_unused_ones_are_freed(server):
    text = """
def @main(%x: Tensor[(n, 3), float32], opsets={"ai.onnx"=21}) {
  let %first = @hd(Cons(%x, Nil));
  onnx.Softmax(onnx.Concat(%first, %x, axis=1)) + zeros(shape=[5], dtype="float32")
}"""
    kept = server.open(text, "kept.relay")
    before = (kept.errors(), kept.hints(), kept.hover("let %fi|rst"))
    assert before[0] and before[1]
    # Each of these has 6,000 types of its own, which is soon more than the server keeps.
    for round_number in range(1, 7):
        lines = (f'let %a{n} = ones(shape=[{round_number}, {n}], dtype="int8");' for n in range(6000))
        passing = server.open("def @main() {\n" + "\n".join(lines) + "\n() }", "passing.relay")
        assert passing.errors() == []
        passing.close()
        assert (kept.errors(), kept.hints(), kept.hover("let %fi|rst")) == before
