"""Which trial `tune` runs next: explore, race the leaders, then confirm the winner against the baseline.

Each request is worked out from the trials so far, so a resumed run carries on where it stopped.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from synctune.errors import InputError
from synctune.experiment.lattice import Lattice
from synctune.experiment.proposals import propose
from synctune.experiment.space import Grid
from synctune.experiment.standings import Standing, pool
from synctune.records import Config, Trial, config_key

FEWEST_TRIALS = 4
"""Two rounds of the baseline and one rival: the least that gives an interval."""


@dataclass(frozen=True)
class Request:
    config: Config
    phase: Literal["search", "confirm"]
    round: int | None = None
    cutoff_s: float | None = None
    """The wall time at which to stop the trial, and store it as a timeout."""


class Search:
    def __init__(
        self,
        grids: Sequence[Grid],
        baseline: Config,
        *,
        objective: str,
        may_omit: Sequence[str],
        seed: int,
        max_trials: int | None,
        budget_s: float | None,
    ) -> None:
        if max_trials is not None and max_trials < FEWEST_TRIALS:
            raise InputError(f"--max-trials {max_trials} cannot confirm a winner; give at least {FEWEST_TRIALS}")
        self._lattices = [lattice for g in grids if (lattice := Lattice(g, baseline, may_omit)).varies(baseline)]
        if not self._lattices:
            raise InputError("[sweep] holds nothing but the baseline and removals outside may_omit; add values to try")
        self._baseline, self._objective, self._seed = baseline, objective, seed
        self._max_trials, self._budget_s = max_trials or math.inf, budget_s or math.inf

    def next(self, trials: Sequence[Trial], elapsed_s: float) -> Request | None:
        """None ends the run."""
        rng = random.Random(f"{self._seed} {len(trials)}")
        standings = pool([trial for trial in trials if trial.phase == "search"], self._objective)
        confirming = [trial for trial in trials if trial.phase == "confirm"]
        left = min(
            self._max_trials - len(trials),
            (self._budget_s - elapsed_s) * len(trials) / (elapsed_s or 1e-9) if trials else math.inf,
        )
        if not confirming and left > 6:
            config = propose(rng.choice(self._lattices), standings, rng) if trials else self._baseline
            if config:
                return Request(config, "search")
        turn, done = divmod(len(confirming), 2)
        if turn >= 3 or len(trials) >= self._max_trials:
            return None
        rivals = [s for s in standings if s.sound and s.key != config_key(self._baseline)]
        rival = (
            min(rivals, key=lambda s: s.score).config
            if rivals
            else self._lattices[0].config(next(self._lattices[0].points()))
        )
        order = random.Random(f"{self._seed} round {turn}").sample([self._baseline, rival], 2)
        return Request(order[done], "confirm", turn)
