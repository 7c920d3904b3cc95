"""Puts conformance cases through `baton export --for tvm` and TVM 0.19, in a Python that has that TVM.

    conformance_in_tvm.py build/baton CASES [PATTERN...] [--changed]

A case with expected tensors is built and run. One without them is parsed and type-checked. With `--changed`, a case
is not built if TVM reads the same module from the export as from the original.
"""

import argparse
import collections
import contextlib
import json
import multiprocessing
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from run_in_tvm import relay, run, tvm

TOLERANCE = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-6}


def is_close(got, wanted, steps):
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        return False
    tolerance = TOLERANCE.get(wanted.dtype.name)
    if not tolerance:
        return np.array_equal(got, wanted) or np.abs(got.astype("int64") - wanted).max() <= steps
    finite = np.abs(wanted[np.isfinite(wanted)].astype("float64"))
    typical = max(np.quantile(finite, 0.9) if finite.size else 0, 1e-2)
    return np.allclose(got, wanted, rtol=tolerance, atol=tolerance * typical, equal_nan=True)


def read(path):
    return relay.transform.InferType()(relay.fromtext(Path(path).read_text()))


def is_unchanged(stem, module):
    with contextlib.suppress(Exception):
        return tvm.ir.structural_equal(read(f"{stem}.relay"), module)
    return False


def reason_of(error):
    return " ".join(line for line in str(error).splitlines() if "[bt]" not in line)


def judge_in_tvm(stem, exported, steps, only_changed):
    try:
        module = read(exported)
    except Exception as error:  # noqa: BLE001
        return "not read", reason_of(error)
    if not Path(f"{stem}.expected.npz").exists():
        return "read", ""
    if only_changed and is_unchanged(stem, module):
        return "unchanged", ""
    inputs, wanted = (list(np.load(f"{stem}.{part}.npz").values()) for part in ("inputs", "expected"))
    try:
        got = run(exported, inputs)
    except Exception as error:  # noqa: BLE001
        return "not run", reason_of(error)
    if len(got) == len(wanted) and all(is_close(*pair, steps) for pair in zip(got, wanted)):
        return "same", ""
    return "differs", f"{[value.shape for value in got]} for {[value.shape for value in wanted]}"


def judge(options, stem, exported):
    """Gives a verdict and its reason. TVM works in a forked process, since it may crash or hang."""
    command = [options.baton, "export", f"{stem}.relay", "--for", "tvm", "-o", exported]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        return "refused", next(line for line in done.stderr.splitlines() if "error" in line)
    steps = int("by one step" in done.stderr)
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.Process(
        target=lambda: sender.send(judge_in_tvm(stem, exported, steps, options.changed))
    )
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(120) else ("not run", "no answer in two minutes")
    except EOFError:
        return "not run", "TVM crashed"
    finally:
        child.kill()
        child.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baton")
    parser.add_argument("cases", type=Path)
    parser.add_argument("patterns", nargs="*", default=[""])
    parser.add_argument("--changed", action="store_true")
    options = parser.parse_args()
    multiprocessing.set_start_method("fork")
    # What TVM sets up on its first build is then shared by every fork.
    first = '#[version = "0.0.5"] def @main(%x: Tensor[(4), float32]) { sum(exp(%x)) }'
    relay.vm.compile(relay.fromtext(first), "llvm")
    counts = collections.Counter()
    for name, case in json.loads((options.cases / "index.json").read_text()).items():
        if case.get("verdict") == "reject" or not any(pattern in name for pattern in options.patterns):
            continue
        with tempfile.TemporaryDirectory() as folder:
            verdict, reason = judge(options, options.cases / name, Path(folder, "out.relay"))
        counts[name.split("/")[0], verdict] += 1
        print(name, verdict, " ".join(reason.split())[-300:], sep="\t", flush=True)
    for (suite, verdict), count in sorted(counts.items()):
        print(f"{suite}: {count} {verdict}")


if __name__ == "__main__":
    main()
