"""The gate's rule: a sequential test on the log ratios of shuffled pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from synctune.analysis.ratios import Ratio


@dataclass(frozen=True)
class Judgement:
    verdict: Literal["pass", "slower", "inconclusive"]
    ratio: Ratio
    """Candidate over base."""
    detectable: float | None
    """The smallest slowdown that these pairs could have shown, such as 0.06. None when they could show none."""
    pairs: int
    """How many the verdict rests on. Pairs after the deciding one are ignored."""


def decide(log_ratios: Sequence[float], max_slowdown: float, comparisons: int, passable: int) -> Judgement:
    limit = math.log1p(max_slowdown)
    logs = np.asarray(log_ratios, dtype=float)
    goal = math.log(100 * comparisons)
    for n in range(1, len(logs) + 1):
        x = np.sort(logs[:n])
        k = math.floor((n * math.log(1.8) - goal) / math.log(9))
        if k >= 0:
            mid = float(np.median(x))
            ratio = Ratio(math.exp(mid), math.exp(x[k]), math.exp(x[-1 - k]))
            seen = max(math.expm1(mid - x[k]), max_slowdown)
            if x[k] > 0 and mid > limit:
                return Judgement("slower", ratio, seen, n)
            if x[-1 - k] <= limit and 10 <= n <= passable:
                return Judgement("pass", ratio, seen, n)
            if n == len(logs):
                return Judgement("inconclusive", ratio, seen, n)
    return Judgement(
        "inconclusive", Ratio(math.exp(np.median(logs)) if len(logs) else 1.0, None, None), None, len(logs)
    )
