"""Finding, reading and replacing files."""

import json
import os
import resource
import signal
import subprocess

import pytest
from diagnostics import codes, report

BAD = "def @main() {\n\t1 + 1f // é\n}\n"
FIXABLE = "def @main(%x: float32) {\n  let %y = exp(%x);\n  %x\n}\n"


def visited(baton, *words, cwd=None):
    done = baton("check", *words, "--output-format", "json", expect=None, cwd=cwd)
    return [entry["file"] for entry in json.loads(done.stdout)]


def test_walk_honours_gitignore_and_exclude(baton):
    (baton.folder / ".git").mkdir()
    baton.write(".gitignore", "# dumps\r\nbuild/\r\n*.tmp.relay\r\n/top.relay\r\na/**/deep.relay\r\n")
    baton.write("a/.gitignore", "!keep.tmp.relay\n")
    baton.write("baton.toml", 'exclude = ["vendor", "a/b/gen_*"]')
    kept = ["a/b/top.relay", "a/keep.tmp.relay", "mé odel.rly"]
    left = [
        "top.relay",
        "a/build/x.relay",
        "a/x.tmp.relay",
        "a/deep.relay",
        "a/b/c/deep.relay",
        "a/vendor/x.relay",
    ]
    for name in [*kept, *left, "a/b/gen_1.relay", ".hidden/x.relay", "notes.txt"]:
        baton.write(name, BAD)
    (baton.folder / "a" / "loop").symlink_to(baton.folder)
    assert visited(baton) == kept
    assert visited(baton, "a", "a/keep.tmp.relay") == kept[:2]
    assert visited(baton, "..", cwd=baton.folder / "a" / "b") == ["../b/top.relay", "../keep.tmp.relay"]
    assert visited(baton, "a/vendor/x.relay") == ["a/vendor/x.relay"]
    assert visited(baton, "a/vendor/x.relay", "--force-exclude") == []


def test_a_missing_file_does_not_stop_the_others(baton):
    done = baton("check", "gone.relay", baton.write("a.relay", BAD), expect=2)
    assert "cannot read `gone.relay`" in done.stderr
    assert "dtype-mismatch" in done.stdout


def test_bom_and_crlf_change_nothing(baton):
    assert report(baton, "\ufeff" + BAD.replace("\n", "\r\n")) == report(baton, BAD)


@pytest.mark.parametrize(
    "content", [BAD.encode("utf-16"), BAD.encode("utf-16-le"), BAD.encode("latin-1"), BAD.replace("\n", "\r")]
)
@pytest.mark.parametrize("command", ["check", "lint"])
def test_another_encoding_is_named(baton, content, command):
    assert codes(baton, content, command=command) == ["invalid-encoding"]


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "tr_TR.ISO-8859-9"])
def test_the_locale_changes_nothing(baton, locale):
    path = baton.write("mé odel/größe.relay", BAD.replace("1f", "1.5f"))
    assert (
        baton("check", path, expect=1, env={"LC_ALL": locale}).stdout == baton("check", path, expect=1).stdout
    )


def test_a_file_past_the_limit_is_refused_unread(baton):
    os.truncate(baton.write("huge.relay", ""), 5 << 30)
    assert "past the limit of 4 GiB" in baton("check", "huge.relay", expect=2).stderr


def test_fix_keeps_mode_and_links(baton):
    real = baton.write("real/a.relay", FIXABLE)
    real.chmod(0o640)
    (baton.folder / "link.relay").symlink_to("real/a.relay")
    baton("lint", "--fix", "--unsafe-fixes", "link.relay")
    assert (baton.folder / "link.relay").is_symlink()
    assert "let" not in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640
    assert os.listdir(real.parent) == ["a.relay"]


@pytest.mark.parametrize("command", [["lint", "--fix", "--unsafe-fixes"], ["fmt"], ["opt", "-o", "a.relay"]])
def test_a_write_that_fails_leaves_the_old_file(baton, command):
    text = FIXABLE.replace("  ", " ")
    path = baton.write("a.relay", text)
    done = subprocess.run(
        [baton.path, *command, path],
        cwd=baton.folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, path.read_text()) == (2, text)
    assert "cannot write" in done.stderr
    assert os.listdir(baton.folder) == ["a.relay"]


def test_closed_pipe_ends_quietly(baton):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([baton.path, "rule", "--all"], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_full_output_is_a_failure(baton):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [baton.path, "check", baton.write("a.relay", BAD)],
            stdout=full,
            stderr=subprocess.PIPE,
            check=False,
        )
    assert done.returncode == 2
    assert b"cannot write standard output" in done.stderr


def test_interrupt_ends_quietly(baton):
    os.mkfifo(baton.folder / "slow.relay")
    process = subprocess.Popen(
        [baton.path, "check", baton.folder / "slow.relay"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    # Opening the pipe returns once the program is reading from it.
    with open(baton.folder / "slow.relay", "w"):
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", -signal.SIGINT)
