"""What a CSV carries of a run besides its trials: all that a recommendation from it depends on, or must say."""

from dataclasses import asdict, replace
from typing import Literal, Self

from pydantic import BaseModel, FiniteFloat

from synctune.records import RunInfo


class Conditions(BaseModel):
    subject: Literal["reference", "command", "imported"] = "imported"
    target: str | None = None
    latency_s: dict[str, FiniteFloat] = {}
    objective: str = "wall_s"
    may_omit: list[str] = []

    @classmethod
    def of(cls, info: RunInfo) -> Self:
        return cls.model_validate(asdict(info) | {"subject": info.options.get("original_subject", info.subject)})

    def applied_to(self, info: RunInfo) -> RunInfo:
        return replace(info, **self.model_dump(exclude={"subject"}), options={"original_subject": self.subject})
