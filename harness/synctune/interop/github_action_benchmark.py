"""The `customSmallerIsBetter` input of github-action-benchmark."""

import json

from synctune.interop.summary import Summary


def write(summaries: list[Summary]) -> str:
    entries = [
        {
            "name": summary.name,
            "unit": "s",
            "value": summary.median_s,
            "range": f"± {(summary.slowest_s - summary.fastest_s) / 2:.3g}",
            "extra": f"median of {summary.trials}, from {summary.fastest_s:.4g} to {summary.slowest_s:.4g} s",
        }
        for summary in summaries
    ]
    return json.dumps(entries, indent=2) + "\n"
