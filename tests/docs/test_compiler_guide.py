"""The listings of docs/compiler-guide.md are what the compiler prints."""

import re

import numpy as np


def test_each_listing_is_printed_by_the_option_in_its_heading(baton):
    guide = (baton.root / "docs" / "compiler-guide.md").read_text()
    baton.write("conv.relay", re.search(r"```relay\n(.*?)```", guide, re.DOTALL)[1])
    random = np.random.default_rng(0)
    weights = {"w": random.standard_normal((32, 16, 3, 3), "f4"), "b": random.standard_normal(32, "f4")}
    np.savez(baton.folder / "weights.npz", **weights)
    command = ["compile", "conv.relay", "--params", "weights.npz", "--triple", "x86_64-linux-gnu"]
    checked = 0
    for section in guide.split("\n## "):
        listing = re.search(r"```text\n(.*?)```", section, re.DOTALL)
        if not listing:
            continue
        options = re.search(r"`(--.*?)`", section.splitlines()[0])[1].split()
        printed = baton(*command, "--cpu", "x86-64-v3", "--emit", "loops", *options).stderr
        for line in listing[1].splitlines():
            assert re.search(".*".join(map(re.escape, line.split("..."))), printed), line
            checked += 1
    assert checked > 10
