"""What a search has learnt so far: its trials, pooled by configuration."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from synctune.records import Config, Trial, config_key

_ASSUMED_NOISE = 0.05
"""The standard deviation of a logarithm, which counts as one repeat until there are real ones."""


@dataclass
class Standing:
    config: Config
    key: str
    logs: list[float] = field(default_factory=list)
    """Of the objective. A trial that was stopped counts at the time it was stopped."""
    seconds: list[float] = field(default_factory=list)
    sound: bool = True
    """Every trial was ok, so it may win."""

    @property
    def score(self) -> float:
        return fmean(self.logs) if self.logs else math.inf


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
        standing.seconds.append(trial.wall_s or 0.0)
        if value is not None and (trial.status == "ok" or (trial.status == "timeout" and objective == "wall_s")):
            standing.logs.append(math.log(max(value, 0) + shift))
    return list(standings.values())


def noise(standings: Sequence[Standing]) -> float:
    """The standard deviation of one trial's logarithm, from the repeats."""
    repeated = [standing for standing in standings if standing.sound and len(standing.logs) > 1]
    squares = sum((log - standing.score) ** 2 for standing in repeated for log in standing.logs)
    return math.sqrt((_ASSUMED_NOISE**2 + squares) / (1 + sum(len(standing.logs) - 1 for standing in repeated)))
