"""The rows of a file that were not used as they stand."""

from collections.abc import Iterator, Sequence
from typing import overload

import polars as pl

from synctune.catalogue.model import Note


class Notes(Sequence[Note]):
    """In line order. They are kept as a frame, since a large export can have one for most of its rows."""

    def __init__(self) -> None:
        self._frame = pl.DataFrame(schema={"line": pl.UInt32, "reason": pl.String})

    def add(self, rows: pl.DataFrame, reason: str, *columns: str) -> None:
        """A note for each row's `line`. Each {} in the reason stands for one of `columns`, cut short."""
        if rows.height:
            shown = (pl.col(name).cast(pl.String).str.head(80).str.replace_all(r"\p{Cc}", " ") for name in columns)
            text = pl.format(reason, *shown) if columns else pl.lit(reason)
            added = rows.select(pl.col("line").cast(pl.UInt32), reason=text)
            self._frame = pl.concat([self._frame, added]).sort("line", maintain_order=True)

    def add_line(self, line: int, reason: str) -> None:
        self.add(pl.DataFrame({"line": [line]}), reason)

    def __len__(self) -> int:
        return self._frame.height

    def __iter__(self) -> Iterator[Note]:
        return (Note(*row) for row in self._frame.iter_rows())

    @overload
    def __getitem__(self, index: int) -> Note: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Note]: ...
    def __getitem__(self, index: int | slice) -> Note | Sequence[Note]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        return Note(*self._frame.row(range(len(self))[index]))
