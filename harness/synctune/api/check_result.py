"""What a check found, in each form that CI reads."""

from dataclasses import asdict, dataclass
from typing import Any

from synctune.analysis.gate import Verdict
from synctune.analysis.ratios import Ratio
from synctune.analysis.verdict import provenance
from synctune.records import Run

_GRAVEST_FIRST = ("broken", "slower", "inconclusive", "pass")


@dataclass(frozen=True)
class Checked:
    """One gated configuration."""

    name: str
    verdict: Verdict
    ratio: Ratio | None
    stage: str | None
    findings: list[str]


@dataclass(frozen=True)
class CheckResult:
    run: Run
    configurations: list[Checked]
    detectable: float | None
    """The smallest slowdown that the job could have seen."""

    @property
    def worst(self) -> Checked:
        return min(
            self.configurations, key=lambda c: (_GRAVEST_FIRST.index(c.verdict), -c.ratio.estimate if c.ratio else 0)
        )

    @property
    def verdict(self) -> Verdict:
        return self.worst.verdict

    def headline(self) -> str:
        worst = self.worst
        name = f"{worst.name}: " if len(self.configurations) > 1 else ""
        return f"{worst.verdict}: {name}{worst.findings[0]}"

    def details(self) -> list[str]:
        worst = self.worst
        lines = worst.findings[1:]
        if worst.stage:
            lines.append(f"The stage that slowed: {worst.stage}.")
        lines += [f"{c.name}: {c.verdict}: {'; '.join(c.findings)}" for c in self.configurations if c is not worst]
        if self.run.info.kind == "check" and self.verdict != "broken":
            seen = "no slowdown" if self.detectable is None else f"a slowdown of {self.detectable:.1%} or more"
            lines.append(f"This job could have seen {seen}.")
        return [*lines, *provenance(self.run.info)]

    def as_json(self) -> dict[str, Any]:
        worst = self.worst
        return {
            "run_id": self.run.info.run_id,
            "verdict": self.verdict,
            "ratio": worst.ratio and asdict(worst.ratio),
            "stage": worst.stage,
            "detectable": self.detectable,
            "verified": self.run.info.verified,
            "message": self.headline(),
            "configurations": [asdict(checked) for checked in self.configurations],
        }

    def junit(self) -> str:
        from synctune.interop.junit import Case, junit_xml

        unverified = [] if self.run.info.verified else ["unverified"]
        seconds = sum(trial.wall_s or 0 for trial in self.run.trials) / len(self.configurations)
        cases = [Case(c.name, c.verdict, "; ".join([*c.findings, *unverified]), seconds) for c in self.configurations]
        return junit_xml(self.run.info.scenario, cases)

    def markdown(self) -> str:
        from synctune.report.markdown import escape

        lines = "".join(f"- {escape(line)}\n" for line in self.details())
        return f"### synctune check: {escape(self.run.info.scenario)}\n\n**{escape(self.headline())}**\n\n{lines}\n"
