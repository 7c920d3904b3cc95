"""Rename, formatting, fixes and refactorings."""

import numpy as np
import pytest
from lsp_client import RequestFailed


def actions(document, where, **context):
    span = {"start": document.at(where), "end": document.at(where)} if "|" in where else document.span(where)
    return {action["title"]: action for action in document.ask("codeAction", range=span, context=context)}


def perform(document, title, where="|def"):
    document.apply(actions(document, where)[title]["edit"])
    assert document.errors() == []
    return document.text


def main(body, parameters="%x: float32"):
    return f"def @main({parameters}) {{ {body} }}"


@pytest.mark.parametrize(
    ("before", "marked", "name", "after"),
    [
        ("let %p = (%x, %x); %p.0 + %p.1", "%|p.1", "q", "let %q = (%x, %x); %q.0 + %q.1"),
        ("let %a = %x; let %a = %a + %a; 1", "%|a =", "%b", "let %b = %x; let %a = %b + %b; 1"),
        ("%0 = exp(%x); %0 + %0", "%|0", "%7", "%7 = exp(%x); %7 + %7"),
        ("%0 = exp(%x); %0 + %0", "%|0", "e", "let %e = exp(%x); %e + %e"),
    ],
)
def test_rename(server, before, marked, name, after):
    document = server.open(main(before))
    assert document.apply(document.ask("rename", marked, newName=name)) == main(after)


def test_rename_of_an_extent_stays_in_its_definition(server):
    other = "def @f(%x: Tensor[(n), int8]) { %x }\n"
    text = other + "def @main(%y: Tensor[(n, m), int8]) -> Tensor[((2*n-n), min(m, n+m)), int8] { %y }"
    document = server.open(text)
    assert len(document.ask("references", "2*|n", context={"includeDeclaration": True})) == 4
    with pytest.raises(RequestFailed, match="already defined"):
        document.ask("rename", "2*|n", newName="m")
    assert document.apply(document.ask("rename", "2*|n", newName="rows")) == other + (
        "def @main(%y: Tensor[(rows, m), int8]) -> Tensor[((2*rows-rows), min(m, rows+m)), int8] { %y }"
    )


def test_rename_of_globals_types_and_constructors(server):
    document = server.open(
        "type T { A, B(T) }\ndef @f(%t: T) -> T { match (%t) { A => B(A), B(%u) => @f(%u) } }"
    )
    for marked, name in [("@|f", "g"), ("type |T", "Nat"), ("{ |A", "Zero")]:
        document.apply(document.ask("rename", marked, newName=name))
    assert document.text == (
        "type Nat { Zero, B(Nat) }\ndef @g(%t: Nat) -> Nat { match (%t) { Zero => B(Zero), B(%u) => @g(%u) } }"
    )


@pytest.mark.parametrize(
    ("body", "marked", "name", "reason"),
    [
        ("let %y = exp(%x); %y + %x", "%|y", "x", "already defined"),
        ("%0 = exp(%x); %1 = exp(%0); %1", "%|0", "1", "already defined"),
        ("let %p = (%x, %x); let %y = %x; %p.0 + %y", "%|y", "p.0", "another name"),
        ("let %y = %x; %y", "%|y", "a b(", "cannot be used"),
        ("let %y = %x; %y", "%|y", "3", "cannot be used"),
        ("exp(%x)", "e|xp", "log", "this file defines"),
    ],
)
def test_rename_refuses(server, body, marked, name, reason):
    with pytest.raises(RequestFailed, match=reason):
        server.open(main(body)).ask("rename", marked, newName=name)


def test_a_renamed_parameter_keeps_its_weight(server, baton):
    np.savez(baton.folder / "weights.npz", **{"1_bias": np.float32(5)})
    baton.write("baton.toml", '[run]\nparams = "weights.npz"\n')
    document = server.open(main("%x + %v1_bias", "%x: float32, %v1_bias: float32"))
    for marked, name in [("%|v1_bias", "bias"), ("%|bias", "offset"), ("%|x", "data")]:
        document.apply(document.ask("rename", marked, newName=name))
    assert "%data: float32, %offset" in document.text
    assert baton.run(document.text, {"data": np.float32(1)}) == [6]


def test_formatting_agrees_with_the_command(server, baton):
    text = "def @main( %x:float32,){\n%0=exp( %x );  // kept\n        %1 = log(%0  );\n%1}"
    document = server.open(text)
    assert "\n  %1 = log(%0);\n%1}" in document.apply(
        document.ask("rangeFormatting", range=document.span("log"))
    )
    assert "%0=exp( %x )" in document.text
    assert document.apply(document.ask("formatting")) == baton("fmt", "-", input=text).stdout
    assert document.ask("formatting") == []
    document.replace("log(", "log((")
    assert document.ask("formatting") == []


def test_a_checker_fix(server):
    document = server.open(main("nn.rellu(%x)"))
    (fix,) = actions(document, "rellu", only=["quickfix"]).values()
    assert fix["diagnostics"][0]["code"] == "unknown-operator"
    assert document.apply(fix["edit"]) == main("nn.relu(%x)")


