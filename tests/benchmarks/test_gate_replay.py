"""Replay gates over recorded timings, beside pytest-benchmark's threshold and asv's rule. Run with `-s` for the table.

A replay takes a stretch of a recording, deals its trials to base and candidate, and multiplies the candidate's by the
slowdown. The recordings are back-to-back 0.1 s trials, so ten in a row are one trial of 1 s.
"""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from synctune.analysis.gate import judge

DATA = Path(__file__).parent / "data"
GATES = 2000
PAIRS = 60
MAX_SLOWDOWN = 0.05
CHANGES = {
    "unchanged": lambda rng, shape: np.ones(shape),
    "2% slower": lambda rng, shape: np.full(shape, 1.02),
    "10% slower": lambda rng, shape: np.full(shape, 1.10),
    "doubles in a fifth": lambda rng, shape: np.where(rng.random(shape) < 0.2, 2.0, 1.0),
}


def stretches(load, slices, rng):
    """For each gate, the times of its trials in the order they ran. A recording wraps round at its end."""
    recordings = [np.array(line.split(), float) for line in (DATA / f"timings_{load}.txt").read_text().splitlines()]
    # Each recording chose its own amount of work, so put them on one scale.
    timings = np.concatenate([recording / np.percentile(recording, 10) for recording in recordings])
    index = rng.integers(len(timings), size=(GATES, 1)) + np.arange(2 * PAIRS * slices)
    return timings[index % len(timings)].reshape(GATES, 2 * PAIRS, slices).sum(axis=2)


def synctune_gate(times, factors, rng):
    base, candidate = np.moveaxis(rng.permuted(times.reshape(GATES, PAIRS, 2), axis=2), 2, 0)
    # A verdict stays as it was first reached, so one call stands for a call after every pair.
    judgements = [judge(logs, MAX_SLOWDOWN) for logs in np.log(candidate * factors / base)]
    verdicts, pairs = np.array([j.verdict for j in judgements]), np.array([j.pairs for j in judgements])
    rates = {verdict: np.mean(verdicts == verdict) for verdict in ("slower", "pass", "inconclusive")}
    return rates | {"within 10 pairs": np.mean(pairs <= 10), "mean pairs": pairs.mean()}


def pytest_benchmark_threshold(times, factors, rounds):
    """`--benchmark-compare-fail=mean:5%`: all the base's rounds, then all the candidate's."""
    base, candidate = times[:, :rounds], times[:, rounds : 2 * rounds] * factors[:, :rounds]
    return np.mean(candidate.mean(axis=1) > base.mean(axis=1) * (1 + MAX_SLOWDOWN))


def asv_rule(times, factors, samples, factor):
    """Medians `factor` apart and Mann-Whitney p < 0.002, over two rounds in the order A B B A."""
    blocks = times[:, : 2 * samples].reshape(GATES, 4, samples // 2)
    base = blocks[:, [0, 3]].reshape(GATES, samples)
    candidate = blocks[:, [1, 2]].reshape(GATES, samples) * factors[:, :samples]
    apart = np.median(candidate, axis=1) > factor * np.median(base, axis=1)
    return np.mean(apart & (mannwhitneyu(base, candidate, axis=1).pvalue < 0.002))


def replay(load, slices, change):
    rng = np.random.default_rng(1)
    times, factors = stretches(load, slices, rng), CHANGES[change](rng, (GATES, PAIRS))
    return synctune_gate(times, factors, rng) | {
        "pytest-benchmark, 10 a side": pytest_benchmark_threshold(times, factors, 10),
        "pytest-benchmark, 60 a side": pytest_benchmark_threshold(times, factors, PAIRS),
        "asv at 1.1, 20 a side": asv_rule(times, factors, 20, 1.1),
        "asv at 1.05, 60 a side": asv_rule(times, factors, PAIRS, 1 + MAX_SLOWDOWN),
    }


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("slices", [1, 10], ids=["0.1s", "1s"])
@pytest.mark.parametrize("load", ["quiet", "bursty"])
def test_replayed_gates_meet_their_error_rates(benchmark, load, slices, change):
    rates = benchmark.pedantic(replay, (load, slices, change), rounds=1)
    benchmark.extra_info.update(rates)
    cells = [f"{name} {rate:.1f}" if name == "mean pairs" else f"{name} {rate:.1%}" for name, rate in rates.items()]
    print(f"\n{load}, {slices / 10:g} s, {change}:", " | ".join(cells))

    if change == "unchanged":
        assert rates["slower"] <= 0.01
    if change == "2% slower":
        assert rates["slower"] <= 0.05
    if change == "10% slower":
        assert rates["pass"] <= 0.02
        assert slices > 1 or rates["slower"] >= 0.95
    if change == "doubles in a fifth":
        # Ten pairs hold no doubled trial 0.8 ** 10 = 10.7% of the time, and then look like unchanged code.
        assert rates["pass"] <= 0.15


MISSED = pytest.mark.xfail(strict=True, reason="one reversed pair in ten is too likely by chance: 11 / 1024 exceeds 1%")


@pytest.mark.parametrize("change", ["unchanged", pytest.param("10% slower", marks=MISSED)])
def test_99_percent_of_quiet_verdicts_come_within_10_pairs(change):
    assert replay("quiet", 1, change)["within 10 pairs"] >= 0.99
