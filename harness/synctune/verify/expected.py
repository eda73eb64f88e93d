"""What a catalogue implies that a target holds.

This is written apart from the sync on purpose, and by other means, so that a fault is not made twice.
"""

import hashlib
from collections.abc import Collection, Iterable

import polars as pl

from synctune.catalogue.model import Catalogue

_ITEM_PREFIXES = {
    "product": "Product_",
    "folders": "Folder_",
    "manufacturers": "Manufacturer_",
    "classifications": "ProductClassification_",
    "divisions": "Division_",
    "types": "ProductType_",
    "resources": "Resource_",
    "specifications": "Specification_",
}
_SINGLE_LINKS = {"manufacturers": "manufacturer", "types": "type"}
_ALWAYS = ("products", "variants", "prices", "stock")
_REMOVABLE = ("manufacturers", "classifications", "divisions", "types", "resources", "relations", "specifications")


def parts_kept(without: Collection[str]) -> list[str]:
    media = [] if "resources" in without or "media_download" in without else ["media"]
    return [*_ALWAYS, *(part for part in _REMOVABLE if part not in without), *media]


def md5_ids(kind: str, ids: Iterable[str]) -> pl.Series:
    prefix = _ITEM_PREFIXES[kind]
    digests = [hashlib.md5(f"{prefix}{id_}".encode(), usedforsecurity=False).hexdigest() for id_ in ids]
    return pl.Series(digests, dtype=pl.String)


def is_invalid() -> pl.Expr:
    amount = pl.element().struct.field("amount")
    bad_price = pl.col("prices").list.eval((amount < 0) | ~amount.is_finite()).list.any()
    return (pl.col("id") == "") | (pl.col("parent_id") != "") | bad_price


def expected_part(catalogue: Catalogue, products: pl.DataFrame, part: str) -> pl.DataFrame:
    if part == "products":
        return products.select(product_id="id", name="name", description="description")
    if part in _SINGLE_LINKS:
        links = products.select(product_id="id", position=pl.lit(0, pl.Int64), artifact_id=_SINGLE_LINKS[part])
        return links.filter(pl.col("artifact_id") != "")
    if part == "media":
        resources = expected_part(catalogue, products, "resources").select("product_id", "position", "uri")
        return resources.with_columns(
            content=pl.Series(map(catalogue.media, resources["uri"].to_list()), dtype=pl.Binary)
        )
    rows = (
        products.select(product_id="id", position=pl.int_ranges(pl.col(part).list.len()), artifact_id=part)
        .filter(pl.col("position").list.len() > 0)
        .explode("position", "artifact_id")
    )
    return rows.unnest("artifact_id") if rows["artifact_id"].dtype == pl.Struct else rows


def expected_tree(product_ids: pl.Series) -> pl.DataFrame:
    """Each product stands two folders deep, under the first two digits of its item id."""
    items = md5_ids("product", product_ids.to_list())
    paths = items.str.slice(0, 1) + "/" + items.str.slice(1, 1)
    distinct = paths.unique()
    parents = paths.replace_strict(distinct, md5_ids("folders", distinct), return_dtype=pl.String)
    return pl.DataFrame({"product_id": product_ids, "item_id": items, "parent_item_id": parents, "folder": paths})


def expected_items(kind: str, ids: list[str], parent_ids: list[str]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "id": pl.Series(ids, dtype=pl.String),
            "item_id": md5_ids(kind, ids),
            "parent_item_id": md5_ids(kind, parent_ids),
        }
    )


def expected_documents(products: pl.DataFrame) -> pl.DataFrame:
    line = pl.element().struct
    everywhere = pl.col("stock").list.eval(line.field("location"))
    stocked = pl.col("stock").list.filter(line.field("quantity") > 0).list.eval(line.field("location"))
    return products.select(
        "id",
        "name",
        text="description",
        skus=pl.concat_list("id", pl.col("variants").list.eval(line.field("variant_id"))),
        in_stock=stocked.list.unique(),
        out_of_stock=everywhere.list.set_difference(stocked),
    ).with_columns(pl.col("skus", "in_stock", "out_of_stock").list.sort().list.join("\n"))
