"""A scenario's runs over time, and the lasting steps among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from synctune.analysis.history import ChangePoint, change_points
from synctune.records import Run


@dataclass(frozen=True)
class Point:
    run_id: str
    label: str | None
    started_at: str
    git_commit: str | None
    value: float
    """The median of the objective over the run's ok trials."""


@dataclass(frozen=True)
class Timeline:
    points: list[Point]
    change_points: list[ChangePoint]
    note: str
    """Which runs were left out, if any."""


def timeline(runs: Sequence[Run], min_change: float = 0.05) -> Timeline:
    """`runs` are oldest first, and hold the trials of their baselines."""

    def conditions(run: Run) -> tuple[object, ...]:
        info = run.info
        timed = info.objective in ("wall_s", "cpu_s", "peak_rss_mb")
        size = info.baseline.get("products") or info.definition.get("catalogue", {}).get("products")
        return info.objective, timed and info.machine, size, info.latency_s, info.target

    points = []
    for run in runs:
        values = [value for t in run.trials if t.status == "ok" and (value := t.metric(run.info.objective))]
        if values and conditions(run) == conditions(runs[-1]):
            info = run.info
            points.append(Point(info.run_id, info.label, info.started_at, info.git_commit, median(values)))
    note = ""
    if left_out := len(runs) - len(points):
        note = (
            f"{left_out} of {len(runs)} runs are left out: they have no ok baseline trial, or differ from the latest "
            "in machine, size, environment or objective."
        )
    return Timeline(points, change_points([point.value for point in points], min_change), note)
