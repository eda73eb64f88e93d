"""The shape of a catalogue: one nested row per top-level product, and one flat row per artifact.

Only `modified` may be null. Absent text is "" and an absent list is empty. In the lists, `variant_id` is "" where the
row belongs to the product itself.
"""

import polars as pl

TIMESTAMP = pl.Datetime("us", "UTC")

VARIANT = pl.Struct({"variant_id": pl.String, "name": pl.String, "options": pl.String})
"""`options` is a JSON object of text, such as {"Size":"M"}."""
PRICE = pl.Struct({"variant_id": pl.String, "currency": pl.String, "amount": pl.Float64})
STOCK = pl.Struct({"variant_id": pl.String, "location": pl.String, "quantity": pl.Int64})
SPECIFICATION = pl.Struct({"variant_id": pl.String, "key": pl.String, "value": pl.String})
"""`key` is the id of a global specification."""
RESOURCE = pl.Struct({"variant_id": pl.String, "kind": pl.String, "uri": pl.String})
"""`kind` is "image" or "document"."""
RELATION = pl.Struct({"kind": pl.String, "related_id": pl.String})
"""The related product need not exist."""

PRODUCTS = pl.Schema(
    {  # type: ignore[arg-type]
        "id": pl.String,  # "" for a row that has none; otherwise unique
        "parent_id": pl.String,  # set only on a variant whose parent is not in the catalogue
        "modified": TIMESTAMP,  # the latest change to the product or any of its variants
        "name": pl.String,
        "description": pl.String,
        "manufacturer": pl.String,
        "type": pl.String,
        "classifications": pl.List(pl.String),
        "divisions": pl.List(pl.String),
        "variants": pl.List(VARIANT),
        "prices": pl.List(PRICE),
        "stock": pl.List(STOCK),
        "specifications": pl.List(SPECIFICATION),
        "resources": pl.List(RESOURCE),
        "relations": pl.List(RELATION),
    }
)

ARTIFACT_KINDS = ("manufacturers", "classifications", "divisions", "types", "resources", "specifications")

ARTIFACTS = pl.Schema(
    {
        "kind": pl.String,
        "id": pl.String,  # unique within its kind; products name artifacts by it
        "parent_id": pl.String,  # an artifact of the same kind, or ""
        "name": pl.String,
        "detail": pl.String,  # a manufacturer's web site, a shared resource's URI, a specification's options
    }
)
