"""Files whose cells have types: .xlsx, Parquet and JSON Lines. Nested values become JSON text."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from synctune.errors import InputError
from synctune.tabular.headers import HEADER_WITHIN_ROWS, find_header, name_columns
from synctune.tabular.source import RawRows, Source

if TYPE_CHECKING:
    from fastexcel import ExcelSheet

JSON_BATCH_LINES = 100_000
ERROR_CELL = "#ERROR!"


def open_workbook(path: Path, known: Collection[str]) -> Source:
    """The sheet with the most known headers, or else the first that has any cells."""
    import fastexcel

    readings = []
    try:
        workbook = fastexcel.read_excel(path.read_bytes())
        for name in workbook.sheet_names:
            sheet = _with_errors_shown(workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))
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


def _with_errors_shown(sheet: "ExcelSheet") -> pl.DataFrame:
    """A formula that failed would otherwise read as an empty cell, and so remove a price without a word."""
    batch, failed = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(batch).get_columns()
    rows: defaultdict[int, list[int]] = defaultdict(list)
    for row, column in (error.offset_position for error in failed.errors) if failed else ():
        rows[column].append(row)
    for column in rows:
        columns[column].scatter(rows[column], ERROR_CELL)
    return pl.DataFrame(columns)


def open_parquet(path: Path) -> Source:
    frame = pl.scan_parquet(path, glob=False)
    schema = frame.collect_schema()
    cells = frame.select(_as_text(pl.nth(position), dtype) for position, dtype in enumerate(schema.dtypes()))
    return Source(name_columns(schema.names()), lambda positions: _rows(cells.collect(), positions, 1))


def open_json_lines(path: Path, text: bytes) -> Source:
    """Parsed by DuckDB: polars does not name a bad line, and loses the escapes in nested text."""
    import duckdb

    lines = (
        pl.scan_lines(text, name="text", row_index_name="line", row_index_offset=1)
        .filter(~pl.col("text").str.contains(r"^\s*(?:$|```|#|//)"))
        .collect()
    )

    def query(sql: str, *parameters: object) -> Iterator[pl.DataFrame]:
        with duckdb.connect() as connection:
            for batch in lines.iter_slices(JSON_BATCH_LINES):
                connection.register("batch", batch.to_arrow())
                yield pl.DataFrame(connection.sql(sql, params=parameters))

    keys: dict[str, None] = {}
    shapes = """SELECT CASE WHEN json_valid(text) AND regexp_matches(text, '^\\s*[{]') THEN json_keys(text) END AS keys,
        min(line) AS line FROM batch GROUP BY ALL ORDER BY line"""
    for found in query(shapes):
        for line in found.filter(pl.col("keys").is_null())["line"]:
            start = lines.filter(line=line)["text"][0].strip()[:30]
            raise InputError(f"{path}, line {line}: {start!r} is not a whole JSON object; write one object a line")
        keys |= dict.fromkeys(found["keys"].explode().drop_nulls().unique(maintain_order=True))
    if not keys:
        raise InputError(f"{path} has only empty objects; export it again")

    def read(positions: Sequence[int]) -> RawRows:
        pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys]
        columns = ", ".join(f"cells[{number}]" for number in range(1, len(keys) + 1))
        sql = f"SELECT {columns} FROM (SELECT json_extract_string(text, ?) AS cells FROM batch)"
        cells = pl.concat(query(sql, pointers))
        return RawRows(cells[:, list(positions)], lines["line"], _blank(cells))

    return Source(name_columns(list(keys)), read)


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
