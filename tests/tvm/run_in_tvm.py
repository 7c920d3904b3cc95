"""Runs an exported program in TVM 0.19: run_in_tvm.py PROGRAM.relay INPUTS.npz RESULTS.npz."""

import os
import sys
from pathlib import Path

import numpy as np
import tvm
from tvm import relay

# Otherwise each build tries to download tuning logs.
os.environ["TOPHUB_LOCATION"] = "NONE"


def flatten(value):
    if isinstance(value, tvm.nd.NDArray):
        return [value.numpy()]
    return [leaf for part in value for leaf in flatten(part)]


def argument(type_, values):
    if isinstance(type_, relay.TupleType):
        return tuple(argument(field, values) for field in type_.fields)
    return next(values)


def run(program, values):
    """`values` are the inputs' tensors, in the order of the parameters and of their fields."""
    module = relay.fromtext(program.read_text())
    weights = relay.load_param_dict(program.with_suffix(".params").read_bytes())
    values = iter(values)
    inputs = [
        argument(p.type_annotation, values) for p in module["main"].params if p.name_hint not in weights
    ]
    if "ref(" in program.read_text():
        module["main"] = relay.build_module.bind_params_by_name(module["main"], weights)
        return flatten(relay.create_executor("debug", module).evaluate()(*inputs))
    machine = tvm.runtime.vm.VirtualMachine(relay.vm.compile(module, "llvm", params=weights), tvm.cpu())
    return flatten(machine.run(*inputs))


if __name__ == "__main__":
    program, inputs, results = map(Path, sys.argv[1:])
    np.savez(results, *run(program, np.load(inputs).values()))
