"""Putting a rendered config file in the place of the user's own, for the length of one command."""

import glob
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from synctune.errors import InputError

_MARK = ".before-synctune-"


def _backup_of(file: Path, rendered: bytes) -> Path:
    """The name says what was rendered, so that after a kill it is known whether the file has been edited since."""
    return file.with_name(f"{file.name}{_MARK}{hashlib.sha256(rendered).hexdigest()[:8]}")


@contextmanager
def rendered(file: Path, text: str) -> Iterator[None]:
    backup = _backup_of(file, text.encode())
    # Renamed, not copied: a link stays a link, and what it points to is never written.
    had_one = file.is_symlink() or file.exists()
    if had_one:
        file.rename(backup)
    try:
        file.write_bytes(text.encode())
        if backup.exists():
            shutil.copymode(backup, file)
        yield
    finally:
        if had_one:
            backup.replace(file)
        else:
            file.unlink(missing_ok=True)


def recover(file: Path) -> None:
    """Put back an original that a killed run left aside."""
    if file.is_dir():
        raise InputError(f"render_to names the folder {file}; name a file")
    for backup in file.parent.glob(f"{glob.escape(file.name)}{_MARK}*"):
        if file.exists() and backup != _backup_of(file, file.read_bytes()):
            raise InputError(f"a killed run left your original at {backup}, and {file} has changed since; keep one")
        backup.replace(file)
