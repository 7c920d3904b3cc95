"""Helpers for the tests of `baton check` and `baton lint`."""

import json
import re


def report(baton, text, *options, command="check", name="case.relay"):
    """The diagnostics of a program, as dicts."""
    baton.write(name, text)
    done = baton(command, name, "--output-format", "json", *options, expect=None)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def codes(baton, text, *options, **keywords):
    return [entry["code"] for entry in report(baton, text, *options, **keywords)]


def findings(baton, text, *options, **keywords):
    return codes(baton, text, *options, command="lint", **keywords)


def marked(text, entry):
    """The text that a diagnostic of one line points at."""
    return text.split("\n")[entry["line"] - 1][entry["column"] - 1 : entry["end_column"] - 1]


def type_of_main(baton, text):
    printed = baton("opt", baton.write("case.relay", text), "--passes", "InferType").stdout
    signature = re.search(r"^def @main.*$", re.sub(r" ?/\*.*?\*/", "", printed), re.M).group()
    depth = 0
    for at, letter in enumerate(signature):
        depth += {"(": 1, ")": -1}.get(letter, 0)
        if letter == ")" and depth == 0:
            return signature[at + 1 :].removeprefix(" -> ").removesuffix(" {")
    raise AssertionError(printed)


def manual_sections(markdown):
    """For each section of a generated page, its examples: (reported, not reported), or nothing."""
    sections = re.split(r"^## ", markdown, flags=re.M)[1:]
    return {part.split("\n")[0]: re.findall(r"```relay\n(.*?)```", part, re.S) for part in sections}
