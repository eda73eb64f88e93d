"""Rows on their way into the store.

Everything is written here first, so that nothing is lost while a reader holds the DuckDB file or if the process dies.
"""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from synctune.records import new_id

Rows = list[dict[str, Any]]


class Spool:
    def __init__(self, store: Path) -> None:
        self._folder = store.with_name(store.name + ".spool")
        self._last_time = 0

    def add(self, runs: Rows, trials: Rows) -> None:
        self._last_time = max(time.time_ns(), self._last_time + 1)
        name = f"{self._last_time:020}-{new_id()}.json"
        draft = self._folder.with_name(f"{self._folder.name}-{name}")
        draft.write_text(json.dumps({"runs": runs, "trials": trials}), encoding="utf-8")
        while True:
            self._folder.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):  # another process has just emptied and removed the folder
                draft.rename(self._folder / name)
                return

    def files(self) -> list[Path]:
        return sorted(self._folder.glob("*.json"))

    def read(self, files: list[Path]) -> tuple[Rows, Rows]:
        """The latest row of each run, and every trial."""
        runs: dict[str, Any] = {}
        trials: dict[str, Any] = {}
        for file in files:
            # Another process may have stored and removed it; a power cut may have left it empty.
            with suppress(FileNotFoundError, ValueError):
                content = json.loads(file.read_bytes())
                runs |= {row["run_id"]: row for row in content["runs"]}
                trials |= {row["trial_id"]: row for row in content["trials"]}
        return list(runs.values()), list(trials.values())

    def remove(self, files: list[Path]) -> None:
        for file in files:
            file.unlink(missing_ok=True)
        with suppress(OSError):
            self._folder.rmdir()
