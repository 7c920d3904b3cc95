"""Expected outputs that stand in files, and that BATON_UPDATE=1 rewrites."""

import os


def assert_snapshot(path, text):
    if os.environ.get("BATON_UPDATE"):
        path.write_text(text)
    assert text == path.read_text()
