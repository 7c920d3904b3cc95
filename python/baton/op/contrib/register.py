"""Each vendor's patterns for `MergeComposite`, by the name of its compiler."""

from collections.abc import Callable, Sequence
from typing import Any

_tables: dict[str, Sequence[Any]] = {}


def register_pattern_table(compiler: str, table: Callable[[], Sequence[Any]] | None = None) -> Any:
    """Calls `table` and keeps what it gives. Without `table`, it is a decorator."""

    def register(make: Callable[[], Sequence[Any]]) -> Callable[[], Sequence[Any]]:
        _tables[compiler] = make()
        return make

    return register if table is None else register(table)


def get_pattern_table(compiler: str) -> Sequence[Any] | None:
    return _tables.get(compiler)
