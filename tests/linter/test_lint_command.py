"""Choosing rules, suppressing findings, and the pre-commit hooks."""

import os
import shutil
import subprocess
import sys

import pytest
from diagnostics import findings, report

TEXT = """def @main(%x: Tensor[(1, 8), float32], %spare: int32) {
  let %y = exp(%x);
  reshape(%x, newshape=[1, 8])
}
"""
PARAMETER, LET, RESHAPE = "unused-parameter", "unused-let", "cancelling-reshapes"


@pytest.mark.parametrize(
    ("config", "options", "wanted"),
    [
        ("", [], [PARAMETER, LET]),
        ("", ["--select", "waste"], [RESHAPE]),
        ("", ["--extend-select", "waste", "--ignore", LET], [PARAMETER, RESHAPE]),
        ("", ["--select", f"all,{LET}", "--ignore", "bugs,tvm"], [LET, RESHAPE]),
        (f'select = ["bugs", "waste"]\nignore = ["{LET}"]', [], [PARAMETER, RESHAPE]),
        (f'ignore = ["{LET}"]', ["--select", LET], [LET]),
        (f'per-file-ignores = {{ "dumps/*.relay" = ["{LET}"], "other" = ["all"] }}', [], [PARAMETER]),
    ],
)
def test_selection(baton, config, options, wanted):
    baton.write("baton.toml", "[lint]\n" + config)
    assert findings(baton, TEXT, *options, name="dumps/a.relay") == wanted


def test_severity_decides_the_exit_status(baton):
    path = baton.write("a.relay", TEXT)
    baton("lint", path, expect=1)
    baton("check", path)
    baton.write("baton.toml", '[lint.severity]\nbugs = "info"')
    assert "info[unused-let]" in baton("lint", path).stdout
    baton.write("baton.toml", '[lint.severity]\nunused-let = "error"\nbugs = "info"')
    assert [entry["severity"] for entry in report(baton, TEXT, command="lint")] == ["info", "error"]


def test_the_summary_counts_files_that_failed(baton):
    assert baton("lint", "gone.relay", expect=2).stderr.endswith("\n1 file could not be checked\n")
    both = baton("lint", "gone.relay", baton.write("a.relay", "1"), expect=2)
    assert both.stderr.endswith("\nno problems in 1 file; 1 file could not be checked\n")


def test_diff_changes_nothing(baton):
    path = baton.write("a.relay", TEXT)
    assert "\n-  let %y = exp(%x);\n" in baton("lint", path, "--diff", "--unsafe-fixes", expect=1).stdout
    assert path.read_text() == TEXT
    assert baton("lint", path, "--diff", "--unsafe-fixes", "--ignore", f"{LET},unused-parameter").stdout == ""


def test_unknown_rule_gets_a_suggestion(baton):
    assert "`unused-let`" in baton("lint", "--select", "unused-lett", expect=2).stderr


def test_float64_counts_only_for_a_gpu(baton):
    text = "def @main(%x: float64) { tanh(exp(%x)) }"
    assert findings(baton, text, "--select", "waste") == []
    baton.write("baton.toml", '[run]\ntarget = "cuda"')
    assert findings(baton, text, "--select", "waste") == ["float64-on-gpu"]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (TEXT.replace("exp(%x);", f"exp(%x); // baton: ignore[{LET}] kept for the debugger"), [PARAMETER]),
        (TEXT.replace("  let", "  // baton: ignore\n  let"), [PARAMETER]),
        (f"// baton: ignore[{LET}, {PARAMETER}]\n" + TEXT, []),
        (TEXT + "// baton: ignore-file[bugs]\n", []),
        (TEXT.replace("8])", f"8]) // baton: ignore[{LET}]"), [PARAMETER, LET, "unused-ignore"]),
        (TEXT.replace("8])", "8]) // baton: ignore"), [PARAMETER, LET, "unused-ignore"]),
        (TEXT.replace("8])", f"8]) // baton: ignore[{RESHAPE}]"), [PARAMETER, LET]),
        ("// baton: ignore[unknown-operator]\ndef @main() { acme.one() /* ty=int32 */ }", []),
        ("// baton: ignore[unknown-operator]\ndef @main() { acme.one() }", ["unknown-operator"]),
    ],
)
def test_comments(baton, text, wanted):
    assert findings(baton, text) == wanted


def test_comments_still_apply_after_formatting(baton):
    long_name = "%" + "y" * 90
    text = TEXT.replace("%y = exp(%x);", f"{long_name} = add(%x, %x); // baton: ignore[{LET}]")
    text = text.replace("int32) {", f"int32, {long_name}z: int8) {{ // baton: ignore[{PARAMETER}]")
    formatted = baton("fmt", "-", input=text).stdout
    assert formatted.count("\n") > text.count("\n") + 4
    assert findings(baton, text) == findings(baton, formatted) == []


def test_repeats_are_one_finding(baton):
    text = "def @main({}) {{ 1 }}".format(", ".join(f"%p{i}: int8" for i in range(100)))
    [finding] = report(baton, text, command="lint")
    assert "99 more" in finding["message"]
    assert len(findings(baton, text, "--no-group")) == 100
    assert baton("lint", "-", "--fix", "--unsafe-fixes", input=text).stdout == "def @main() { 1 }"


def test_pre_commit_refuses_fixes_and_accepts(baton):
    env = {
        **os.environ,
        "PATH": f"{baton.path.parent}{os.pathsep}{os.environ['PATH']}",
        "PRE_COMMIT_HOME": str(baton.folder / "cache"),
        "GIT_CONFIG_GLOBAL": str(
            baton.write("gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
        ),
    }
    hooks, project = baton.folder / "hooks", baton.folder / "project"

    def run(folder, *words, check=True):
        return subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, check=check)

    def commit(folder):
        run(folder, "git", "add", "--all")
        return run(folder, "git", "commit", "-m", "Change", check=False)

    for folder in (hooks, project):
        folder.mkdir()
        run(folder, "git", "init")
    shutil.copy(baton.root / ".pre-commit-hooks.yaml", hooks)
    commit(hooks)
    revision = run(hooks, "git", "rev-parse", "HEAD").stdout.strip()
    ids = "[{id: baton-lint, args: [--fix]}, {id: baton-fmt}, {id: baton-check}]"
    baton.write(
        "project/.pre-commit-config.yaml", f"repos: [{{repo: '{hooks}', rev: '{revision}', hooks: {ids}}}]"
    )
    baton.write("project/baton.toml", 'exclude = ["vendor"]')
    baton.write("project/vendor/broken.relay", "def (")
    run(project, sys.executable, "-m", "pre_commit", "install")

    model = baton.write("project/model.relay", "def @main(%x:float32){let %y=exp(%x);%x+1}")
    refused = commit(project)
    assert refused.returncode != 0
    assert "dtype-mismatch" in refused.stderr
    model.write_text("def @main(%x:float32){let %x=exp(%x);%x+1f}")
    assert commit(project).returncode != 0
    assert "%x_2 + 1f" in model.read_text()
    assert commit(project).returncode == 0
