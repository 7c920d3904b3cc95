"""Archives in the Model Library Format, and those of `TVMCModel.save`."""

import gzip
import io
import tarfile

import numpy as np
import pytest
from saved_json import params_file, scaled_sum

PROGRAM = b"def @main(%x: Tensor[(2), float32], %w: Tensor[(2), float32]) { %x * %w + [10f, 20f] }"
WEIGHTS = params_file(w=np.float32([2, 3]))


def archive(files, root="./", layout=tarfile.PAX_FORMAT):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=layout) as tar:
        folder = tarfile.TarInfo(root or ".")
        folder.type = tarfile.DIRTYPE
        tar.addfile(folder)
        for name, contents in files.items():
            entry = tarfile.TarInfo(root + name)
            # With a fraction here each entry gets an extended header, as in TVM's archives.
            entry.size, entry.mtime = len(contents), 1.5
            tar.addfile(entry, io.BytesIO(contents))
    return packed.getvalue()


def library(name="default", source=None, params=WEIGHTS):
    return {
        "metadata.json": b"{}",
        "codegen/host/src/default_lib0.c": b"",
        f"parameters/{name}.params": params,
        source or f"src/{name}.relay": PROGRAM,
    }


ARCHIVES = {
    "module.tar": archive(library()),
    "tvm_0.8.tar": archive(library(source="src/relay.txt")),
    "tvmc.tar": archive({"model.json": scaled_sum().encode(), "model.params": WEIGHTS}, root=""),
    "packed.tar.gz": gzip.compress(archive(library(), root="build/")),
    "long_pax.tgz": gzip.compress(archive(library("n" * 120))),
    "long_gnu.tar": archive(library("n" * 120), layout=tarfile.GNU_FORMAT),
    "long_ustar.tar": archive(library("n" * 90), root="f" * 30 + "/", layout=tarfile.USTAR_FORMAT),
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_runs_with_its_weights(baton, name):
    np.savez(baton.folder / "x.npz", x=np.float32([1, 2]))
    baton("import", baton.write(name, ARCHIVES[name]), "-o", "imported.relay")
    for program in (name, "imported.relay"):
        assert "[12, 26]" in baton("run", program, "--inputs", "x.npz").stdout


def test_the_constants_of_compiled_kernels_are_not_taken_for_weights(baton):
    baton.write("module.tar", archive(library(params=params_file(w=np.float32([2, 3]), p0=np.float32([1])))))
    assert "`parameters/default.params` is left out" in baton("import", "module.tar").stderr
    assert "`x` and `w`" in baton("run", "module.tar", expect=2).stderr
    baton("bench", "module.tar", "--random-inputs", "--runs", 1)


def test_errors_are_located_in_the_text(baton):
    baton.write("module.tar", archive({"src/default.relay": b"def @main() {\n  exp(%y)\n}"}))
    assert "module.tar:2:7" in baton("check", "module.tar", expect=1).stdout


SOUND = archive(library())
REFUSED = {
    "not a tar archive": b"#" * 2000,
    "holds neither": archive({"mod.so": b"", "mod.json": b"{}"}),
    "several modules, `src/a.relay` and `src/b.relay`": archive(library("a") | library("b")),
    "cut short": SOUND[:2100],
    "damaged at byte 1536": SOUND[:1540] + b"!" + SOUND[1541:],
    "compressed data is damaged": gzip.compress(SOUND)[:-20],
    "cannot read `parameters/default.params`": archive(library(params=WEIGHTS[:-3])),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_faulty_archive_is_refused(baton, words):
    said = baton("check", baton.write("m.tar", REFUSED[words]), expect=2).stderr
    assert "m.tar`: " in said and words in said
