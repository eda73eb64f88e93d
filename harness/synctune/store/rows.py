"""Records as the store's rows, and back."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from synctune.records import RunInfo, Stage, Trial, config_key

_PLAIN = ("trial_id", "phase", "round", "position", "status", "products", "wall_s", "cpu_s", "peak_rss_mb", "message")
TRIAL_COLUMNS = ", ".join([*_PLAIN, "config", "to_json(stages)", "to_json(counters)"])


def run_row(info: RunInfo) -> dict[str, Any]:
    started = datetime.fromisoformat(info.started_at)
    return {
        **{
            name: getattr(info, name)
            for name in ("run_id", "label", "scenario", "kind", "state", "verified", "git_commit")
        },
        "started_at": (started.astimezone(UTC) if started.tzinfo else started).replace(tzinfo=None).isoformat(),
        "baseline": config_key(info.baseline),
        "info": json.dumps(asdict(info)),
    }


def trial_row(run_id: str, trial: Trial) -> dict[str, Any]:
    return {
        "run_id": run_id,
        **{name: getattr(trial, name) for name in _PLAIN},
        "config": config_key(trial.config),
        "stages": [
            {
                "stage": name,
                "seconds": s.seconds,
                "worker_seconds": s.worker_seconds,
                "items": s.items,
                "requests": s.requests,
            }
            for name, s in trial.stages.items()
        ],
        "counters": [{"counter": name, "value": value} for name, value in trial.counters.items()],
    }


def read_info(text: str) -> RunInfo:
    return RunInfo(**json.loads(text))


def read_trials(info: RunInfo, rows: list[tuple[Any, ...]]) -> list[Trial]:
    # Stored keys are sorted; people expect the scenario's order.
    configs = {text: json.loads(text) for text in {row[-3] for row in rows}}
    configs = {text: {name: c[name] for name in info.baseline if name in c} | c for text, c in configs.items()}
    return [
        Trial(
            **dict(zip(_PLAIN, plain, strict=True)),
            config=configs[config],
            stages={
                s["stage"]: Stage(s["seconds"], s["worker_seconds"], s["items"], s["requests"])
                for s in json.loads(stages)
            },
            counters={entry["counter"]: entry["value"] for entry in json.loads(counters)},
        )
        for *plain, config, stages, counters in rows
    ]
