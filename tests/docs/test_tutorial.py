"""Follows the tutorials: runs their commands, makes their edits, and looks for the output that they show."""

import os
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx_models import runtime_session

NUMBER = r"-?\d+\.\d+(?:e-?\d+)?"


def apply_edit(folder, diff):
    header, *lines = diff.splitlines()
    path = folder / header.removeprefix("--- ")

    def side(other):
        return "\n".join(line[1:] for line in lines if line[0] != other)

    # The last digits of a calibrated scale depend on the processor.
    before = re.sub(r"(?<=\d{6})\d+f", r"\\d*f", re.escape(side("+")))
    edited, count = re.subn(before, lambda _: side("-"), path.read_text())
    assert count == 1, diff
    path.write_text(edited)


def require_shown(output, shown):
    """Each line that is shown must have been printed. A number's last digits may depend on the processor."""
    # The errors of a quantised model move with every sum that rounds the other way.
    tolerance = 0.05 if "cosine" in shown else 1e-5

    def words(line):
        return re.sub(NUMBER, "#", line).split()

    def numbers(line):
        return [float(number) for number in re.findall(NUMBER, line)]

    for line in shown.splitlines():
        wanted = (words(line), pytest.approx(numbers(line), rel=tolerance, abs=0))
        assert line == "..." or any((words(got), numbers(got)) == wanted for got in output.splitlines()), (
            output
        )


def follow(baton, name):
    """Gives the folder that the page works in, and the output of its last commands."""
    (baton.folder / "examples").symlink_to(baton.root / "examples")
    folder, output = baton.folder, ""
    path = f"{baton.path.parent}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "NO_COLOR": "1"}
    page = (baton.root / "docs" / name).read_text()
    for kind, text in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if kind == "sh":
            done = subprocess.run(
                ["sh", "-ec", text], cwd=folder, env=environment, capture_output=True, text=True, check=False
            )
            output = done.stdout + done.stderr
            has_findings = "error[" in output or ("baton lint" in text and "warning[" in output)
            assert done.returncode == has_findings, output
            folder = baton.folder / "build" / "tutorial"
        elif kind == "diff":
            apply_edit(folder, text)
        elif kind == "c":
            (folder / "main.c").write_text(text)
        else:
            require_shown(output, text)
    return folder, output


def test_tutorial(baton):
    folder, output = follow(baton, "tutorial.md")
    assert "int8.relay:53" in output and (folder / "report.html").exists()


def test_onnx_tutorial(baton):
    folder, _ = follow(baton, "onnx-tutorial.md")
    part = onnx.load(folder / "features.onnx")
    onnx.checker.check_model(part, full_check=True)
    assert part.opset_import[0].version == 13
    (features,) = runtime_session(part).run(None, dict(np.load(folder / "four.npz")))
    np.testing.assert_allclose(features, np.load(folder / "values.npz")["features"], atol=1e-5)


def test_tflite_tutorial(baton):
    folder, _ = follow(baton, "tflite-tutorial.md")
    text = (folder / "for_tvm.relay").read_text()
    offloaded = [function for function in text.split("\ndef ") if 'Compiler="npu"' in function]
    assert [function.count("qnn.requantize(") for function in offloaded] in ([1, 3], [3, 1])
    baton("lint", folder / "for_tvm.relay", "--select", "tvm")
