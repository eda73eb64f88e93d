"""Bencher Metric Format: https://bencher.dev/bmf.json."""

import json

from synctune.interop.summary import Summary

_NANOSECONDS = 1e9
"""The format has no units: the built-in `latency` is in nanoseconds and `throughput` in operations a second."""


def write(summaries: list[Summary]) -> str:
    return json.dumps({summary.name: _measures(summary) for summary in summaries}, indent=2) + "\n"


def _measures(summary: Summary) -> dict[str, dict[str, float]]:
    times = (summary.median_s, summary.fastest_s, summary.slowest_s)
    measures = {"latency": _metric(*(seconds * _NANOSECONDS for seconds in times))}
    if summary.products:
        measures["throughput"] = _metric(*(summary.products / seconds for seconds in times))
    return measures


def _metric(value: float, *bounds: float) -> dict[str, float]:
    return {"value": value, "lower_value": min(bounds), "upper_value": max(bounds)}
