"""Files whose cells have types: .xlsx, Parquet and JSON Lines. Nested values become JSON text."""

import io
import json
from collections.abc import Collection, Sequence
from pathlib import Path

import polars as pl

from synctune.errors import InputError
from synctune.tabular.headers import HEADER_WITHIN_ROWS, find_header, name_columns
from synctune.tabular.source import RawRows, Source


def open_workbook(path: Path, known: Collection[str]) -> Source:
    """The sheet with the most known headers, or else the first that has any cells."""
    import fastexcel

    readings = []
    try:
        workbook = fastexcel.read_excel(path.read_bytes())
        for name in workbook.sheet_names:
            sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            first_rows = [[cell or "" for cell in row] for row in sheet.head(HEADER_WITHIN_ROWS).rows()]
            (hits, _, width), index = find_header(first_rows, known)
            if width:
                readings.append((hits, first_rows[index], index + 2, sheet.slice(index + 1)))
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path} is not a workbook that can be read; unpack it, or save it again as .xlsx") from error
    if not readings:
        raise InputError(f"{path} has no sheet with a header row; export it again")
    _, header, first_line, cells = max(readings, key=lambda reading: reading[0])
    return Source(name_columns(header), lambda positions: _rows(cells, positions, first_line))


def open_parquet(path: Path) -> Source:
    frame = pl.scan_parquet(path, glob=False)
    schema = frame.collect_schema()
    cells = frame.select(_as_text(pl.nth(position), dtype) for position, dtype in enumerate(schema.dtypes()))
    return Source(name_columns(schema.names()), lambda positions: _rows(cells.collect(), positions, 1))


def open_json_lines(path: Path, text: bytes) -> Source:
    try:
        keys = pl.scan_ndjson(text, infer_schema_length=None).collect_schema().names()
        cells = pl.read_ndjson(text, schema=dict.fromkeys(keys, pl.String))
    except pl.exceptions.PolarsError:
        _require_objects(path, text)
        raise
    lines = pl.scan_lines(text, name="text", row_index_name="line", row_index_offset=1)
    numbers = lines.filter(pl.col("text").str.contains(r"\S")).select("line").collect()["line"]
    if len(numbers) != cells.height:
        _require_objects(path, text)
    return Source(name_columns(keys), lambda positions: RawRows(cells[:, list(positions)], numbers, _blank(cells)))


def _require_objects(path: Path, text: bytes) -> None:
    """polars does not say which line it could not read."""
    for number, line in enumerate(io.BytesIO(text), 1):
        try:
            whole = not line.strip() or isinstance(json.loads(line, parse_constant=int), dict)
        except (ValueError, RecursionError):
            whole = False
        if not whole:
            start = line.strip()[:30].decode(errors="ignore")
            raise InputError(f"{path}, line {number}: {start!r} is not a whole JSON object; write one object a line")


def json_text(value: pl.Expr) -> pl.Expr:
    """Any value as JSON. polars encodes only structs."""
    return pl.struct(v=value).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")


def _as_text(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_nested():
        return pl.when(column.is_not_null()).then(json_text(column)).name.keep()
    if dtype == pl.Binary:
        return column.bin.encode("hex")
    if dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True).cast(pl.String)
    text = column.cast(pl.String)
    # pandas stores whole numbers as floats when one is missing; the key 7 must not become 7.0.
    return text.str.strip_suffix(".0") if dtype.is_float() else text


def _rows(cells: pl.DataFrame, positions: Sequence[int], first_line: int) -> RawRows:
    lines = pl.int_range(first_line, first_line + cells.height, dtype=pl.UInt32, eager=True)
    return RawRows(cells[:, list(positions)], lines, _blank(cells))


def _blank(cells: pl.DataFrame) -> pl.Series:
    return cells.select(pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")).to_series()
