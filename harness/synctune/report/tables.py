"""The report's tables, as plain text that the page and the Markdown each escape in their own way."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeVar

from synctune.analysis.gate import GatedConfiguration
from synctune.analysis.ranking import Ranking, Result, removals
from synctune.analysis.ratios import Ratio
from synctune.analysis.verdict import format_objective
from synctune.records import Trial, describe
from synctune.report.evidence import Evidence
from synctune.report.phrases import assignments, counted, sentences, shortened, was_cut_off
from synctune.units import format_duration

T = TypeVar("T")

CONTENTION = ("retries", "deadlocks")
"""Counters that stand beside throughput wherever there are any."""
_MOST_PROBLEMS, _LONGEST_REASON = 200, 600
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")


class Cell(NamedTuple):
    text: str = ""
    order: float | None = None
    """What a column of numbers sorts by."""


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    headings: list[str]
    numeric: list[bool]
    rows: list[list[Cell]]
    highlighted: int | None = None


def _table(
    title: str, note: str, items: Sequence[T], columns: dict[str, Callable[[T], Cell]], highlighted: int | None = None
) -> Table:
    """Columns that would be empty are left out."""
    cells = {heading: [cell(item) for item in items] for heading, cell in columns.items()}
    cells = {heading: column for heading, column in cells.items() if any(cell.text for cell in column)}
    numeric = [any(cell.order is not None for cell in column) for column in cells.values()]
    return Table(
        title, note, list(cells), numeric, [list(row) for row in zip(*cells.values(), strict=True)], highlighted
    )


def _amount(value: float | None) -> Cell:
    if value is None:
        return Cell()
    return Cell(f"{value:,.0f}" if value >= 10 or not value % 1 else f"{value:.2g}", value)


def _objective(evidence: Evidence, value: float | None) -> Cell:
    return Cell() if value is None else Cell(format_objective(evidence.info, value), value)


def _ratio(ratio: Ratio | None) -> Cell:
    if not ratio:
        return Cell()
    return Cell("1.00x" if ratio.low == ratio.high == 1 else str(ratio), ratio.estimate)


def _objective_heading(evidence: Evidence) -> str:
    return "Time" if evidence.info.objective == "wall_s" else f"Objective ({evidence.info.objective})"


def results(evidence: Evidence) -> list[Table]:
    """The tables of what was measured, the most important first."""
    if evidence.info.kind == "check":
        return [_gate(evidence)] if evidence.gated else []
    advice = evidence.advice
    tables = [
        _configurations(evidence, "Confirmed on fresh trials" if advice.explored else "Configurations", advice.rankings)
    ]
    if advice.shortlist:
        tables.append(_shortlist(evidence))
    if advice.explored:
        tables.append(_configurations(evidence, "Tried in the search", advice.explored))
    return [table for table in tables if table.rows]


def _configurations(evidence: Evidence, title: str, rankings: list[Ranking]) -> Table:
    info, searched = evidence.info, rankings is evidence.advice.explored
    items = [(ranking, result) for ranking in rankings for result in ranking.results]

    def of_result(cell: Callable[[Result], Cell]) -> Callable[[tuple[Ranking, Result]], Cell]:
        return lambda item: cell(item[1])

    def mean(metric: str) -> Callable[[tuple[Ranking, Result]], Cell]:
        return lambda item: _amount(item[1].mean(metric))

    def workload(item: tuple[Ranking, Result]) -> Cell:
        size = item[0].workload.get("products")
        if isinstance(size, int) and len(item[0].workload) == 1:
            return Cell(f"{size:,} products", size)
        return Cell(assignments(item[0].workload))

    columns: dict[str, Callable[[tuple[Ranking, Result]], Cell]] = {
        "Configuration": of_result(lambda result: Cell(result.name)),
        "Workload": workload if len(rankings) > 1 else lambda _: Cell(),
        _objective_heading(evidence): of_result(lambda result: _objective(evidence, result.value)),
        "Speed-up" if info.objective == "wall_s" else "Reduction": of_result(
            lambda result: Cell() if searched else _ratio(result.speedup)
        ),
        "Products/s": of_result(lambda result: _amount(result.products_per_s)),
        **{name.capitalize(): mean(name) for name in CONTENTION if any(result.mean(name) for _, result in items)},
        "Peak MB": mean("peak_rss_mb"),
        "Trials": of_result(lambda result: _amount(len(result.trials))),
        "Notes": lambda item: Cell(_notes(evidence, *item, judged=not searched)),
    }
    note = "In brackets: 95% intervals against the baseline, which hold for all of a workload's rows at once."
    if searched:
        note = "These trials steered the search. They are too few, and too selected, to compare."
    elif not any(
        result.speedup and result.speedup.low != result.speedup.estimate and result.speedup.low for _, result in items
    ):
        note = ""
    chosen = next((index for index, (_, result) in enumerate(items) if result is evidence.recommended), None)
    return _table(title, note, items, columns, chosen)


def _notes(evidence: Evidence, ranking: Ranking, result: Result, judged: bool) -> str:
    notes = []
    if result is evidence.recommended:
        notes.append("recommended")
    elif judged and result.tied and len(result.trials) > 1 and len(ranking.results) > 1:
        notes.append("tied for best" if _several_tie(ranking) else "best")
    if result.removed:
        barred = set(result.removed) - {*evidence.info.may_omit, *removals(ranking.baseline_config)}
        notes.append(f"gives up {', '.join(result.removed)}{' (not in may_omit)' if barred else ''}")
    statuses = Counter(_status(trial) for trial in result.trials if trial.status != "ok")
    return "; ".join([*notes, *(f"{count} {status}" for status, count in statuses.items())])


def _several_tie(ranking: Ranking) -> bool:
    return len(list(islice((result for result in ranking.results if result.tied), 2))) > 1


def _status(trial: Trial) -> str:
    return "cut off" if was_cut_off(trial) else "timed out" if trial.status == "timeout" else trial.status


def _shortlist(evidence: Evidence) -> Table:
    note = "The speed-up predicted by the run that each was taken from, beside the one measured here."
    return _table(
        "Shortlist",
        note,
        evidence.advice.shortlist,
        {
            "Configuration": lambda entry: Cell(entry.result.name),
            "Predicted": lambda entry: _ratio(entry.predicted),
            "Measured": lambda entry: _ratio(entry.result.speedup),
        },
    )


def _gate(evidence: Evidence) -> Table:
    def mean(side: str) -> Callable[[GatedConfiguration], Cell]:
        return lambda entry: _objective(evidence, evidence.sides(entry)[side].mean(evidence.info.objective))

    def stage(entry: GatedConfiguration) -> Cell:
        if not (slowed := entry.stage):
            return Cell()
        return Cell(f"{slowed.name}: {format_duration(slowed.base_s)} to {format_duration(slowed.candidate_s)}")

    columns: dict[str, Callable[[GatedConfiguration], Cell]] = {
        "Configuration": lambda entry: Cell(entry.name),
        "Verdict": lambda entry: Cell(entry.verdict),
        "Base": mean("base"),
        "Candidate": mean("candidate"),
        "Ratio": lambda entry: _ratio(entry.ratio),
        "Pairs": lambda entry: _amount(entry.pairs),
        "Slowed stage": stage,
        "Notes": lambda entry: Cell(_reason(entry.note)),
    }
    note = "Base and candidate are means. The ratio is candidate over base, pair by pair, with its interval."
    return _table("Base against candidate", note, evidence.gated, columns)


def problems(evidence: Evidence) -> Table | None:
    """Trials that failed, timed out or left wrong data, with equal ones counted together."""
    info = evidence.info
    bad = [trial for trial in evidence.run.trials if trial.status != "ok" and not was_cut_off(trial)]
    if not bad:
        return None

    def name(trial: Trial) -> str:
        side = f" ({trial.phase})" if info.kind == "check" else ""
        return describe(info.baseline, trial.config) + side

    groups = Counter((name(trial), _status(trial), trial.message) for trial in bad)
    note = sentences(
        f"{len(bad):,} of {counted(len(evidence.run.trials), 'trial')}.",
        "" if info.kind == "check" else "They never rank, and one wrong trial rules its configuration out.",
        f"The first {_MOST_PROBLEMS} kinds are listed; the store has them all." if len(groups) > _MOST_PROBLEMS else "",
    )
    columns: dict[str, Callable[[tuple[str, str, str]], Cell]] = {
        "Configuration": lambda group: Cell(group[0]),
        "Outcome": lambda group: Cell(group[1]),
        "Trials": lambda group: _amount(groups[group]),
        "Reason": lambda group: Cell(_reason(group[2]) or "none was recorded"),
    }
    return _table(
        "Failed and wrong trials",
        note,
        sorted(groups, key=lambda group: (group[1] != "wrong", group))[:_MOST_PROBLEMS],
        columns,
    )


def _reason(message: str) -> str:
    return shortened(_TERMINAL_CODES.sub("", message), _LONGEST_REASON)
