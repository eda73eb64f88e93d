"""A user's own sync as the subject."""

import os
import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, ValidationError

from synctune.errors import InputError, invalid_input
from synctune.experiment.cache import Workspace
from synctune.experiment.execution import Execution, Executor
from synctune.experiment.invocation import Invoker
from synctune.experiment.rendering import recover, rendered
from synctune.experiment.scenario import Scenario
from synctune.experiment.workloads import Workloads
from synctune.records import Config, Measurement, Stage, Status
from synctune.text import read_text

_TAIL_LINES = 20
_TAIL_CHARACTERS = 4000


class _Metrics(BaseModel):
    """What a command may write to $SYNCTUNE_METRICS."""

    model_config = ConfigDict(allow_inf_nan=False)

    stages: dict[str, NonNegativeFloat] = {}
    counters: dict[str, float] = {}


class CommandSubject:
    def __init__(self, scenario: Scenario, workspace: Workspace, side: str, folder: Path) -> None:
        scratch = workspace.folder / f"command{side}"
        scratch.mkdir(exist_ok=True)
        self._scenario, self._folder = scenario, folder
        self._workloads = Workloads(scenario, workspace)
        self._invoker = Invoker(scenario, folder, scratch)
        self._invoker.check(scenario.baseline, scratch if scenario.catalogue else None)
        if self._invoker.config_file:
            recover(self._invoker.config_file)
        self._executor = Executor(scratch)

    def prepare(self, config: Config) -> None:
        self._workloads.of(config)

    def reset(self, config: Config) -> Measurement | None:
        shutil.rmtree(self._invoker.scratch, ignore_errors=True)
        self._invoker.scratch.mkdir(exist_ok=True)
        for step in ("reset", "load"):
            if step in self._invoker.steps and (outcome := self._execute(step, config)).code != 0:
                return Measurement("failed", products=self._products(config), message=self._explain(step, outcome))
        return None

    def run(self, config: Config, timeout_s: float | None) -> Measurement:
        self._invoker.metrics_file.unlink(missing_ok=True)
        outcome = self._execute("run", config, timeout_s)
        measured = Measurement("ok", outcome.wall_s, outcome.cpu_s, outcome.peak_rss_mb, self._products(config))
        if outcome.code != 0:
            status: Status = "timeout" if outcome.timed_out else "failed"
            return replace(measured, status=status, message=self._explain("run", outcome))
        try:
            metrics = self._read_metrics()
        except InputError as error:
            return replace(measured, status="failed", message=self._invoker.hide(str(error))[:_TAIL_CHARACTERS])
        hide = self._invoker.hide if metrics.stages or metrics.counters else str
        measured = replace(
            measured,
            stages={hide(name): Stage(seconds) for name, seconds in metrics.stages.items()},
            counters={hide(name): value for name, value in metrics.counters.items()},
        )
        if measured.metric(objective := self._scenario.measure.objective) is None:
            return replace(measured, status="failed", message=f"the command reported no counter {objective!r}")
        return measured

    def verify(self, config: Config, measurement: Measurement) -> Measurement:
        if "verify" not in self._invoker.steps or (outcome := self._execute("verify", config)).code == 0:
            return measurement
        status: Status = "failed" if outcome.timed_out or outcome.code is None else "wrong"
        return replace(measurement, status=status, message=self._explain("verify", outcome))

    def close(self) -> None:
        self._executor.close()

    def _execute(self, step: str, config: Config, timeout_s: float | None = None) -> Execution:
        workload = self._workloads.of(config)
        catalogue = (workload.earlier if step == "load" else workload.timed) if workload else None
        invocation = self._invoker.invocation(step, step_config(self._scenario, step, config), catalogue)
        if step != "run" and self._scenario.timeout_s:
            # Restoring a database may well outlast the sync, but it must not hang the run for ever.
            timeout_s = max(10 * self._scenario.timeout_s, 60)
        environment = {**os.environ, **invocation.variables}
        file, text = self._invoker.config_file, invocation.config_text
        with rendered(file, text) if file and text is not None else nullcontext():
            return self._executor.execute(invocation.arguments, self._folder, environment, timeout_s, step == "run")

    def _products(self, config: Config) -> int | None:
        workload, named = self._workloads.of(config), config.get("products")
        return workload.products if workload else named if isinstance(named, int) else None

    def _read_metrics(self) -> _Metrics:
        file = self._invoker.metrics_file
        if not file.exists() or not file.stat().st_size:
            return _Metrics()
        try:
            return _Metrics.model_validate_json(read_text(file))
        except ValidationError as error:
            raise invalid_input("$SYNCTUNE_METRICS", error) from None

    def _explain(self, step: str, outcome: Execution) -> str:
        if outcome.code is None:
            return self._invoker.hide(f"{step} could not be started: {outcome.output}")
        ending = "was stopped at the time limit" if outcome.timed_out else f"exited with code {outcome.code}"
        # Redacted before it is cut, so that no half of a secret is left.
        lines = self._invoker.hide(outcome.output).replace("\0", "").strip().splitlines()[-_TAIL_LINES:]
        return "\n".join([f"{step} {ending}", "\n".join(lines)[-_TAIL_CHARACTERS:]]).strip()


def step_config(scenario: Scenario, step: str, config: Config) -> Config:
    """Every trial is loaded under the baseline, so that all start alike."""
    return scenario.baseline_for(config) if step == "load" else config
