"""Text files as editors and shells save them."""

from pathlib import Path


def read_text(path: Path) -> str:
    """UTF-8 or Windows-1252, or whatever a byte order mark announces."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
