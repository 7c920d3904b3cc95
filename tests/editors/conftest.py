"""Fixtures for the tests in real editors. `editors/test.sh` installs them; without them the tests are skipped."""

import os
import shutil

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
        page = browser.new_page(viewport={"width": 1360, "height": 620})
        page.set_default_timeout(150_000)
        yield page
        browser.close()
