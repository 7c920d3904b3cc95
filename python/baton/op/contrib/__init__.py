"""What a vendor registers to have its operators offloaded, and the operators whose names start with `contrib.`."""

from typing import Any

from baton import op
from baton.op.contrib.register import get_pattern_table, register_pattern_table

__all__ = ["get_pattern_table", "register_pattern_table"]


def __getattr__(name: str) -> Any:
    return getattr(op, f"contrib.{name}")
