"""Replay `tune` on tables of true times, beside random search and plain Optuna TPE. Run with `-s` for the table.

A search succeeds when its answer is truly within 5% of the best. `tune`'s trials include its confirmation, and its
answer is what `recommend` makes of them. The peers spend every trial on searching, see lists of numbers as ordered,
and answer with their fastest trial. The search's constants were chosen on other seeds of these same surfaces.
"""

import csv
import json
import math
import os
from pathlib import Path

import numpy as np
import optuna
import pytest

from support import surfaces

pytestmark = pytest.mark.timeout(1800)

SEEDS = int(os.environ.get("SYNCTUNE_REPLAY_SEEDS", "30"))
BUDGETS = (30, 60)
PEER_BUDGETS = (*BUDGETS, 120)
NOISES = (0.05, 0.10)


def recorded(seed):
    """A real sweep of the reference sync. Each configuration's true time is the fastest of its repeats."""
    with (Path(__file__).parent / "data" / "sweep.csv").open(encoding="utf-8", newline="") as file:
        rows = [{name: json.loads(cell) for name, cell in row.items()} for row in csv.DictReader(file)]
    grid = {name: sorted({row[name] for row in rows}) for name in rows[0] if name != "wall_s"}
    seconds = np.full([len(values) for values in grid.values()], math.nan)
    for row in rows:
        seconds[tuple(values.index(row[name]) for name, values in grid.items())] = row["wall_s"]
    return surfaces.Surface(grid, seconds)


SURFACES = [surfaces.pipeline, surfaces.ripples, surfaces.basins, surfaces.cliffs, surfaces.tangle, recorded]


def noisy(surface, noise, seed):
    rng = np.random.default_rng(seed)
    return lambda config: surface.true_seconds(config) * rng.lognormal(0, noise)


def tune(surface, noise, seed):
    answers = []
    for budget in BUDGETS:
        search = surfaces.new_search([surface.grid], surface.baseline, seed=seed, max_trials=budget)
        trials, _ = surfaces.drive(search, noisy(surface, noise, seed))
        answers.append(surfaces.recommendation(surface.baseline, trials).best.config)
    return answers


def peer(sampler):
    def search(surface, noise, seed):
        seconds_of, tried = noisy(surface, noise, seed), []

        def objective(trial):
            config = {
                name: values[trial.suggest_int(name, 0, len(values) - 1)]
                if type(values[0]) is int
                else trial.suggest_categorical(name, values)
                for name, values in surface.grid.items()
            }
            seconds = seconds_of(config)
            tried.append((math.inf if math.isnan(seconds) else seconds, config))
            return tried[-1][0]

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        optuna.create_study(sampler=sampler(seed=seed)).optimize(objective, n_trials=max(PEER_BUDGETS))
        return [min(tried[:budget], key=lambda entry: entry[0])[1] for budget in PEER_BUDGETS]

    return search


METHODS = {"tune": tune, "TPE": peer(optuna.samplers.TPESampler), "random": peer(optuna.samplers.RandomSampler)}


def success_rates(make_surface, noise):
    """For each method, the rate at each budget. Every seed has a synthetic surface of its own."""
    tables = [make_surface(seed) for seed in range(SEEDS)]
    return {
        name: np.mean(
            [[table.regret(best) <= 0.05 for best in method(table, noise, seed)] for seed, table in enumerate(tables)],
            axis=0,
        ).tolist()
        for name, method in METHODS.items()
    }


@pytest.mark.parametrize("make_surface", SURFACES)
def test_tune_lands_near_the_best_more_often_than_its_peers(benchmark, make_surface):
    by_noise = benchmark.pedantic(lambda: [success_rates(make_surface, noise) for noise in NOISES], rounds=1)
    for noise, rates in zip(NOISES, by_noise, strict=True):
        benchmark.extra_info[f"noise {noise}"] = rates
        cells = [f"{name} " + " ".join(f"{rate:4.0%}" for rate in rates[name]) for name in METHODS]
        print(f"\n{make_surface.__name__:9} {noise:4.0%} noise, {PEER_BUDGETS} trials:", " | ".join(cells))
    overall = {name: np.mean([rates[name][: len(BUDGETS)] for rates in by_noise]) for name in METHODS}
    assert overall["tune"] > max(overall["TPE"], overall["random"])


@pytest.mark.parametrize("trials_so_far", [30, 150, 1000])
def test_choosing_the_next_trial(benchmark, trials_so_far):
    surface = surfaces.ripples(0)
    search = surfaces.new_search([surface.grid], surface.baseline, max_trials=2 * trials_so_far)
    trials = []
    while len(trials) < trials_so_far:
        request = search.next(trials, 0.0)
        trials.append(surfaces.measure(request, surface.true_seconds(request.config)))
    assert benchmark(search.next, trials, 0.0).phase == "search"
