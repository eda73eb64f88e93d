"""The objective against each batch size, or against any other numeric setting, a panel each."""

from synctune.analysis.ranking import Result
from synctune.report.drawing import Chart
from synctune.report.evidence import Evidence, along, number
from synctune.report.marks import curve_key, draw_curve, limits, spread_keys, spread_of, unit_for
from synctune.report.phrases import held_at, held_together, on_workload, sentences, strongest_setting
from synctune.report.sheet import Sheet
from synctune.report.style import MUTED, SMALL_SIZE

_MOST_PANELS = 8


def batches(evidence: Evidence) -> Chart | None:
    return _chart(evidence, [name for name in evidence.numeric_settings if "batch" in name.lower()])


def others(evidence: Evidence) -> Chart | None:
    return _chart(evidence, [name for name in evidence.numeric_settings if "batch" not in name.lower()])


def _chart(evidence: Evidence, settings: list[str]) -> Chart | None:
    info, ranking = evidence.info, evidence.widest
    if info.kind == "tune":  # A search leaves chance neighbours, which make no curve.
        return None
    groups: dict[str, list[Result]] = {}
    for setting in settings:
        if setting != ranking.thread_setting and (slices := ranking.slices(setting)):
            groups[setting] = along(slices[0], setting)
        if len(groups) == _MOST_PANELS:
            break
    if not groups:
        return None
    unit = unit_for(info.objective, (result.value for group in groups.values() for result in group))
    curves = {name: [spread_of(ranking, r, info.objective, unit) for r in group] for name, group in groups.items()}
    spreads = [spread for curve in curves.values() for spread in curve]
    held = {name: held_at(ranking, group[0].config, [name]) for name, group in groups.items()}
    shared = held_together(ranking, groups)

    def draw(sheet: Sheet) -> None:
        sheet.legend([curve_key("typical"), *spread_keys(spreads)])
        for setting, _ in zip(groups, sheet.columns(len(groups)), strict=True):
            axes = sheet.plot(setting, unit.label, 210 if len(groups) == 1 else 110)
            values = [number(result, setting) for result in groups[setting]]
            draw_curve(axes, values, curves[setting])
            axes.set_ylim(*limits(curves[setting] if shared is None else spreads))
            sheet.tick_at(axes, values)
            if shared is None:
                sheet.write(held[setting], SMALL_SIZE, MUTED)

    note = sentences("Lower is better.", shared or "", on_workload(ranking))
    return Chart(strongest_setting(info, ranking, groups), note, draw)
