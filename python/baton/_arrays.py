"""Making arrays of values that are not arrays yet."""

import warnings
from collections.abc import Mapping
from typing import Any


def _is_buffer(value: Any) -> bool:
    """Whether the value, like an array of `ctypes` or `array`, says itself what its elements are."""
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True


def as_array(value: object, dtype: str | None) -> Any:
    """Numbers and lists take the dtype, where that drops no fraction. Without one, they have 32 bits."""
    # Importing NumPy takes longer than checking most programs.
    import numpy as np

    array = np.asarray(value)
    if hasattr(value, "dtype") or _is_buffer(value):
        if array.dtype.name == "bfloat16":
            return array.astype("float32")
        # DLPack has one byte order, and counts strides in whole elements.
        is_plain = (
            array.dtype.isnative
            and array.flags.aligned
            and all(step % (array.itemsize or 1) == 0 for step in array.strides)
        )
        return array if is_plain else array.astype(array.dtype.newbyteorder("="))
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected numbers, not {type(value).__name__}")
    wanted = dtype or {"f": "float32", "b": "bool"}.get(array.dtype.kind, "int32")
    converted = np.asarray(value, wanted)
    if converted.dtype.kind != "f" and not np.array_equal(converted, array):
        raise TypeError(f"{value!r} is not a value of dtype {wanted}")
    return converted


def as_weight(value: object) -> object:
    """Another library's tensor goes through DLPack, which has dtypes that NumPy lacks."""
    is_foreign = hasattr(value, "__dlpack__") and not hasattr(value, "__array_interface__")
    return value if is_foreign else as_array(value, None)


def as_weights(params: object) -> object:
    """A mapping becomes a dict of arrays. A path or `None` stays as it is."""
    return {key: as_weight(value) for key, value in params.items()} if isinstance(params, Mapping) else params


def warn_of_unused(keys: list[str], stacklevel: int) -> None:
    if keys:
        warnings.warn(
            f"nothing in the program takes the weights {', '.join(keys)}", stacklevel=stacklevel + 1
        )
