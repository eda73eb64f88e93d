"""CSV and its relatives. Irregular quoting is put right first, since polars misreads it without a word."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from synctune.errors import InputError
from synctune.limits import MAX_ROW_BYTES
from synctune.tabular.headers import HEADER_WITHIN_ROWS, find_header, name_columns
from synctune.tabular.source import RawRows, Source

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"
SAMPLE_BYTES = 2**17 - 1  # the csv module refuses a longer cell
SPARE_COLUMNS = 3


def open_delimited(path: Path, text: bytes, known: Collection[str]) -> Source:
    """`text` is UTF-8 with LF line ends."""
    separator, header, header_line, following = _sniff(text, known)
    start = 0
    for _ in range(header_line):
        start = text.find(b"\n", start) + 1 or len(text)
    width = len(header)
    if header and "\n" in header[-1].strip() and not following:
        raise _open_quote(path, text, text.rfind(b'"'))
    numbering = separator.join(map(str, range(width + SPARE_COLUMNS))).encode() + b"\n"
    regular = io.BytesIO()
    regular.write(numbering)
    regular.writelines(_regular_pieces(path, text, start, separator))
    held = [regular.getvalue()]
    # Where rows leave out their empty cells as a habit, a short last row proves nothing.
    may_be_cut = not text.endswith(b"\n") and all(len(row) >= width for row in following[:-1] if len(row) > 1)

    def read(positions: Sequence[int]) -> RawRows:
        body = held.pop()
        records = _records(path, body, separator, header_line)
        spare = pl.nth(range(width, width + SPARE_COLUMNS)).str.strip_chars().fill_null("") != ""
        cells = (
            pl.scan_csv(body, separator=separator, infer_schema=False, truncate_ragged_lines=True)
            .select(*map(str, positions), overfull=pl.any_horizontal(spare))
            .collect()
        )
        if may_be_cut and records.height > 1 and not records["blank"][-1]:
            _require_whole_row(path, body, separator, width, records["line"][-1])
        overfull = records["line"].filter(cells["overfull"]).to_list()
        return RawRows(cells.drop("overfull"), records["line"], records["blank"], overfull)

    return Source(name_columns(header), read, separator)


def _sniff(text: bytes, known: Collection[str]) -> tuple[str, list[str], int, list[list[str]]]:
    """The separator, the header, the line that it ends on, and the first rows below it."""
    sample = text[:SAMPLE_BYTES].decode(errors="ignore")
    declared = re.match(r'"?sep=(.)"?[,;\t]*\n', sample, re.IGNORECASE)
    if declared:
        sample = sample[declared.end() - 1 :]
    readings = []
    # A header of one cell suits every separator. Taking none keeps the decimal commas below it whole.
    for separator in declared[1] if declared and declared[1].isascii() else NO_SEPARATOR + SEPARATORS:
        reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        numbered = [(row, reader.line_num) for row in islice(reader, HEADER_WITHIN_ROWS)] or [([], 1)]
        rows = [row for row, _ in numbered]
        merit, index = find_header(rows, known)
        readings.append((merit, (separator, *numbered[index], rows[index + 1 :])))
    return max(readings, key=lambda reading: reading[0])[1]


def _regular_pieces(path: Path, text: bytes, position: int, separator: str) -> Iterator[bytes | memoryview]:
    """The text from `position` on, with every quote where RFC 4180 wants it."""

    def pattern(source: str) -> re.Pattern[bytes]:
        return re.compile(source.replace("EDGE", re.escape(separator) + r"\n").encode())

    regular = pattern(r'[^"]*+(?:(?<![^EDGE])"[^"]*+(?:""[^"]*+)*"(?![^EDGE])[^"]*+){0,500}')
    bare = pattern(r"[^EDGE]*")
    quoted_forms = [
        pattern(r'"([^"]*+(?:""[^"]*+)*)" *(?![^EDGE])'),  # padded with spaces
        pattern(r'"([^"]*+(?:(?:(?<=\\)"|(?<!\\)"")[^"]*+)*)(?<!\\)" *(?![^EDGE])'),  # PHP leaves \" single
        pattern(r'"([^"\n]*+(?:(?<![EDGE])"(?! *[EDGE])[^"\n]*+)*)" *(?![^EDGE])'),  # "a 24" screen"
    ]
    opens_with_quotation = pattern(r'"[^"EDGE]*"')  # "Big" chair
    view, written = memoryview(text), position
    while position < len(text):
        end = _end(regular, text, position)
        if end > position:
            position = end
            continue
        start = max(written, *(text.rfind(edge, written, position) + 1 for edge in (b"\n", separator.encode())))
        opens_cell = not text[start:position].strip()
        quoted = next(filter(None, (form.match(text, position) for form in quoted_forms)), None) if opens_cell else None
        if quoted:
            content, position = quoted[1].replace(b'""', b'"'), quoted.end()
        elif opens_cell and not opens_with_quotation.match(text, position):
            raise _open_quote(path, text, position)
        else:
            position = _end(bare, text, position)
            content = text[start:position]
        yield view[written:start]
        yield b'"' + content.replace(b'"', b'""') + b'"'
        written = position
    yield view[written:]


def _end(pattern: re.Pattern[bytes], text: bytes, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _open_quote(path: Path, text: bytes, position: int) -> InputError:
    line = text.count(b"\n", 0, position) + 1
    cell = text[position : position + 30].decode(errors="ignore").partition("\n")[0]
    return InputError(
        f"{path}, line {line}: the quote that opens {cell!r} is never closed; "
        "close it, or export the file again if it was cut off"
    )


def _records(path: Path, body: bytes, separator: str, header_line: int) -> pl.DataFrame:
    """Each row's first line, and whether the row is blank. A line starts a row when the quotes above it are even."""
    quotes = pl.col("quotes")
    lines = (
        pl.scan_lines(body, name="text", row_index_name="line", row_index_offset=header_line)
        .select(
            "line",
            quotes=pl.col("text").str.count_matches('"', literal=True) % 2,
            size=pl.col("text").str.len_bytes(),
            blank=pl.col("text").str.contains(rf'^(?:[\s\x00\x1a\x{ord(separator):02x}]|"\s*")*$'),
        )
        .collect()
    )
    for line in lines.filter(pl.col("size") > MAX_ROW_BYTES)["line"].head(1):
        raise InputError(f"{path}, line {line}: longer than {MAX_ROW_BYTES >> 20} MB; is this a table?")
    return lines.filter((quotes.cum_sum() - quotes) % 2 == 0).select("line", "blank").slice(1)


def _require_whole_row(path: Path, body: bytes, separator: str, width: int, line: int) -> None:
    start = body.rfind(b"\n")
    while body.count(b'"', start) % 2:
        start = body.rfind(b"\n", 0, start)
    last = body[start + 1 :]
    cells = re.sub(rb'"[^"]*"', b"", last).count(separator.encode()) + 1
    if cells < width and not last.startswith(b"```"):
        raise InputError(
            f"{path}, line {line}: the file stops after {cells} of {width} cells, as if cut off; "
            "export it again, or end the line if it is whole"
        )
