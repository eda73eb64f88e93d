"""Text files as editors and shells save them."""

from pathlib import Path

from synctune.errors import InputError

_ENCODINGS = ["utf-8", "windows-1252"]


def read_text(path: Path) -> str:
    """UTF-8 or Windows-1252, or whatever a byte order mark announces."""
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(path.read_bytes(), user_encodings=_ENCODINGS)
    # Where a detection library happens to be installed, it would guess at anything else.
    expected = decoded.original_encoding in (*_ENCODINGS, decoded.detector.sniffed_encoding)
    if decoded.markup and (decoded.contains_replacement_characters or not expected):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; unpack it, or save it again as UTF-8")
    return decoded.unicode_markup or ""
