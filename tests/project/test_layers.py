"""The check that keeps includes to the order of the folders."""

import runpy

import pytest

HEADERS = dict.fromkeys(["core/ir/a.h", "core/types/a.h", "core/new/a.h", "cli/a.h", "cli/commands/a.h"], "")


def faults(baton, path, header):
    check = runpy.run_path(baton.root / "scripts" / "check_layers.py")["faults"]
    return list(check({**HEADERS, path: f"// First.\n#include {header}\n"}))


@pytest.mark.parametrize(
    ("path", "header", "fault"),
    [
        ("core/types/b.cpp", '"core/ir/a.h"', None),
        ("core/ir/b.cpp", '"core/types/a.h"', "core/ir comes before core/types"),
        ("project/b.cpp", '"cli/a.h"', "project comes before cli"),
        ("cli/b.cpp", '"cli/commands/a.h"', "cli comes before cli/commands"),
        ("core/ir/b.cpp", '"core/new/a.h"', "give core/new a place in ORDER"),
        ("compiler/codegen/llvm/b.cpp", "<llvm/IR/Module.h>", None),
        ("compiler/host/b.cpp", "<llvm/IR/Module.h>", "LLVM belongs in compiler/codegen/llvm/"),
        ("core/support/system/b.cpp", "<sys/mman.h>", None),
        ("lsp/b.cpp", "<string.h>", None),
        ("lsp/b.cpp", "<unistd.h>", "the system's headers belong in core/support/system/"),
    ],
)
def test_an_include_keeps_to_its_layer(baton, path, header, fault):
    expected = [f"{path}:2: cannot include {header[1:-1]}: {fault}"] if fault else []
    assert faults(baton, path, header) == expected
