"""synctune's own CSV and JSON Lines: one product a row, with a sidecar for what is not a product."""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from synctune.catalogue.model import Catalogue, catalogue_of
from synctune.catalogue.readers.artifacts import artifacts_named_by, merge_artifacts
from synctune.catalogue.readers.assemble import in_schema, last_of_each_id
from synctune.catalogue.readers.export import Export
from synctune.catalogue.schema import ARTIFACTS, PRODUCTS
from synctune.errors import InputError
from synctune.tabular.headers import header_key

NAMES = {name: name for name in PRODUCTS}
TEXTS = [name for name, dtype in PRODUCTS.items() if dtype == pl.String]
LISTS = {name: dtype for name, dtype in PRODUCTS.items() if isinstance(dtype, pl.List)}
FORMULA = r"'*[-+=@\t]"
"""In a CSV, text that starts like this has one more apostrophe put before it, so that spreadsheets keep it as text."""


def recognises(headers: Sequence[str]) -> bool:
    return {"id", "classifications", "variants", "prices", "specifications"} <= set(map(header_key, headers))


def sidecar_of(file: Path) -> Path:
    return file.with_name(file.name + ".meta.json")


def digest_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def is_empty_catalogue(file: Path) -> bool:
    """JSON Lines of no products is an empty file. Only its sidecar tells it from an export that failed."""
    sidecar = sidecar_of(file)
    return file.stat().st_size == 0 and sidecar.is_file() and digest_of(file).encode() in sidecar.read_bytes()


def sidecar_text(catalogue: Catalogue, file: Path) -> str:
    details = {
        "sha256": digest_of(file),
        "as_of": catalogue.as_of.isoformat(),
        "media_bytes": catalogue.media_bytes,
        "origin": catalogue.origin,
        "artifacts": catalogue.artifacts.to_dicts(),
    }
    return json.dumps(details, ensure_ascii=False) + "\n"


def read(export: Export) -> Catalogue:
    texts = pl.DataFrame({name: export[name] for name in TEXTS})
    if export.table.separator:
        texts = texts.with_columns(pl.all().str.replace(f"^'({FORMULA})", "${1}"))
    lists = (_decoded(export, name, dtype) for name, dtype in LISTS.items())
    rows = last_of_each_id(
        texts.with_columns(*lists, modified=export.modified(), line=export.table.lines), export.notes
    )
    amount = pl.element().struct.field("amount")
    unsellable = pl.col("prices").list.eval(amount.is_nan() | (amount < 0)).list.any()
    export.notes.add(rows.filter(unsellable), "a price is negative or not a number")
    export.notes.add(rows.drop_nulls("parent_id"), "the parent '{}' is not a product in the file", "parent_id")
    return with_sidecar(export.table.path, in_schema(rows), notes=export.notes)


def with_sidecar(file: Path, products: pl.DataFrame, **details: Any) -> Catalogue:
    """The products are always the file's. Once it has been edited, its own times are its clock."""
    sidecar = sidecar_of(file)
    if not sidecar.is_file():
        return catalogue_of(products, merge_artifacts(artifacts_named_by(products)), **details)
    try:
        saved = json.loads(sidecar.read_bytes())
        artifacts = pl.DataFrame(saved["artifacts"], schema=ARTIFACTS).fill_null("")
        details |= {"media_bytes": int(saved["media_bytes"]), "origin": dict(saved["origin"])}
        if saved["sha256"] == digest_of(file):
            details["as_of"] = datetime.fromisoformat(saved["as_of"])
        else:
            added = artifacts_named_by(products).join(artifacts, on=["kind", "id"], how="anti")
            artifacts = pl.concat([artifacts, merge_artifacts(added)])
    except (ValueError, KeyError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{sidecar} is damaged; remove it, or generate the catalogue again") from error
    return catalogue_of(products, artifacts, **details)


def _decoded(export: Export, name: str, dtype: pl.List) -> pl.Series:
    cells = export[name]
    lists = _parsed(cells, dtype)
    if lists is None:
        good, bad = 0, len(cells)
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if _parsed(cells[good:middle], dtype) is None else (middle, bad)
        place = f"{export.table.path}, line {export.table.lines[good]}"
        raise InputError(f"{place}: {name} = {cells[good][:60]!r} is not a JSON list of {name}; correct it")
    if not isinstance(dtype.inner, pl.Struct):
        return lists.list.drop_nulls().alias(name)
    # JSON has no NaN, so a price that is not a number travels as null.
    blanks = {"amount": float("nan"), "quantity": 0, "options": "{}"}
    filled = (pl.element().struct.field(f.name).fill_null(blanks.get(f.name, "")) for f in dtype.inner.fields)
    return lists.list.eval(pl.struct(filled)).alias(name)


def _parsed(cells: pl.Series, dtype: pl.List) -> pl.Series | None:
    try:
        return cells.str.json_decode(dtype) if cells.str.starts_with("[").all() else None
    except pl.exceptions.PolarsError:
        return None
