"""Follows docs/tutorial.md: runs its commands, makes its edits, and looks for the output that it shows."""

import os
import re
import subprocess
import sys

import pytest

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


def test_tutorial(baton):
    (baton.folder / "examples").symlink_to(baton.root / "examples")
    folder, output = baton.folder, ""
    path = f"{baton.path.parent}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "NO_COLOR": "1"}
    page = (baton.root / "docs" / "tutorial.md").read_text()
    for kind, text in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if kind == "sh":
            done = subprocess.run(
                ["sh", "-ec", text], cwd=folder, env=environment, capture_output=True, text=True, check=False
            )
            output = done.stdout + done.stderr
            assert done.returncode == ("error[" in output), output
            folder = baton.folder / "build" / "tutorial"
        elif kind == "diff":
            apply_edit(folder, text)
        elif kind == "c":
            (folder / "main.c").write_text(text)
        else:
            require_shown(output, text)
    assert "int8.relay:52" in output and (folder / "report.html").exists()
