"""`baton graph`: its data, and the page in a browser."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

HOSTILE = "</script><img src=x onerror=document.title='taken'>"


def graph_of(baton, text):
    page = baton("graph", "-", input=text).stdout
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    nodes = data["functions"][-1]["nodes"]
    return [
        (node["label"], [nodes[at]["label"] for at in node["inputs"]]) for node in nodes if node["inputs"]
    ]


def test_arrows_pass_through_lets_and_a_fused_function_is_one_box(baton):
    text = """def @main(%x: float32) {
      let %a = exp(%x);
      let %b = %a;
      %0 = fn (%p: float32, Primitive=1) { tanh(log(%p)) };
      (%0(%b), %a + 2f)
    }"""
    assert graph_of(baton, text) == [
        ("exp", ["%x"]),
        ("log + tanh", ["exp"]),
        ("add", ["exp", "2f"]),
        ("tuple", ["log + tanh", "add"]),
    ]
    assert graph_of(baton, "def @main(%x: float32) { onnx.Unsqueeze(%x, [0i64, 1i64]) }") == [
        ("onnx.Unsqueeze", ["%x", "[0i64, 1i64]"])
    ]


def test_a_program_with_errors_leaves_no_page(baton):
    baton("graph", "-", "-o", "out.html", input="def @main() { %x }", expect=1)
    assert not (baton.folder / "out.html").exists()


def show(baton, page, path):
    baton("graph", path, "-o", "graph.html")
    page.goto((baton.folder / "graph.html").as_uri())


def test_every_edge_has_a_shape_and_a_click_shows_the_line(baton, page, model):
    show(baton, page, model)
    labels = page.locator(".edge text").all_text_contents()
    assert len(labels) == 8
    assert labels.count("(1, 16, 31, 31) float32") == 5
    page.locator(".node", has_text="nn.relu").click()
    assert page.locator("#source .current").inner_text().split() == ["9", "%1", "=", "nn.relu(%0);"]


def test_names_stay_text(baton, page):
    name = json.dumps(HOSTILE)
    show(
        baton,
        page,
        baton.write("a.relay", f"def @main(%{name}: float32) {{ exp(%{name}) /* span={HOSTILE}:0:0 */ }}"),
    )
    page.locator(".node.input").click()
    assert HOSTILE in page.locator(".node.input text").text_content()
    assert (page.locator("img").count(), page.title()) == (0, "a.relay graph")


def test_search_reaches_the_end_of_a_large_graph_and_little_is_drawn(baton, page):
    lines = "".join(f"  %{n} = add(%{n - 1}, %{max(n - 1 - n % 5, 0)});\n" for n in range(1, 5000))
    show(
        baton,
        page,
        baton.write("a.relay", f"def @main(%x: float32) {{\n  %0 = exp(%x);\n{lines}  tanh(%4999)\n}}"),
    )
    page.click("#unfold-all")
    page.fill("#search", "tanh")
    assert page.locator("#status").inner_text() == "1 of 1"
    assert page.locator(".node.selected").get_attribute("data-line") == "5002"
    assert page.locator(".node").count() < 300


def titles(page, selector=".node"):
    return page.locator(f"{selector} text:first-of-type").all_text_contents()


def is_in_sight(page, node):
    box, canvas = node.bounding_box(), page.locator("#canvas").bounding_box()
    return canvas["y"] <= box["y"] and box["y"] + box["height"] <= canvas["y"] + canvas["height"]


def test_thirty_layers_fit_a_screen_and_open_by_a_click(baton, page, imported):
    show(baton, page, imported(30))
    assert titles(page, ".fold") == ["blocks/blocks.0 … blocks.29 ×30"]
    assert all(is_in_sight(page, node) for node in page.locator(".node").all())
    page.locator(".node.fold").click()
    assert titles(page, ".fold") == [f"blocks/blocks.{number}" for number in range(30)]
    page.click("#fit")
    assert all(is_in_sight(page, node) for node in page.locator(".node").all())
    page.click("#fold")
    assert len(titles(page, ".fold")) == 1


def test_a_decoder_whose_nodes_a_tool_has_shuffled_fits_a_screen(baton, page):
    def line(name, call, layer):
        return f"let %{name} = {call} /* span={layer} */;\n"

    caches = "".join(f", %cache{n}: float32" for n in range(30))
    lines = [line(f"k{n}", f"exp(%cache{n})", f"net.layers.{n}.attention/node_{n}") for n in range(30)]
    lines.insert(0, line("mask", "sign(%x0)", "net/node_mask"))
    for n in range(30):
        lines.append(line(f"q{n}", f"abs(%x{n})", f"x{n}_QuantizeLinear"))
        lines.append(line(f"a{n}", f"%q{n} * %k{n}", f"net.layers.{n}.attention/node_a{n}"))
        lines.append(line(f"m{n}", f"%a{n} + %mask", f"net.layers.{n}.attention/node_m{n}"))
        lines.append(line(f"x{n + 1}", f"tanh(%m{n})", f"net.layers.{n}.mlp/node_x{n}"))
    np.savez(baton.folder / "w.npz", scale=np.float32(2))
    baton.write("baton.toml", '[run]\nparams = "w.npz"\n')
    text = f"def @main(%x0: float32, %scale: float32{caches}) {{\n{''.join(lines)} %x30 * %scale }}"
    show(baton, page, baton.write("a.relay", text))
    assert titles(page) == ["%x0", "net/layers.0 … layers.29 ×30", "multiply"]


def test_blocks_without_names_are_folded_by_their_operators(baton, page):
    lines = "".join(f"%{n + 1} = {('exp', 'tanh', 'sqrt', 'abs')[n % 4]}(%{n});\n" for n in range(80))
    show(baton, page, baton.write("a.relay", f"def @main(%x: float32) {{ %0 = log(%x);\n{lines} sum(%80) }}"))
    assert titles(page) == ["%x", "%0 = log", "repeated block ×20", "sum"]


def test_the_search_opens_folds_and_the_view_survives_a_reload(baton, page, imported):
    show(baton, page, imported(30))
    page.fill("#search", "blocks.17/Relu")
    page.click("#zoom-in")
    before = page.locator(".node.selected").bounding_box()
    page.wait_for_function("() => history.state?.place?.scale === view.canvas.scale")
    page.reload()
    assert page.input_value("#search") == "blocks.17/Relu"
    assert titles(page, ".selected") == ["%blocks/blocks.17/Relu = nn.relu"]
    assert page.locator(".node.selected").bounding_box() == pytest.approx(before, abs=1)


def test_the_panel_names_arguments_and_sums_up_weights(baton, page, imported):
    show(baton, page, imported(1))
    page.locator(".node.product").first.click()
    facts = dict(zip(*(page.locator(tag).all_inner_texts() for tag in ("dt", "dd")), strict=True))
    assert facts["data"] == "%image (1, 3, 224, 224) float32"
    least, most = re.fullmatch(
        r"%stem.weight \(16, 3, 3, 3\) float32\n(.*) to (.*), mean .*", facts["weight"]
    ).groups()
    assert -0.1 <= float(least) < -0.09 and 0.09 < float(most) <= 0.1
    assert facts["strides"] == "[2, 2]" and "groups=1" in facts["defaults"]
    fills = {
        page.locator(f".node.{kind} rect").first.evaluate("e => getComputedStyle(e).fill")
        for kind in ("product", "activation", "pooling", "arithmetic", "shape")
    }
    assert len(fills) == 5


def test_an_offloaded_function_is_marked(baton, page):
    text = 'def @npu(%p: float32, Compiler="acme") { exp(%p) }\ndef @main(%x: float32) { tanh(@npu(%x)) }'
    show(baton, page, baton.write("a.relay", text))
    assert page.locator(".offloaded text").all_text_contents() == ["@npu", "offloaded to acme"]
    assert page.locator("#function option").all_text_contents() == ["@npu (acme)", "@main"]


def test_the_keyboard_reaches_every_part(baton, page, imported):
    show(baton, page, imported(30))

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return titles(page, ".selected")

    press("/")
    page.keyboard.type("stem/Relu")
    assert press("Escape", "ArrowDown") == ["blocks/blocks.0 … blocks.29 ×30"]
    assert press("Enter", "ArrowRight", "Enter") == ["%2 = nn.conv2d"]
    assert press("Backspace", "ArrowUp") == ["blocks/blocks.0"]
    assert press("Escape") == []


def test_the_picture_has_every_node_and_needs_no_style_sheet(baton, page, imported):
    show(baton, page, imported(30))
    page.click("#unfold-all")
    with page.expect_download() as saving:
        page.click("#save")
    assert saving.value.suggested_filename == "network.svg"
    picture = ElementTree.parse(saving.value.path())
    assert sum("nn.conv2d" in text.text for text in picture.findall(".//{*}text")) == 31
    assert all(box.get("fill").startswith("rgb(") for box in picture.findall(".//{*}rect"))
