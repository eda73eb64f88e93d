"""List columns taken apart into flat rows and put together again, without a loop over products."""

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

Integers = NDArray[np.int64]
IS_VALID = (pl.col("id") != "") & (pl.col("parent_id") == "")
"""The rows that are products: those with an id that are no orphaned variant."""


def owners(lengths: Integers) -> Integers:
    """For each flat row, the number of its list: [2, 0, 1] gives [0, 0, 2]."""
    return np.repeat(np.arange(len(lengths)), lengths)


def positions(lengths: Integers) -> Integers:
    """For each flat row, its place in its list: [2, 0, 1] gives [0, 1, 0]."""
    # A running sum that falls back to 0 at the start of each list; np.repeat is slow on short lists.
    filled = lengths[lengths > 0]
    steps = np.ones(filled.sum(), np.int64)
    steps[:1] = 0
    steps[np.cumsum(filled[:-1])] = 1 - filled[:-1]
    return np.cumsum(steps)


def nest(rows: pl.Series | pl.DataFrame, lengths: Integers) -> pl.Series:
    """Consecutive rows as lists of the given lengths. Arrow does it without a copy; polars would group."""
    flat = rows.to_struct() if isinstance(rows, pl.DataFrame) else rows
    offsets = pa.py_buffer(np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64))
    values = flat.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    return pl.Series(
        pa.Array.from_buffers(pa.large_list(values.type), len(lengths), [None, offsets], children=[values])
    )


def flatten(lists: pl.Series) -> tuple[pl.DataFrame, Integers]:
    """The rows of a column of lists of structs, and the lists' lengths."""
    return lists.explode(empty_as_null=False).struct.unnest(), lists.list.len().to_numpy().astype(np.int64)
