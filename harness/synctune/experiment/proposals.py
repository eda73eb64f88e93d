"""Asking Optuna for a configuration that has not been tried."""

import random
from collections.abc import Collection, Iterator

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from synctune.experiment.lattice import Axis, Lattice, Point
from synctune.experiment.standings import Terrain
from synctune.records import Config

_SUGGESTIONS = 12
"""TPE is asked this often for each trial, and the most promising answer is run."""
_NEAR_LEADER = 0.75
"""The share of those in which it may change only a few of the leader's settings."""
_DRAWS = 4
"""TPE's own default of 24 draws for each answer gives the same answer over and over."""
_OPTIMISM = 1.2
"""Standard errors in favour of a configuration about which little is known."""


def opening(lattice: Lattice, baseline: Config, count: int, rng: random.Random) -> list[Point]:
    """The middle of every range with every switch flipped, then a Latin hypercube: each axis is covered evenly."""
    first = tuple(
        len(axis.values) // 2 if axis.ordered else int(axis.values[0] == baseline.get(axis.setting))
        for axis in lattice.axes
    )
    columns = [
        [int((stratum + rng.random()) / count * len(axis.values)) for stratum in rng.sample(range(count), count)]
        for axis in lattice.axes
    ]
    return [lattice.snap(point) for point in (first, *zip(*columns, strict=True))]


def propose(terrain: Terrain, taken: Collection[Point], rng: random.Random) -> Point:
    """A point that is not taken. The lattice must have one."""
    lattice = terrain.lattice
    suggested = _suggestions(terrain, rng) if terrain.estimates else ()
    fresh = [point for point in map(lattice.snap, suggested) if point not in taken]
    if not fresh:
        drawn = [tuple(rng.choice(axis.positions) for axis in lattice.axes) for _ in range(_SUGGESTIONS)]
        fresh = [point for point in drawn if point not in taken] or [
            next(p for p in lattice.points() if p not in taken)
        ]
    if not terrain.estimates:
        return fresh[0]
    means, errors = terrain.predict(fresh)
    return fresh[int(np.argmin(means - _OPTIMISM * errors))]


def _suggestions(terrain: Terrain, rng: random.Random) -> Iterator[Point]:
    """From a study that holds each configuration once, at its pooled value."""
    space = {axis.setting: _distribution(axis) for axis in terrain.lattice.axes}
    values = {point: (not e.standing.sound, e.mean) for point, e in terrain.estimates.items()}
    ranks = {point: rank for rank, point in enumerate(sorted(values, key=values.__getitem__))}
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(
        seed=rng.getrandbits(32), n_startup_trials=0, n_ei_candidates=_DRAWS, constant_liar=False
    )
    study = optuna.create_study(sampler=sampler)
    study.add_trials(
        optuna.trial.create_trial(params=dict(zip(space, point, strict=True)), distributions=space, value=ranks[point])
        for point in values
    )
    leader = study.best_trial
    for _ in range(_SUGGESTIONS):
        count = rng.randint(2, 4) if rng.random() < _NEAR_LEADER else len(space)
        free = {setting: space[setting] for setting in rng.sample(list(space), min(count, len(space)))}
        yield tuple((leader.params | sampler.sample_relative(study, leader, free)).values())


def _distribution(axis: Axis) -> BaseDistribution:
    if axis.ordered:
        return IntDistribution(0, len(axis.values) - 1)
    return CategoricalDistribution(range(len(axis.values)))
