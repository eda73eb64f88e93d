"""Wording that the charts and tables share. A difference is stated only where its interval shows it."""

from collections.abc import Collection, Sequence

from synctune.analysis.ranking import Ranking, Result
from synctune.analysis.ratios import Ratio
from synctune.records import Config, RunInfo, Trial, changes_from, format_value

_MOST_HELD = 4


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.1f}x" if ratio >= 10 else f"{ratio:.2f}x"


def change(ratio: float) -> str:
    return f"{ratio - 1:+.1%}"


def better(info: RunInfo) -> str:
    return "faster" if info.objective == "wall_s" else "lower"


def worse(info: RunInfo) -> str:
    return "slower" if info.objective == "wall_s" else "higher"


def is_shown(ratio: Ratio | None) -> bool:
    """The whole interval lies above one."""
    return bool(ratio and ratio.low and ratio.low > 1 + 1e-9)


def was_cut_off(trial: Trial) -> bool:
    """`tune` stops trials that are far behind. That is routine, and no failure."""
    return trial.status == "timeout" and trial.message.startswith("cut off")


def assignments(config: Config) -> str:
    return ", ".join(f"{name}={format_value(value)}" for name, value in config.items())


def held_at(ranking: Ranking, config: Config, free: Collection[str]) -> str:
    """What the settings that a chart does not vary were held at."""
    held = {name: config[name] for name in ranking.varied if name not in free and name in config}
    if len(held) > _MOST_HELD:
        held = changes_from(ranking.baseline_config, held)
    rest = ranking.baseline_config.keys() - {*held, *free, *ranking.workload}
    if not held:
        return "Other settings held at the baseline." if rest else ""
    return f"Held at {assignments(held)}{'; the rest at the baseline' if rest else ''}."


def on_workload(ranking: Ranking) -> str:
    return f"For {assignments(ranking.workload)}." if ranking.workload else ""


def sentences(*parts: str) -> str:
    return " ".join(part for part in parts if part)


def picked_ratio(ranking: Ranking, over: Result, under: Result, among: int) -> Ratio:
    """For a pair chosen after seeing the results, the interval must hold for every pair there was to choose."""
    return ranking.comparison.ratio(over.key, under.key, max(1, among * (among - 1) / 2))


def extremes(group: Sequence[Result]) -> tuple[Result, Result]:
    """The best and the worst."""
    ordered = sorted(group, key=lambda result: result.value or 0)
    return ordered[0], ordered[-1]


def strongest_setting(info: RunInfo, ranking: Ranking, groups: dict[str, list[Result]]) -> str:
    """The largest proven difference that one of these settings makes, within its group."""
    pairs = sum(len(group) * (len(group) - 1) / 2 for group in groups.values())
    proven = []
    for setting, group in groups.items():
        best, worst = extremes(group)
        if is_shown(ratio := ranking.comparison.ratio(worst.key, best.key, pairs)):
            good, bad = (f"{setting}={format_value(result.config[setting])}" for result in (best, worst))
            proven.append((ratio.estimate, f"{good} is {times(ratio.estimate)} {better(info)} than {bad}"))
    if proven:
        return max(proven)[1]
    subject = f"No value of {next(iter(groups))}" if len(groups) == 1 else "No value of these settings"
    return f"{subject} was shown to be {better(info)} than another"
