"""Time by stage, before and after."""

from synctune.analysis.ranking import Result
from synctune.report.drawing import Chart
from synctune.report.evidence import Evidence
from synctune.report.marks import Spread, draw_bars, limits, spread_keys, swatch, unit_for
from synctune.report.phrases import on_workload, sentences, shortened
from synctune.report.sheet import Row, Sheet
from synctune.report.style import GREY, STRONG_BLUE
from synctune.units import format_duration

_MOST_STAGES = 16


def chart(evidence: Evidence) -> Chart | None:
    sides = {"baseline": evidence.baseline, "recommended": evidence.recommended}
    measured = {name: result for name, result in sides.items() if result}
    named = f"Recommended: {shortened(evidence.recommended.name, 200)}." if evidence.recommended else ""
    return compare(measured, sentences(named, on_workload(evidence.ranking)))


def compare(sides: dict[str, Result], note: str) -> Chart | None:
    """One or two results, each under the name of its side."""
    seconds = {side: stages for side, result in sides.items() if any((stages := result.stage_seconds()).values())}
    if not seconds:
        return None
    names = list(dict.fromkeys(name for stages in seconds.values() for name in stages))
    longest = sorted(names, key=lambda name: -max(stages.get(name, 0) for stages in seconds.values()))[:_MOST_STAGES]
    shown = [name for name in names if name in longest]
    unit = unit_for("wall_s", (value for stages in seconds.values() for value in stages.values()))
    series = {
        side: [
            Spread(
                stages.get(name, 0) / unit.size,
                [trial.stages[name].seconds / unit.size for trial in sides[side].ok_trials if name in trial.stages],
            )
            for name in shown
        ]
        for side, stages in seconds.items()
    }
    rows = [
        Row(
            name, " → ".join(format_duration(stages[name]) if name in stages else "none" for stages in seconds.values())
        )
        for name in shown
    ]
    colours = {side: GREY if side.startswith("base") else STRONG_BLUE for side in series}

    def draw(sheet: Sheet) -> None:
        spreads = [spread for side in series.values() for spread in side]
        sheet.legend([*(swatch(side, colour) for side, colour in colours.items()), *spread_keys(spreads)])
        axes, centres = sheet.rows(rows, unit.label, 7.5 * len(series))
        for index, side in enumerate(series):
            offset = 7.5 * (index - (len(series) - 1) / 2)
            draw_bars(axes, [y + offset for y in centres], series[side], [colours[side]] * len(rows), height=7)
        axes.set_xlim(*limits(spreads))

    slowest = {side: _slowest(sides[side], stages) for side, stages in seconds.items()}
    side, (name, share) = next(iter(slowest.items()))
    title = f"The {name} stage takes {share:.0%} of the {side} run"
    if side == "baseline" and "recommended" in slowest:
        title += "; once tuned, {} takes {:.0%}".format(*slowest["recommended"])
    some = f"The {len(shown)} longest of {len(names):,} stages." if len(shown) < len(names) else ""
    return Chart(title, sentences("Mean elapsed time.", some, note), draw)


def _slowest(result: Result, stages: dict[str, float]) -> tuple[str, float]:
    """The longest stage, and its share of the whole."""
    name = max(stages, key=lambda name: stages[name])
    return shortened(name), stages[name] / max(stages[name], result.mean("wall_s") or sum(stages.values()))
