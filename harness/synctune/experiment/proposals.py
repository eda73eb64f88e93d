"""Asking Optuna for a configuration that has not been tried."""

import random
from collections.abc import Sequence

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from synctune.experiment.lattice import Axis, Lattice
from synctune.experiment.standings import Standing
from synctune.records import Config

_ATTEMPTS = 3


def propose(lattice: Lattice, standings: Sequence[Standing], rng: random.Random) -> Config | None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    tried = {point: s for s in standings if (point := lattice.locate(s.config)) is not None}
    if len(tried) >= lattice.size:
        return None
    space = {axis.setting: _distribution(axis) for axis in lattice.axes}
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=rng.getrandbits(32), n_startup_trials=6))
    study.add_trials(
        optuna.trial.create_trial(
            params=dict(zip(space, point, strict=True)), distributions=space, value=s.score if s.sound else 1e9
        )
        for point, s in tried.items()
    )
    for _ in range(_ATTEMPTS):
        config = lattice.config(tuple(study.ask(space).params.values()))
        if lattice.locate(config) not in tried:
            return config
    return next(lattice.config(point) for point in lattice.points() if point not in tried)


def _distribution(axis: Axis) -> BaseDistribution:
    if axis.ordered:
        return IntDistribution(0, len(axis.values) - 1)
    return CategoricalDistribution(range(len(axis.values)))
