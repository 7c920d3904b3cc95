"""Cutting programs, changing their sizes and opsets, and saving them as ONNX models or as text."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from baton import _core
from baton._arrays import as_weights, warn_of_unused
from baton._core import Diagnostic, IRModule

_Path = str | os.PathLike[str]
_Weights = Mapping[str, object] | _Path | None
_Shapes = Mapping[str, int | Sequence[int | str | None]] | None


def _names(given: Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _shape_option(name: str, shape: int | Sequence[int | str | None]) -> str:
    extents = [shape] if isinstance(shape, int) else shape
    return f"{name}={','.join('?' if extent in (None, -1) else str(extent) for extent in extents)}"


def _request(
    params: _Weights, inputs: Sequence[str], outputs: Sequence[str], shape: _Shapes, opset: int | None
) -> _core.ExportRequest:
    shapes = [_shape_option(name, extents) for name, extents in (shape or {}).items()]
    return _core.ExportRequest(as_weights(params), _names(inputs), _names(outputs), shapes, opset)


def _warn(diagnostics: list[Diagnostic], unused: list[str]) -> None:
    for diagnostic in diagnostics:
        warnings.warn(str(diagnostic), stacklevel=3)
    warn_of_unused(unused, stacklevel=3)


def export(
    mod: IRModule | _Path,
    path: _Path,
    params: _Weights = None,
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    shape: _Shapes = None,
    opset: int | None = None,
    for_tvm: bool = False,
    force: bool = False,
) -> None:
    """Writes a module, or the program in a file, to an `.onnx` or `.relay` file, as `baton export` does.

    `inputs` and `outputs` are the names to cut at, like `--from` and `--to`. `shape` gives inputs new shapes,
    in which a name or `None` opens an extent. `params` are found as for `compile`. A file may have errors
    outside the part that is cut out of it. `for_tvm` is `--for tvm`.
    """
    _warn(
        *_core.export(mod, _request(params, inputs, outputs, shape, opset), path, bool(for_tvm), bool(force))
    )


def edit(
    mod: IRModule,
    params: _Weights = None,
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    shape: _Shapes = None,
    opset: int | None = None,
) -> tuple[IRModule, dict[str, Any]]:
    """Gives the module and the weights that `export` would write to a `.relay` file."""
    text, weights, remarks = _core.edit(mod, _request(params, inputs, outputs, shape, opset))
    _warn(*remarks)
    return _core.parse(text, "<edited>"), weights
