"""What every kind of table file offers once it is open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class RawRows:
    cells: pl.DataFrame
    """The columns asked for, as text, in that order and under any names."""
    lines: pl.Series
    blank: pl.Series
    """True where every cell is empty, including those not asked for."""
    overfull: Sequence[int] = ()
    """The lines of rows that have more cells than the header."""


@dataclass(frozen=True)
class Source:
    headers: list[str]
    read: Callable[[Sequence[int]], RawRows]
    """Takes column positions. It may be called once, so that the file's bytes can be let go."""
    separator: str | None = None
