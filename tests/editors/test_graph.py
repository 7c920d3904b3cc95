"""`baton graph`: its data, and the page in a browser."""

import json
import re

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
    page.fill("#search", "tanh")
    assert page.locator("#status").inner_text() == "1 of 1"
    assert page.locator(".node.selected").get_attribute("data-line") == "5002"
    assert page.locator(".node").count() < 300
