"""The DuckDB file. It is attached only for a moment at a time, since a writer and a reader lock each other out."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import duckdb

from synctune.errors import BrokenError, InputError
from synctune.store.spool import Rows

VERSION = 1
_LOCK_WORDS = ("set lock", "already open", "file handle conflict", "already attached", "being used by another process")
_RUN_SHAPE = dict.fromkeys(
    ["run_id", "label", "scenario", "kind", "state", "started_at", "verified", "git_commit", "baseline", "info"],
    "VARCHAR",
)
_TRIAL_SHAPE = {
    **dict.fromkeys(["trial_id", "run_id", "phase", "config", "status", "message"], "VARCHAR"),
    **dict.fromkeys(["round", "position", "products"], "BIGINT"),
    **dict.fromkeys(["wall_s", "cpu_s", "peak_rss_mb"], "DOUBLE"),
    "stages": [
        {"stage": "VARCHAR", "seconds": "DOUBLE", "worker_seconds": "DOUBLE", "items": "BIGINT", "requests": "BIGINT"}
    ],
    "counters": [{"counter": "VARCHAR", "value": "DOUBLE"}],
}


class StoreLockedError(InputError):
    pass


class StoreFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.connection = duckdb.connect(config={"autoinstall_known_extensions": False})

    @contextmanager
    def attached(self, *, write: bool, patience_s: float) -> Iterator[bool]:
        """Attach the file as `store`. Yields whether it has the store's tables, which a writer makes if need be."""
        deadline = time.monotonic() + patience_s
        while not self._attach(write):
            if time.monotonic() >= deadline:
                raise StoreLockedError(
                    f"{self.path} is held by another program; close it there, or open it with read_only=True"
                )
            time.sleep(0.02)
        try:
            installed = self._is_installed()
            if write and not installed:
                self.connection.execute(f"USE store; BEGIN; {_schema()}; COMMIT; USE memory")
            yield installed or write
        except duckdb.Error as error:
            raise BrokenError(f"{self.path}: {str(error).splitlines()[0]}") from error
        finally:
            self._detach()

    def _detach(self) -> None:
        try:
            self.connection.execute("USE memory; DETACH store")
        except duckdb.Error:  # a failed or interrupted transaction is still open
            self.connection.close()
            self.connection = duckdb.connect(config={"autoinstall_known_extensions": False})

    def _attach(self, write: bool) -> bool:
        literal = str(self.path.absolute()).replace("'", "''")
        try:
            self.connection.execute(f"ATTACH '{literal}' AS store (TYPE duckdb{'' if write else ', READ_ONLY'})")
        except duckdb.Error as error:
            if any(word in str(error) for word in _LOCK_WORDS):
                return False
            if self.path.exists() and "ermission denied" not in str(error):
                raise self._not_a_store() from error
            raise InputError(f"cannot open the store {self.path}: {str(error).splitlines()[0]}") from error
        return True

    def _is_installed(self) -> bool:
        try:
            [(version,)] = self.connection.execute("SELECT version FROM store.store_version").fetchall()
        except duckdb.CatalogException:
            if self.connection.execute("SHOW TABLES FROM store").fetchall():
                raise self._not_a_store() from None
            return False
        if version > VERSION:
            raise InputError(f"{self.path} was written by a newer synctune; upgrade to read it")
        return True

    def _not_a_store(self) -> InputError:
        return InputError(f"{self.path} is not a synctune store; name another file with --db")

    def insert(self, catalog: str, runs: Rows, trials: Rows) -> None:
        """Runs replace their earlier rows. Trials that are already there are passed over."""
        execute = self.connection.execute
        execute("BEGIN")
        if runs:
            execute(
                f"""MERGE INTO {catalog}.runs USING (
                    SELECT unnest(row),
                           place + (SELECT coalesce(max(stored_order), 0) FROM {catalog}.runs) AS stored_order
                    FROM unnest(from_json(?, '{json.dumps([_RUN_SHAPE])}')) WITH ORDINALITY AS given(row, place)
                ) AS new USING (run_id)
                WHEN MATCHED THEN UPDATE SET state = new.state, label = new.label, info = new.info
                WHEN NOT MATCHED THEN INSERT BY NAME""",
                [json.dumps(runs)],
            )
        for start in range(0, len(trials), 5000):
            execute(
                f"""INSERT INTO {catalog}.trials BY NAME
                FROM (SELECT unnest(row) FROM unnest(from_json(?, '{json.dumps([_TRIAL_SHAPE])}')) AS given(row))
                ANTI JOIN {catalog}.trials USING (trial_id)""",
                [json.dumps(trials[start : start + 5000])],
            )
        execute("COMMIT")

    @contextmanager
    def overlaid(self, runs: Rows, trials: Rows, installed: bool) -> Iterator[str]:
        """The name of a catalog that holds the store's rows and these, for when the file cannot be written."""
        if installed and not runs and not trials:
            yield "store"
            return
        self.connection.execute(f"ATTACH ':memory:' AS overlay; USE overlay; {_schema()}; USE memory")
        try:
            for table in ("runs", "trials") if installed else ():
                self.connection.execute(f"INSERT INTO overlay.{table} FROM store.{table}")
            self.insert("overlay", runs, trials)
            yield "overlay"
        finally:
            self.connection.execute("USE memory; DETACH overlay")


def _schema() -> str:
    return files("synctune.store").joinpath("schema.sql").read_text(encoding="utf-8")
