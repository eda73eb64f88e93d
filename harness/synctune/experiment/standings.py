"""What a search has learnt so far: its trials, pooled by configuration and among neighbours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from synctune.experiment.lattice import Lattice, Point
from synctune.records import Config, Trial, config_key

_MEASURED = ("wall_s", "cpu_s", "peak_rss_mb")
_ASSUMED_NOISE = 0.06
"""The standard deviation of a measured logarithm. It counts as one repeat among the real ones."""
_HOPELESS = math.log(3)
"""How much slower than this a configuration is says nothing about where the best one lies."""
_REMEMBERED = 48
"""So many of the best and so many of the latest configurations are pooled, which bounds the cost of a step."""
_REACH = 0.5
"""The share of an ordered axis over which configurations resemble each other."""
_QUIRK = 0.03
"""How far a configuration's true logarithm strays from what its neighbours predict."""


@dataclass
class Standing:
    """One configuration's trials."""

    config: Config
    key: str
    logs: list[float] = field(default_factory=list)
    """Of the objective. A trial that was cut off counts at the time it was stopped."""
    sound: bool = True
    """Every trial was ok, so it may win."""

    @property
    def score(self) -> float:
        return fmean(self.logs) if self.logs else math.inf


@dataclass(frozen=True)
class Estimate:
    """A configuration's true logarithm, as far as it is known."""

    standing: Standing
    mean: float
    error: float


def pool(trials: Sequence[Trial], objective: str) -> list[Standing]:
    """In the order of their first trials."""
    standings: dict[str, Standing] = {}
    # A counter can be zero, which has no logarithm: compare such counters plus one.
    shift = any((value := trial.metric(objective)) is not None and value <= 0 for trial in trials)
    for trial in trials:
        key = config_key(trial.config)
        standing = standings.setdefault(key, Standing(trial.config, key))
        value = trial.metric(objective)
        standing.sound &= trial.status == "ok" and value is not None
        if value is not None and (trial.status == "ok" or (trial.status == "timeout" and objective == "wall_s")):
            standing.logs.append(math.log(max(value, 0) + shift))
    return list(standings.values())


def noise_of(standings: Sequence[Standing], objective: str) -> float:
    """The standard deviation of one trial's logarithm. A counter is exact until its repeats differ."""
    repeated = [standing.logs for standing in standings if standing.sound and len(standing.logs) > 1]
    squares = sum(float(np.var(logs)) * len(logs) for logs in repeated) + _ASSUMED_NOISE**2 * (objective in _MEASURED)
    return math.sqrt(squares / (1 + sum(len(logs) - 1 for logs in repeated)))


class Terrain:
    """One lattice's results, smoothed by kriging: a lucky trial among slow neighbours is believed less."""

    def __init__(self, lattice: Lattice, standings: Sequence[Standing], noise: float) -> None:
        self.lattice = lattice
        self.tried = {point: s for s in standings if (point := lattice.locate(s.config, s.key)) is not None}
        by_score = sorted(self.tried, key=lambda point: (not self.tried[point].sound, self.tried[point].score))
        kept = {*by_score[:_REMEMBERED], *list(self.tried)[-_REMEMBERED:]}
        self._points = [point for point in self.tried if point in kept]
        self.estimates: dict[Point, Estimate] = {}
        """Empty until some configuration is sound."""
        if not any(standing.sound for standing in self.tried.values()):
            return
        known = [self.tried[point] for point in self._points]
        best = self.tried[by_score[0]].score
        behind = np.array([min(s.score - best, _HOPELESS) if s.sound else _HOPELESS for s in known])
        spread = 1.5 * max(behind.var(), 0.01)
        # Slow configurations get room for larger quirks, so that a cliff does not drag down the good ones at its edge.
        quirks = _QUIRK**2 + (0.25 * behind) ** 2
        unsure = noise**2 / np.array([len(standing.logs) or 1 for standing in known])
        precision = np.linalg.inv(spread * self._likeness() + np.diag(quirks + unsure))
        weights = precision @ (behind - behind.mean())
        means = best + behind - unsure * weights
        errors = np.sqrt(np.maximum(unsure - unsure**2 * precision.diagonal(), 0))
        self.estimates = {
            point: Estimate(standing, mean, error)
            for point, standing, mean, error in zip(self._points, known, means.tolist(), errors.tolist(), strict=True)
        }

    def _likeness(self) -> np.ndarray:
        """Between the pooled points: a Matern 3/2 kernel, in part over all the axes and in part over each by itself."""
        squares, alone = np.zeros((2, len(self._points), len(self._points)))
        for axis, positions in zip(self.lattice.axes, zip(*self._points, strict=True), strict=True):
            apart = np.abs(np.subtract.outer(positions, positions))
            distance = apart / (len(axis.values) - 1) / _REACH if axis.ordered else (apart > 0) / 2
            squares += distance**2
            alone += _matern(2 * distance) / len(self.lattice.axes)
        return np.asarray(0.7 * _matern(np.sqrt(squares)) + 0.3 * alone)


def _matern(distance: np.ndarray) -> np.ndarray:
    scaled = math.sqrt(3) * distance
    return np.asarray((1 + scaled) * np.exp(-scaled))
