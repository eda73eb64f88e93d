"""A whole run as JSON: everything that the store holds of it."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from synctune.errors import invalid_input
from synctune.interop.imported import imported_run
from synctune.records import Run, RunInfo, Trial


class Document(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format: Literal["synctune-run"] = "synctune-run"
    version: Literal[1] = 1
    info: RunInfo
    trials: list[Trial]


def write(run: Run) -> bytes:
    return Document(info=run.info, trials=run.trials).model_dump_json(indent=1).encode() + b"\n"


def read(document: Any, place: str, scenario: str | None) -> list[Run]:
    try:
        parsed = Document.model_validate(document)
    except ValidationError as error:
        raise invalid_input(place, error) from None
    info = parsed.info
    # A result from the reference sync must go on saying so.
    options = {"original_subject": info.subject, **info.options}
    trials = sorted(parsed.trials, key=lambda trial: trial.position)
    content = [document["info"].get("run_id"), [(trial.config, trial.status, trial.wall_s) for trial in trials]]
    return [imported_run(replace(info, scenario=scenario or info.scenario, options=options), trials, content, place)]
