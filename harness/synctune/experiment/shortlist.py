"""Taking the leaders of a cheap run into an expensive one."""

from dataclasses import asdict, replace
from typing import Any

from synctune.analysis.recommend import recommend
from synctune.errors import InputError
from synctune.experiment.scenario import Scenario
from synctune.records import WORKLOAD_AXES, Run, changes_from


def shortlisted(scenario: Scenario, cheap: Run, top: int) -> tuple[Scenario, list[dict[str, Any]]]:
    """The scenario with its sweep replaced, and what the cheap run predicts for each configuration."""
    advice = recommend(cheap)
    if not advice.best:
        raise InputError(f"run {cheap.info.run_id} has no valid configuration to take")
    ranking = (advice.explored or advice.rankings)[0]
    settings = [name for name in ranking.varied if name in scenario.baseline and name not in WORKLOAD_AXES]
    # A prediction holds only against this scenario's baseline, and only for settings that it has.
    anchor = ranking.find(ranking.baseline_config | {name: scenario.baseline[name] for name in settings})
    entries: list[dict[str, Any]] = []
    for result in [ranking.find(advice.best.config), *ranking.results]:
        if (
            not result
            or not result.eligible
            or changes_from(ranking.baseline_config, result.config).keys() - set(settings)
        ):
            continue
        config = scenario.baseline | {name: result.config[name] for name in settings}
        if config != scenario.baseline and all(config != entry["config"] for entry in entries) and len(entries) < top:
            measured = anchor and anchor.value is not None
            speedup = asdict(ranking.comparison.ratio(anchor.key, result.key, top)) if anchor and measured else None
            entries.append({"config": config, "speedup": speedup, "value": result.value})
    if not entries:
        raise InputError(
            f"run {cheap.info.run_id} varied {', '.join(ranking.varied) or 'nothing'}; "
            f"{scenario.source} needs those settings, under the same names, in its [baseline]"
        )
    grids = [{name: [entry["config"][name]] for name in settings} for entry in entries]
    return replace(scenario, grids=list(grids), steps=[]), entries  # type: ignore[arg-type]
