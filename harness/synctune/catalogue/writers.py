"""Writing a catalogue as a Parquet folder, or as one CSV or JSON Lines file for another program to read."""

import tempfile
from pathlib import Path
from typing import BinaryIO

import polars as pl

from synctune.catalogue.folder import save_folder
from synctune.catalogue.model import Catalogue
from synctune.catalogue.readers import native
from synctune.catalogue.schema import PRODUCTS
from synctune.errors import InputError, suggest
from synctune.tabular.typed import json_text

FORMATS = ("parquet", "csv", "jsonl")
_SUFFIXES = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_MODIFIED = pl.col("modified").dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ")


def format_for(out: str | Path, format: str | None) -> str:
    if format is None:
        return _SUFFIXES.get(Path(out).suffix.lower(), "parquet")
    if format.lower() not in FORMATS:
        raise InputError(f"--format {format}: not a catalogue format; {suggest(format, FORMATS)}")
    return format.lower()


def write_catalogue(catalogue: Catalogue, out: Path, format: str) -> None:
    """Nothing appears at `out` until all of it is written, and nothing there is replaced."""
    format = format_for(out, format)
    try:
        if format == "parquet":
            save_folder(catalogue, out)
        else:
            _write_file(catalogue, out, format)
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror or error}); name another place") from error


def _write_file(catalogue: Catalogue, out: Path, format: str) -> None:
    _require_free(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".synctune-", dir=out.parent) as scratch:
        draft = Path(scratch) / "draft"
        with draft.open("wb") as file:
            if format == "csv":
                PRODUCTS.to_frame().select(pl.all().is_null()).write_csv(file)
            for products in catalogue.frames():
                (_write_csv if format == "csv" else _write_json_lines)(products.with_columns(_MODIFIED), file)
        native.sidecar_of(draft).write_bytes(native.sidecar_text(catalogue, draft).encode())
        _require_free(out)
        native.sidecar_of(draft).replace(native.sidecar_of(out))
        draft.rename(out)


def _require_free(out: Path) -> None:
    if out.exists() or out.is_symlink():
        raise InputError(f"{out} already exists; remove it or name another")
    # One that synctune wrote is of no use without its file, and may be replaced.
    sidecar = native.sidecar_of(out)
    if sidecar.exists() and not sidecar.read_bytes().startswith(b'{"sha256": '):
        raise InputError(f"{sidecar} already exists; remove it or name another file than {out.name}")


def _write_csv(products: pl.DataFrame, file: BinaryIO) -> None:
    products.with_columns(
        pl.col(native.TEXTS).str.replace(f"^({native.FORMULA})", "'${1}").replace("", None),
        *(json_text(pl.col(name)).alias(name) for name in native.LISTS),
    ).write_csv(file, include_header=False)


def _write_json_lines(products: pl.DataFrame, file: BinaryIO) -> None:
    products.write_ndjson(file)
