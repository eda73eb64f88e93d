"""The values that a scenario lets each setting take."""

from dataclasses import dataclass
from typing import TypeAlias

from synctune.records import Value


@dataclass(frozen=True)
class Range:
    """`{min, max, log}` in a sweep. It holds whole numbers when both ends are whole."""

    min: int | float
    max: int | float
    log: bool = False


Grid: TypeAlias = dict[str, list[Value] | Range]
"""One `[sweep]` table. Settings that it does not name keep the baseline's value."""
