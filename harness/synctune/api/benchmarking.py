"""Timing one configuration through pytest-benchmark."""

from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

from synctune.api.experiments import require_consent
from synctune.errors import BrokenError
from synctune.experiment.cache import workspace
from synctune.experiment.scenario_file import Overrides, load_scenario
from synctune.experiment.subject import open_subject
from synctune.records import Measurement, new_id


def benchmark_scenario(
    benchmark: Any, source: str | Path, settings: Mapping[str, Any], products: int | None, rounds: int | None, yes: bool
) -> list[Measurement]:
    scenario = load_scenario(source, Overrides(products, rounds, {f"baseline.{k}": [v] for k, v in settings.items()}))
    require_consent(scenario, yes)
    config, measured = scenario.baseline, list[Measurement]()
    with workspace(new_id()) as space, open_subject(scenario, space) as subject:
        unverified: list[Measurement] = []

        def require_ok(measurement: Measurement | None) -> None:
            if measurement and measurement.status != "ok":
                raise BrokenError(f"the trial ended as {measurement.status}: {measurement.message}")

        def verify() -> None:
            while unverified:
                measured.append(subject.verify(config, unverified.pop()))
                require_ok(measured[-1])

        def run() -> None:
            unverified.append(subject.run(config, scenario.timeout_s))
            require_ok(unverified[-1])

        subject.prepare(config)
        benchmark.pedantic(
            run,
            setup=lambda: require_ok(subject.reset(config)),
            teardown=verify,
            rounds=scenario.measure.repeats,
            warmup_rounds=scenario.measure.warmup,
        )
        verify()  # --benchmark-disable skips the teardown
    timed = measured[-scenario.measure.repeats :]
    benchmark.extra_info |= {
        "config": config,
        "verified": not scenario.command or bool(scenario.command.verify),
        "stages": {
            name: median(m.stages[name].seconds for m in timed if name in m.stages) for name in timed[-1].stages
        },
        "counters": timed[-1].counters,
        "peak_rss_mb": timed[-1].peak_rss_mb,
    }
    return timed
