"""The CI gate, against a base tree or against a file of counters."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from synctune.analysis.counter_gate import gated_counters, judge_counters, over_budget
from synctune.analysis.gate import _message as explain
from synctune.analysis.gate import judge_run
from synctune.analysis.ratios import Ratio
from synctune.api.check_result import Checked, CheckResult
from synctune.api.experiments import Consent, command_line, overrides_of, require_consent
from synctune.errors import InputError
from synctune.experiment import trees
from synctune.experiment.pairs import time_pairs
from synctune.experiment.recorder import Watcher, new_run, recording
from synctune.experiment.scenario import Scenario
from synctune.experiment.scenario_file import load_scenario
from synctune.experiment.sweep import plan_rounds, sweep
from synctune.interop.counter_file import CounterFile, read_counter_file, write_counter_file
from synctune.records import Config, Run, Trial, describe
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
    given = overrides_of(products, None, settings)
    loaded = load_scenario(scenario, replace(given, sets={f"baseline.{k}": v for k, v in given.sets.items()}))
    configurations = loaded.configurations if whole_sweep else [loaded.baseline]
    commit = None if base is None else trees.resolve_commit(base)
    recorded = (
        None if baseline is None or (update and not Path(baseline).exists()) else read_counter_file(Path(baseline))
    )
    require_consent(loaded, yes)
    sides = {"base": commit, "base_dir": base_dir, "baseline": baseline}
    arguments = command_line("check", scenario, given, **sides, max_slowdown=max_slowdown, sweep=whole_sweep)
    options = {"max_slowdown": allowed, "configurations": len(configurations), "base_commit": commit}
    with Store(db) as store:
        store.prepare()
        started = new_run(
            loaded, "run" if baseline else "check", seed=seed, label=label, options=options, arguments=arguments
        )
        with recording(store, started, watcher) as recorder, ExitStack() as stack:
            if baseline:
                # Counters need no warm-up. An update measures twice, to find those that are not deterministic.
                warmups = loaded.measure.warmup if loaded.budgets else 0
                repeats = max(loaded.measure.repeats if loaded.budgets else 1, 1 + update)
                quick = replace(loaded, measure=loaded.measure.model_copy(update={"warmup": warmups}))
                sweep(quick, plan_rounds(configurations, repeats, seed), recorder, trees.candidate_tree(loaded))
            else:
                folder = recorder.workspace.folder
                here = (
                    stack.enter_context(trees.checked_out(commit, folder)) if commit else Path(str(base_dir)).resolve()
                )
                tree = trees.base_tree(loaded, here, f"the base {base or base_dir}")
                time_pairs(loaded, configurations, tree, recorder, max_pairs, budget_s)
    if not baseline:
        return _judge_pairs(loaded, recorder.run)
    if update:
        return _update(loaded, recorder.run, configurations, Path(baseline))
    assert recorded
    checked = [_judge_counters(loaded, recorder.run, config, recorded, allowed) for config in configurations]
    return CheckResult(recorder.run, checked, allowed)


def _trials_of(run: Run, config: Config) -> list[Trial]:
    return [trial for trial in run.trials if trial.config == config and trial.phase != "base"]


def _with_budgets(scenario: Scenario, trials: list[Trial], checked: Checked) -> Checked:
    if checked.verdict == "broken" or not (overruns := over_budget(trials, scenario.budgets)):
        return checked
    return replace(checked, verdict="slower", findings=[*overruns, *checked.findings])


def _judge_pairs(scenario: Scenario, run: Run) -> CheckResult:
    gate, checked = judge_run(run), []
    for entry in gate.configurations:
        findings = [explain(entry, run.info.objective, run.info.options["max_slowdown"])]
        one = Checked(entry.name, entry.verdict, entry.ratio, entry.stage.name if entry.stage else None, findings)
        checked.append(_with_budgets(scenario, _trials_of(run, entry.config), one))
    return CheckResult(run, checked, gate.detectable)


def _broken(name: str, trials: list[Trial]) -> Checked | None:
    bad = next((trial for trial in trials if trial.status != "ok"), None)
    return Checked(name, "broken", None, None, [f"a trial ended as {bad.status}: {bad.message}"]) if bad else None


def _judge_counters(scenario: Scenario, run: Run, config: Config, recorded: CounterFile, allowed: float) -> Checked:
    name, trials = describe(scenario.baseline, config), _trials_of(run, config)
    if broken := _broken(name, trials):
        return broken
    size = _trials_of(run, scenario.baseline)[0].products
    if recorded.products != size:
        raise InputError(f"the baseline file is for {recorded.products} products, not {size}; rewrite it with --update")
    if not recorded.counters.get(name) and not scenario.budgets:
        raise InputError(
            f"the baseline file has no counters for {name}, so nothing was compared; write them with --update"
        )
    found = judge_counters(recorded.counters.get(name, {}), gated_counters(trials[0]), allowed)
    ratio = None if found.ratio is None else Ratio(found.ratio, found.ratio, found.ratio)
    findings = found.findings or ["no counter rose"]
    return _with_budgets(scenario, trials, Checked(name, found.verdict, ratio, found.stage, findings))


def _update(scenario: Scenario, run: Run, configurations: list[Config], file: Path) -> CheckResult:
    counters, checked = {}, []
    for config in configurations:
        name, trials = describe(scenario.baseline, config), _trials_of(run, config)
        if broken := _broken(name, trials):
            return CheckResult(run, [broken], None)
        first, *others = map(gated_counters, trials)
        counters[name] = {key: value for key, value in first.items() if all(o.get(key) == value for o in others)}
        if not counters[name] and not scenario.budgets:
            problem = "the sync reported no deterministic counter; a command writes its own to $SYNCTUNE_METRICS"
            return CheckResult(run, [Checked(name, "broken", None, None, [problem])], None)
        findings = [f"recorded {len(counters[name])} counters in {file}"]
        if unsteady := [key for key in first if key not in counters[name]]:
            findings.append(f"left out, since they varied between trials: {', '.join(unsteady)}")
        checked.append(Checked(name, "pass", Ratio(1.0, 1.0, 1.0), None, findings))
    size = _trials_of(run, scenario.baseline)[0].products
    write_counter_file(file, CounterFile(scenario=scenario.name, products=size, counters=counters))
    return CheckResult(run, checked, None)
