"""The CI gate, against a base tree or against a file of counters."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from synctune.analysis.counter_gate import gated_counters
from synctune.analysis.gate import judge_run
from synctune.api.check_result import CheckResult
from synctune.api.experiments import Consent, command_line, overrides_of, require_consent
from synctune.errors import InputError, suggest
from synctune.experiment import trees
from synctune.experiment.pairs import time_pairs
from synctune.experiment.recorder import Recorder, Watcher, new_run, recording
from synctune.experiment.scenario import Scenario
from synctune.experiment.scenario_file import load_scenario
from synctune.experiment.sweep import plan_rounds, sweep
from synctune.interop.counter_file import CounterFile, read_counter_file, write_counter_file
from synctune.records import Config, describe
from synctune.store import DEFAULT_STORE
from synctune.store.store import Store
from synctune.units import parse_duration, parse_share


def check(
    scenario: str | Path,
    *,
    base: str | None = None,
    base_dir: str | Path | None = None,
    baseline: str | Path | None = None,
    update: bool = False,
    max_slowdown: str | None = None,
    max_pairs: int = 60,
    budget: str | None = None,
    whole_sweep: bool = False,
    products: int | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 1,
    label: str | None = None,
    yes: Consent = False,
    db: str | Path = DEFAULT_STORE,
    watcher: Watcher | None = None,
) -> CheckResult:
    """Gate the scenario's baseline, changed by `settings`. `max_slowdown` is 5% for time and 0% for counters."""
    if sum(against is not None for against in (base, base_dir, baseline)) != 1:
        raise InputError("check needs exactly one of --base GIT_REF, --base-dir DIR and --baseline FILE")
    if update and baseline is None:
        raise InputError("--update rewrites a file of counters, so it needs --baseline FILE")
    if base_dir is not None and not Path(base_dir).is_dir():
        raise InputError(f"--base-dir {base_dir} is not a folder")
    allowed = parse_share(max_slowdown or ("5%" if baseline is None else "0%"), "--max-slowdown")
    budget_s = None if budget is None else parse_duration(budget, "--budget")
    if budget_s == 0:
        raise InputError(f"--budget {budget} leaves no time for a trial")
    given = overrides_of(products, None, settings)
    loaded = load_scenario(scenario, replace(given, sets={f"baseline.{k}": v for k, v in given.sets.items()}))
    if loaded.command and (unknown := given.sets.keys() - (known := load_scenario(scenario).baseline).keys()):
        name = min(unknown)
        raise InputError(f"--set: {scenario} has no setting {name!r}; {suggest(name, known or ['none'])}")
    configurations = loaded.configurations if whole_sweep else [loaded.baseline]
    commit = None if base is None else trees.resolve_commit(base)
    options: dict[str, Any] = {
        "max_slowdown": allowed,
        "configurations": len(configurations),
        "budgets": loaded.budgets,
    }
    recorded = None
    if baseline is not None:
        # An update reads the file too, so that it never overwrites one of another kind.
        recorded = read_counter_file(Path(baseline)) if not update or Path(baseline).exists() else None
        if recorded and recorded.scenario != loaded.name:
            raise InputError(
                f"{baseline} is for scenario {recorded.scenario!r}, not {loaded.name!r}; name another file"
            )
        options["recorded"] = {} if update or not recorded else _covering(recorded, loaded, configurations)
    require_consent(loaded, yes)
    sides = {"base": commit, "base_dir": base_dir, "baseline": baseline}
    arguments = command_line("check", scenario, given, **sides, max_slowdown=max_slowdown, sweep=whole_sweep)
    with Store(db) as store:
        store.prepare()
        started = new_run(loaded, "check", seed=seed, label=label, options=options, arguments=arguments)
        with recording(store, started, watcher) as recorder, ExitStack() as stack:
            if baseline is not None:
                _count(loaded, configurations, recorder, Path(baseline), recorded, update)
            else:
                folder = recorder.workspace.folder
                here = stack.enter_context(trees.checked_out(commit, folder)) if commit else Path(str(base_dir))
                tree = trees.base_tree(loaded, here.resolve(), f"the base {base or base_dir}")
                if _differs_in_base(loaded, here):
                    recorder.info = replace(recorder.info, options=recorder.info.options | {"scenario_differs": True})
                time_pairs(loaded, configurations, tree, recorder, max_pairs, budget_s)
    return CheckResult(recorder.run, judge_run(recorder.run))


def _differs_in_base(scenario: Scenario, counterpart: Path) -> bool:
    file = Path(scenario.source).absolute()
    theirs = counterpart / file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
    return file.is_file() and theirs.is_file() and file.read_bytes() != theirs.read_bytes()


def _covering(recorded: CounterFile, scenario: Scenario, configurations: list[Config]) -> dict[str, Any]:
    for name in (describe(scenario.baseline, config) for config in configurations):
        if name not in recorded.counters:
            raise InputError(f"the baseline file has no counters for {name}; write them with --update")
    return recorded.counters


def _count(
    scenario: Scenario,
    configurations: list[Config],
    recorder: Recorder,
    file: Path,
    recorded: CounterFile | None,
    update: bool,
) -> None:
    """Measure the counters. With `update`, write them to the file."""
    # Only budgets need a warm-up and repeats. An update measures twice, to find counters that are not deterministic.
    measure = scenario.measure if scenario.budgets else scenario.measure.model_copy(update={"warmup": 0, "repeats": 1})
    rounds = plan_rounds(configurations, max(measure.repeats, 1 + update), recorder.info.seed or 0)
    sweep(replace(scenario, measure=measure), rounds, recorder, "candidate", trees.candidate_tree(scenario))
    size = max((trial.products for trial in recorder.trials if trial.products), default=None)
    if recorded and not update:
        if recorded.products != size:
            raise InputError(f"{file} is for {recorded.products} products, not {size}; rewrite it with --update")
        return
    steady = {}
    for config in configurations:
        first, *others = (gated_counters(trial) for trial in recorder.trials if trial.config == config)
        steady[describe(scenario.baseline, config)] = {
            name: value for name, value in first.items() if all(other.get(name) == value for other in others)
        }
    recorder.note(recorded=steady)
    if judge_run(recorder.run).verdict != "broken":
        # Configurations of the sweep that were not measured this time keep their counters.
        swept = {describe(scenario.baseline, config) for config in scenario.configurations}
        earlier = recorded.counters if recorded and recorded.products == size else {}
        kept = {name: counters for name, counters in earlier.items() if name in swept}
        write_counter_file(file, CounterFile(scenario=scenario.name, products=size, counters=kept | steady))
        recorder.note(updated=str(file))
