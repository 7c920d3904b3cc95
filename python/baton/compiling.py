"""Importing models, and compiling modules to functions."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

from baton import _core
from baton._arrays import as_weights, warn_of_unused
from baton._core import CompiledFunction, IRModule
from baton.errors import Error

_Path = str | os.PathLike[str]
_MAX_THREADS = 1024


class _ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


def _extents(shape: int | Sequence[int | None]) -> list[int]:
    return [shape] if isinstance(shape, int) else [-1 if extent is None else extent for extent in shape]


def from_onnx(
    model: _Path | bytes | _ModelProto,
    shape: Mapping[str, int | Sequence[int | None]] | None = None,
    *,
    verbatim: bool = False,
) -> tuple[IRModule, dict[str, Any]]:
    """Converts an ONNX file, its bytes or an `onnx.ModelProto` to a module and its weights by name.

    `shape` fixes what the model leaves open: an input's shape, or a named dimension such as `batch_size`.
    With `verbatim`, each node stays one `onnx.` call, so that `export` gives the model back.
    """
    shapes = {name: _extents(given) for name, given in (shape or {}).items()}
    if isinstance(model, str | os.PathLike):
        text, weights = _core.import_onnx_file(model, shapes, verbatim)
    else:
        text, weights = _core.import_onnx_bytes(
            model if isinstance(model, bytes) else model.SerializeToString(), shapes, verbatim
        )
    return _core.parse(text, "<onnx>"), weights


def from_tflite(
    model: _Path | bytes, shape: Mapping[str, Sequence[int | None]] | None = None
) -> tuple[IRModule, dict[str, Any]]:
    """Converts a TensorFlow Lite file or its bytes to a module and its weights by name.

    `shape` gives an input another shape than the file's, with `None` for an extent that stays open.
    """
    shapes = {name: _extents(given) for name, given in (shape or {}).items()}
    convert = _core.import_tflite_bytes if isinstance(model, bytes) else _core.import_tflite_file
    text, weights = convert(model, shapes)  # type: ignore[arg-type]
    return _core.parse(text, "<tflite>"), weights


def _thread_count(threads: int | None) -> int:
    if threads is not None and not 0 <= threads <= _MAX_THREADS:
        raise Error(f"threads takes a whole number up to {_MAX_THREADS}, not {threads}")
    return threads or 0


def compile(
    mod: IRModule,
    target: Literal["cpu", "cuda", "opencl"] | None = None,
    params: Mapping[str, object] | _Path | None = None,
    *,
    function: str = "main",
    opt_level: int = 3,
    precision: Literal["exact", "bf16", "tf32", "int8"] = "exact",
    fast_math: bool = False,
    cpu: str | None = None,
    gpu_arch: str | None = None,
    link: _Path | Sequence[_Path] = (),
    state: str | Sequence[str] = (),
    threads: int | None = None,
    name: str = "baton",
) -> CompiledFunction:
    """Compiles a module within this process. The options are those of `baton compile`.

    `params` are weights to build in: arrays by name, which are copied, or a tensor file. Without them, a
    module that was loaded from a file takes the weights that the command would. `name` starts the symbols
    of the kernels, and must differ between static libraries that are linked together. `state` names the inputs
    that the function keeps between calls, and feeds from its last results.
    """
    request = _core.CompileRequest(
        target=target,
        params=as_weights(params),
        function=function,
        opt_level=opt_level,
        precision=precision,
        fast_math=bool(fast_math),
        cpu=cpu or "",
        gpu_arch=gpu_arch or "",
        link=[link] if isinstance(link, str | os.PathLike) else list(link),
        state=[state] if isinstance(state, str) else list(state),
    )
    compiled, unused = _core.compile(mod, request, name, _thread_count(threads))
    warn_of_unused(unused, stacklevel=2)
    return compiled


def load_library(path: _Path, function: str = "main", *, threads: int | None = None) -> CompiledFunction:
    """Opens a shared library that `save` or `baton compile` wrote."""
    return _core.load_library(path, function, _thread_count(threads))
