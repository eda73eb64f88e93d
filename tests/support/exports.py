"""Reading product files in tests."""

import csv
from pathlib import Path

import polars as pl

from synctune.catalogue.schema import PRODUCTS

SAMPLES = Path(__file__).parents[2] / "fixtures" / "samples"


def products_of(catalogue):
    return pl.concat([PRODUCTS.to_frame(), *catalogue.frames()])


def by_id(catalogue):
    """Each product as a dict, with the entries of its lists as tuples."""
    return {
        product["id"]: {
            name: [tuple(entry.values()) if isinstance(entry, dict) else entry for entry in value]
            if isinstance(value, list)
            else value
            for name, value in product.items()
        }
        for product in products_of(catalogue).to_dicts()
    }


def sample_rows(path):
    separator = {"shopware6": ";", "akeneo": ";", "google": "\t"}.get(path.stem, ",")
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


def save_rows(path, rows, separator=",", encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path
