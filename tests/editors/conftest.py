"""Fixtures for the tests in real editors. `editors/test.sh` installs them; without them the tests are skipped."""

import os
import shutil

import numpy as np
import onnx
import pytest

NETWORK = """\
#[version = "0.0.5"]
def @main(
  %image: Tensor[(1, 3, 64, 64), float32],
  %w1: Tensor[(16, 3, 3, 3), float32],
  %w2: Tensor[(16, 16, 3, 3), float32],
  %fc: Tensor[(10, 16), float32]
) {
  %0 = nn.conv2d(%image, %w1, strides=[2, 2]);
  %1 = nn.relu(%0);
  %2 = nn.conv2d(%1, %w2, padding=[1, 1]);
  %3 = add(%1, %2);
  %4 = mean(%3, axis=[2, 3]);
  %5 = nn.dense(%4, %fc);
  nn.softmax(%5)
}
"""


@pytest.fixture
def model(baton):
    return baton.write("project/model.relay", NETWORK)


def residual_network(blocks):
    """Named as PyTorch's exporter names things."""
    random = np.random.default_rng(0)
    nodes, weights = [], []

    def add(kind, path, inputs, **attributes):
        name = f"/{path}/{kind}"
        nodes.append(onnx.helper.make_node(kind, inputs, [f"{name}_output_0"], name, **attributes))
        return nodes[-1].output[0]

    def convolve(path, source, shape, **attributes):
        for part, extents in (("weight", shape), ("bias", shape[:1])):
            values = random.uniform(-0.1, 0.1, extents).astype("float32")
            weights.append(onnx.numpy_helper.from_array(values, f"{path.replace('/', '.')}.{part}"))
        return add("Conv", path, [source, weights[-2].name, weights[-1].name], pads=[1] * 4, **attributes)

    value = add("Relu", "stem", [convolve("stem", "image", (16, 3, 3, 3), strides=[2, 2])])
    for block in range(blocks):
        path = f"blocks/blocks.{block}"
        branch = add("Relu", path, [convolve(f"{path}/conv", value, (16, 16, 3, 3))])
        value = add("Add", path, [branch, value])
    value = add("Softmax", "head", [add("Flatten", "head", [add("GlobalAveragePool", "head", [value])])])
    image, result = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        for name, shape in (("image", (1, 3, 224, 224)), (value, (1, 16)))
    )
    graph = onnx.helper.make_graph(nodes, "network", [image], [result], weights)
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=9)


@pytest.fixture
def onnx_file(baton):
    """Writes a network of so many blocks, and gives its path."""

    def onnx_file(blocks):
        source = baton.write("project/network.onnx", "")
        onnx.save(residual_network(blocks), source)
        return source

    return onnx_file


@pytest.fixture
def imported(baton, onnx_file):
    """Imports a network of so many blocks, and gives the path of its text."""

    def imported(blocks):
        source = onnx_file(blocks)
        baton("import", source, "-o", source.with_suffix(".relay"))
        return source.with_suffix(".relay")

    return imported


@pytest.fixture
def installed():
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture
def environment(baton):
    """Puts the program on the PATH, and keeps the editors away from the user's own settings."""
    homes = {
        f"XDG_{kind}_HOME": str(baton.folder / kind.lower()) for kind in ("CONFIG", "DATA", "CACHE", "STATE")
    }
    programs = baton.folder / "bin"
    programs.mkdir()
    (programs / "baton").symlink_to(baton.path)
    return {**os.environ, **homes, "PATH": f"{programs}:{os.environ['PATH']}"}


@pytest.fixture
def page(installed):
    playwright = pytest.importorskip("playwright.sync_api")
    program = installed("chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(150_000)
        yield page
        browser.close()
