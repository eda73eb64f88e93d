"""Driving a search through a subject."""

import time
from dataclasses import replace

from synctune.errors import InputError
from synctune.experiment.recorder import Recorder
from synctune.experiment.scenario import Scenario
from synctune.experiment.search import Search
from synctune.experiment.space import values_of
from synctune.experiment.subject import open_subject
from synctune.records import WORKLOAD_AXES


def search_for(scenario: Scenario, seed: int, max_trials: int | None, budget_s: float | None) -> Search:
    if not scenario.grids:
        raise InputError(f"{scenario.source} has no [sweep], so there is nothing to search")
    for axis in WORKLOAD_AXES:
        if len({str(value) for grid in scenario.grids for value in values_of(grid.get(axis, []))}) > 1:
            raise InputError(
                f"{scenario.source}: tune searches one workload, but [sweep] varies {axis}; give it one value"
            )
    return Search(
        [{name: axis for name, axis in grid.items() if name not in WORKLOAD_AXES} for grid in scenario.grids],
        scenario.baseline,
        objective=scenario.measure.objective,
        may_omit=scenario.measure.may_omit,
        seed=seed,
        max_trials=max_trials,
        budget_s=budget_s,
    )


def tune(
    scenario: Scenario, search: Search, recorder: Recorder, max_trials: int | None, budget_s: float | None
) -> None:
    started = time.monotonic() - recorder.info.options.get("elapsed_s", 0)

    def elapsed_s() -> float:
        return float(time.monotonic() - started)

    with open_subject(scenario, recorder.workspace) as subject:
        # The search opens with trials that it does not trust singly, so a warm-up would only spend the budget.
        recorder.tell("preparing")
        subject.prepare(scenario.baseline)
        # Asked before the run is stored, so that a budget that is refused leaves nothing there.
        request = search.next(recorder.trials, elapsed_s())
        recorder.announce()
        while request:
            limits = [limit for limit in (request.cutoff_s, scenario.timeout_s) if limit]
            measurement = recorder.measure(subject, request.config, min(limits, default=None))
            if measurement.status == "timeout" and request.cutoff_s == min(limits):
                measurement = replace(measurement, message="cut off: already far slower than the best")
            shares = [
                (len(recorder.trials) + 1) / (max_trials or float("inf")),
                elapsed_s() / (budget_s or float("inf")),
            ]
            recorder.progress = (min(max(shares), 1), 1)
            recorder.note(elapsed_s=elapsed_s())
            recorder.add([(request.config, measurement)], request.phase, request.round)
            request = search.next(recorder.trials, elapsed_s())
