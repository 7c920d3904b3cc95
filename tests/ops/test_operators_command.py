"""`baton operators`, and the page that it writes."""


def test_lists_every_operator_with_a_description(baton):
    lines = dict(line.split(maxsplit=1) for line in baton("operators").stdout.splitlines())
    assert lines["add"] == "The sum of each pair of elements."
    assert {"nn.conv2d", "qnn.requantize", "dyn.reshape"} < lines.keys()
    assert all(text.endswith(".") for text in lines.values())


def test_describes_one_operator(baton):
    text = baton("operators", "take").stdout
    assert text.startswith('take(data, indices, batch_dims=0, axis=None, mode="clip")')
    assert "One of `clip`, `wrap`, `fast`." in text


def test_suggests_a_name(baton):
    assert "did you mean `transpose`?" in baton("operators", "transpse", expect=2).stderr


def test_the_manual_is_current(baton):
    page = (baton.root / "docs" / "operators.md").read_text()
    assert page == baton("operators", "--markdown").stdout, (
        "run `baton operators --markdown > docs/operators.md`"
    )
