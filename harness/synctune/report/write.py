"""Writes a run's report into a folder."""

from collections.abc import Sequence
from pathlib import Path

from synctune.errors import InputError
from synctune.records import Run
from synctune.report.drawing import SIGNATURE
from synctune.report.evidence import Evidence
from synctune.report.gallery import CHART_NAMES, pictures
from synctune.report.markdown import summarise
from synctune.report.page import page_html

_METADATA_BYTES = 2048
"""Both formats have their metadata at the start."""


def write_report(
    run: Run,
    folder: Path,
    *,
    history: Sequence[Run] = (),
    products: int | None = None,
    window_s: float | None = None,
) -> Path:
    """Write report.html, summary.md and each chart as PNG and SVG, and return the path of the first.

    `history` is the scenario's finished runs, oldest first, each with its baseline's trials alone.
    `products` and `window_s` add a projection.
    """
    evidence = Evidence(run, history, products, window_s)
    drawn = pictures(evidence)
    contents = {
        **{f"{picture.name}.png": picture.png for picture in drawn},
        **{f"{picture.name}.svg": picture.svg for picture in drawn},
        "summary.md": summarise(evidence).encode(errors="replace"),
        "report.html": page_html(evidence, drawn).encode(errors="replace"),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            (folder / name).write_bytes(content)
        for name in {f"{chart}.{suffix}" for chart in CHART_NAMES for suffix in ("png", "svg")} - contents.keys():
            if _is_our_chart(folder / name):
                (folder / name).unlink()
    except OSError as error:
        raise InputError(
            f"cannot write the report to {error.filename or folder}: {error.strerror}; choose another folder"
        ) from None
    return folder / "report.html"


def _is_our_chart(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(_METADATA_BYTES)
