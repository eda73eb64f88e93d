"""The record of each run, in the state and as a CSV file."""

import csv
from contextlib import suppress
from dataclasses import replace

from synctune.records import now
from synctune.sync.context import SyncRun
from synctune.targets.state import Outcome

HISTORY_FILE = "IncrementalProductSyncHistory.csv"
COUNTS = ("created", "updated", "deleted", "unchanged", "failed")


def record_start(run: SyncRun) -> None:
    # The lock is ours, so a run still marked as running has died.
    for place, earlier in enumerate(run.history):
        if earlier.outcome == "running":
            run.history[place] = replace(earlier, outcome="interrupted")
            run.destination.state.save_run(run.history[place])
    run.destination.state.save_run(run.record)


def record_success(run: SyncRun) -> None:
    record_end(run, "partial" if run.rejections else "ok")


def record_end(run: SyncRun, outcome: Outcome) -> None:
    run.counts["failed"] = len(run.rejections)
    run.record.outcome, run.record.ended_at = outcome, now()
    run.record.counts = {name: run.counts[name] for name in COUNTS}
    if run.record.succeeded:
        run.meter.retried(lambda: run.destination.state.save_run(run.record))
    else:
        run.destination.state.save_run(run.record)
    # The file is a copy, written whole each time. A spreadsheet that holds it open must not fail the sync.
    with suppress(PermissionError), (run.destination.folder / HISTORY_FILE).open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["start", "end", "mode", *COUNTS, "outcome"])
        for record in [*run.history, run.record]:
            counts = [record.counts.get(name, "") for name in COUNTS]
            writer.writerow([record.started_at, record.ended_at, record.mode, *counts, record.outcome])
