"""Comparing two stored runs."""

from dataclasses import dataclass

from synctune.analysis.gate import Verdict, gravity
from synctune.analysis.ratios import Comparison, Ratio
from synctune.errors import InputError
from synctune.records import Config, Run, Trial, config_key, describe


@dataclass(frozen=True)
class Compared:
    config: Config
    name: str
    verdict: Verdict
    ratio: Ratio | None
    """The second run over the first."""


@dataclass(frozen=True)
class RunComparison:
    verdict: Verdict
    ratio: Ratio | None
    """The worst configuration's."""
    message: str
    configurations: list[Compared]
    verified: bool


def compare_runs(first: Run, second: Run, max_slowdown: float) -> RunComparison:
    objective = second.info.objective
    before, after = _by_config(first), _by_config(second)
    shared = [(before[key], after[key]) for key in after if key in before]
    if not shared and len(before) == len(after) == 1:
        shared = [(*before.values(), *after.values())]  # type: ignore[list-item]
    if not shared:
        raise InputError(f"runs {first.info.run_id} and {second.info.run_id} have no configuration in common")
    obstacle = _obstacle(first, second, shared)
    entries = []
    for old, new in shared:
        name, ratio = describe(second.info.baseline, new[0].config), _ratio(old, new, objective, len(shared))
        verdict: Verdict = "inconclusive"
        if ratio is None or any(trial.status == "wrong" for trial in old + new):
            verdict, ratio = "broken", None
        elif obstacle or ratio.low is None or ratio.high is None:
            pass
        elif ratio.low > 1 and ratio.estimate > 1 + max_slowdown:
            verdict = "slower"
        elif ratio.high <= 1 + max_slowdown and all(trial.status == "ok" for trial in new):
            verdict = "pass"
        entries.append(Compared(new[0].config, name, verdict, ratio))
    worst = min(entries, key=lambda e: gravity(e.verdict, e.ratio))
    if worst.ratio is None:
        message = f"{worst.name} has wrong trials, or no ok trial with {objective}, in one of the runs"
    elif obstacle:
        message = f"no verdict, since {obstacle}"
    else:
        message = f"{worst.name}: the second run's {objective} is {worst.ratio} the first's"
        message += "; single trials cannot tell a change from noise" * (worst.ratio.low is None)
    return RunComparison(worst.verdict, worst.ratio, message, entries, first.info.verified and second.info.verified)


def _by_config(run: Run) -> dict[str, list[Trial]]:
    groups: dict[str, list[Trial]] = {}
    for trial in run.trials:
        if trial.phase != "base":
            groups.setdefault(config_key(trial.config), []).append(trial)
    return groups


def _ratio(old: list[Trial], new: list[Trial], objective: str, comparisons: int) -> Ratio | None:
    sides = [
        [v for t in trials if t.status == "ok" and (v := t.metric(objective)) is not None] for trials in (old, new)
    ]
    if not all(sides):
        return None
    shift = int(min(sides[0] + sides[1]) <= 0)
    samples = {str(side): [(None, max(value, 0) + shift) for value in values] for side, values in enumerate(sides)}
    return Comparison(samples).ratio("1", "0", comparisons)


def _obstacle(first: Run, second: Run, shared: list[tuple[list[Trial], list[Trial]]]) -> str | None:
    """Why a difference between the runs would say nothing about the code."""
    one, other = first.info, second.info
    if other.objective in ("wall_s", "cpu_s", "peak_rss_mb"):
        if differing := sorted(k for k in one.machine | other.machine if one.machine.get(k) != other.machine.get(k)):
            what = ", ".join(
                f"{k} {one.machine.get(k, 'unknown')} and {other.machine.get(k, 'unknown')}" for k in differing
            )
            return f"the runs were timed on different machines ({what}); `synctune check` times both sides in one job"
        if (one.latency_s, one.target) != (other.latency_s, other.target):
            return "the runs had different targets or simulated latencies"
    sizes = [(old[0].products, new[0].products) for old, new in shared]
    if mismatch := next(((a, b) for a, b in sizes if a and b and a != b), None):
        return f"the runs synced different catalogues, of {mismatch[0]:,} and {mismatch[1]:,} products"
    return None
