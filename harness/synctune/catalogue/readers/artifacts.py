"""The artifacts that products name."""

import polars as pl

from synctune.catalogue.readers.entries import LEVEL
from synctune.catalogue.schema import ARTIFACTS


def artifacts_named_by(products: pl.DataFrame) -> pl.DataFrame:
    """Each is named after its id, and a category comes with its ancestors."""
    named = {
        "manufacturers": pl.col("manufacturer"),
        "classifications": pl.col("classifications").explode(),
        "divisions": pl.col("divisions").explode(),
        "types": pl.col("type"),
        "specifications": pl.col("specifications").explode().struct.field("key"),
    }
    frames = []
    for kind, expression in named.items():
        ids = products.select(id=expression.unique()).filter(pl.col("id") != "")
        frame = _tree(ids) if kind == "classifications" else ids.with_columns(parent_id=pl.lit(""), name="id")
        frames.append(frame.with_columns(kind=pl.lit(kind), detail=pl.lit("")).select(ARTIFACTS.names()))
    return pl.concat(frames)


def _tree(paths: pl.DataFrame) -> pl.DataFrame:
    levels, depth = pl.col("levels"), pl.col("depth")
    return (
        paths.select(levels=pl.col("id").str.split(LEVEL))
        .with_columns(depth=pl.int_ranges(levels.list.len()))
        .explode("depth")
        .select(
            id=levels.list.head(depth + 1).list.join(LEVEL),
            parent_id=levels.list.head(depth).list.join(LEVEL),
            name=levels.list.get(depth),
        )
        .unique("id")
    )


def merge_artifacts(*frames: pl.DataFrame) -> pl.DataFrame:
    """Sorted by kind and id, which puts a category before those below it. The first frame to hold one wins."""
    return pl.concat([ARTIFACTS.to_frame(), *frames]).unique(["kind", "id"], keep="first").sort("kind", "id")
