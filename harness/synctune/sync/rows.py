"""From nested documents to the flat rows that a target takes, without copying their values."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synctune.targets.parts import PARTS

LINK_COLUMNS = {
    "manufacturers": "manufacturer",
    "classifications": "classifications",
    "divisions": "divisions",
    "types": "type",
}
"""The parts that link products to artifacts of the same name, and the document's column for each."""


def flatten(products: pa.Table, column: str) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """A column's values, with each one's row and its position there. Text counts as a list of one, or of none."""
    chunks = products[column]
    values = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    if not pa.types.is_large_list(values.type):
        rows = pc.binary_length(values).to_numpy().nonzero()[0]
        return rows, np.zeros_like(rows), values if len(rows) == len(values) else values.take(rows)
    offsets = values.offsets.to_numpy()
    rows = np.repeat(np.arange(len(values)), np.diff(offsets))
    return rows, np.arange(offsets[0], offsets[-1]) - offsets[rows], values.flatten()


def part_rows(products: pa.Table, part: str) -> pa.Table:
    if part == "products":
        return products.select(["id", "name", "description"]).rename_columns(PARTS[part].names)
    rows, positions, values = flatten(products, LINK_COLUMNS.get(part, part))
    columns = [values] if part in LINK_COLUMNS else values.flatten()
    return pa.Table.from_arrays([products["id"].take(rows), positions, *columns], schema=PARTS[part])