def test_lint_findings_and_fix_all(server, baton):
    text = main("let %a = exp(%x); let %a = exp(%a); %x")
    document = server.open(text)
    assert any(item["code"].startswith("unused") for item in document.pushed())
    (fix_all,) = actions(document, "|def", only=["source.fixAll"]).values()
    path = baton.write("copy.relay", text)
    baton("lint", "--fix", path, expect=None)
    assert document.apply(fix_all["edit"]) == path.read_text() != text


def test_add_type_annotations(server):
    document = server.open(main("let %y = (%x, 1); let %z = %y.1; %z"))
    assert "let %y: (float32, int32) =" in perform(document, "Add type annotation to `%y`", "%|y")
    assert perform(document, "Add type annotations to `@main`") == (
        "def @main(%x: float32) -> int32 { let %y: (float32, int32) = (%x, 1); let %z: int32 = %y.1; %z }"
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("let %a = %x + %x; %a * exp(%a)", "(%x + %x) * exp(%x + %x)"),
        ("let %a = split(%x, indices_or_sections=2); %a.0", "(split(%x, indices_or_sections=2)).0"),
        ("let %a = exp(%x); let %x = 1; %a", None),
        ("let %a = ref(%x); (%a, %a)", None),
        ("let %r = ref(%x); %0 = ref_read(%r); let %a = fn () { %0 }; ref_write(%r, -%x); (%a(), %0)", None),
    ],
)
def test_inline(server, before, after):
    parameters = "%x: Tensor[(4), float32]"
    document = server.open(main(before, parameters))
    if after is None:
        assert "Inline `%a`" not in actions(document, "%|a")
    else:
        assert perform(document, "Inline `%a`", "%|a") == main(after, parameters)


def test_a_line_with_an_effect_is_not_inlined(server):
    body = "let %r = ref(%x); %0 = ref_write(%r, -%x); %1 = ref_read(%r); (%1, %0)"
    assert "Inline `%0`" not in actions(server.open(main(body, "%x: float32")), "%|0")


STEPS = """\
def @main(%x: Tensor[(4), float32]) {
  %0 = exp(%x);
  %1 = negative(%0);
  let %y = %1 * %x;
  %2 = add(%y, %1);
  subtract(tanh(%2), %y)
}
"""


@pytest.mark.parametrize(
    "selected",
    [
        "%1 = negative(%0);",
        "%1 = negative(%0);\n  let %y = %1 * %x;",
        "tanh(%2)",
        "add(%y, %1);\n  subtract(tanh",
    ],
)
def test_extraction_keeps_the_result(server, baton, selected):
    text = perform(server.open(STEPS), "Extract to a function", selected)
    assert text.count("@extracted(") == 2
    x = np.arange(4, dtype="float32") / 4
    np.testing.assert_allclose(
        baton.run(text, {"x": x})[0], np.tanh(-np.exp(x) * (x + 1)) + np.exp(x) * x, atol=1e-5
    )


def test_renumber(server):
    document = server.open(main("%5 = (%x, %x); %0 = exp(%5.1); %0") + "\ndef @f() { %9 = exp(1f); %9 }")
    assert perform(document, "Renumber `%N` bindings") == (
        main("%0 = (%x, %x); %1 = exp(%0.1); %1") + "\ndef @f() { %2 = exp(1f); %2 }"
    )
    assert "Renumber `%N` bindings" not in actions(document, "|def")


def test_type_comments(server):
    constant = "meta[relay.Constant][0] /* ty=Tensor[(2), float32] */"
    document = server.open(
        main(f"%0 = add(%x, {constant}) /* ty=int8 span=a:0:0 */; exp(%0) /* ty=int8 */ /* mine */")
    )
    shape = "ty=Tensor[(2), float32]"
    assert perform(document, "Refresh all `ty=` comments") == main(
        f"%0 = add(%x, {constant}) /* {shape} span=a:0:0 */; exp(%0) /* {shape} */ /* mine */"
    )
    assert perform(document, "Strip all `ty=` comments") == main(
        f"%0 = add(%x, {constant}) /* span=a:0:0 */; exp(%0) /* mine */"
    )


def test_edits_are_made_late_for_a_client_that_can_ask(start_server):
    server = start_server({"textDocument": {"codeAction": {"resolveSupport": {"properties": ["edit"]}}}})
    document = server.open(main("%3 = exp(%x); %3"))
    action = actions(document, "|def")["Renumber `%N` bindings"]
    assert "edit" not in action
    assert "%0 = exp" in document.apply(server.request("codeAction/resolve", action)["edit"])
    with pytest.raises(RequestFailed, match="has changed"):
        server.request("codeAction/resolve", action)


@pytest.mark.parametrize(("word", "best"), [("conv", "nn.conv2d"), ("relu", "nn.relu"), ("dens", "nn.dense")])
def test_operators_are_ranked_by_their_own_name(server, word, best):
    document = server.open()
    document.replace("nn.softmax(%flat)", f"{word} ")
    first = document.ask("completion", f"  {word}| ")["items"][0]
    assert first["label"] == best and first["filterText"].startswith(word)
