"""What every generated or evolved catalogue must satisfy, checked in plain Python."""

import json
import math

import polars as pl

from synctune.catalogue.schema import ARTIFACTS, PRODUCTS


def whole(catalogue):
    """All the rows, after checking each chunk against what it declares."""
    frames = list(catalogue.frames())
    for chunk, frame in zip(catalogue.chunks, frames, strict=True):
        assert frame.schema == PRODUCTS
        assert (chunk.first_id, chunk.products) == (frame["id"][0], frame.height)
    products = pl.concat([PRODUCTS.to_frame(), *frames], rechunk=True)
    assert products["id"].is_sorted()
    return products


def distinct(values):
    values = list(values)
    return len(set(values)) == len(values)


def assert_sound(products, artifacts):
    assert artifacts.schema == ARTIFACTS
    keys = artifacts.select("kind", "id").rows()
    known = set(keys)
    assert len(known) == len(keys)
    assert all((kind, parent) in known for kind, parent in artifacts.select("kind", "parent_id").rows() if parent)
    rows = products.to_dicts()
    assert distinct([*products["id"], *(variant["variant_id"] for row in rows for variant in row["variants"])])
    for row in rows:
        assert row["id"]
        assert row["name"]
        assert row["parent_id"] == ""
        named = [("manufacturers", row["manufacturer"]), ("types", row["type"])]
        named += [(kind, id) for kind in ("classifications", "divisions") for id in row[kind]]
        assert distinct(named)
        named += [("specifications", specification["key"]) for specification in row["specifications"]]
        assert {(kind, id) for kind, id in named if id} <= known
        holders = {"", *(variant["variant_id"] for variant in row["variants"])}
        for part, key in {
            "prices": "currency",
            "stock": "location",
            "specifications": "key",
            "resources": "uri",
        }.items():
            assert {entry["variant_id"] for entry in row[part]} <= holders
            assert distinct((entry["variant_id"], entry[key]) for entry in row[part])
        assert all(math.isfinite(price["amount"]) and price["amount"] >= 0 for price in row["prices"])
        assert distinct(variant["options"] for variant in row["variants"] if json.loads(variant["options"]))
        assert distinct([row["id"], *(relation["related_id"] for relation in row["relations"])])
