"""The time to write a report in a fresh process, imports included, and the size of its page."""

import pickle
import subprocess
import sys

import pytest

from support.runs import large_run

WRITE = """
import pathlib, pickle, sys
from synctune.report.write import write_report
write_report(pickle.loads(pathlib.Path(sys.argv[1]).read_bytes()), pathlib.Path(sys.argv[2]))
"""


@pytest.mark.parametrize(
    ("configurations", "repeats", "most_seconds"),
    [(40, 5, 5), (500, 20, 15), (10_000, 1, 15), (2000, 50, 60)],
    ids=["200 trials", "10,000 trials", "10,000 configurations", "100,000 trials"],
)
def test_writing_a_report(benchmark, tmp_path, configurations, repeats, most_seconds):
    run = large_run(configurations, repeats)
    assert len(run.trials) == configurations * repeats
    (tmp_path / "run").write_bytes(pickle.dumps(run))
    command = [sys.executable, "-c", WRITE, tmp_path / "run", tmp_path / "report"]
    benchmark.pedantic(subprocess.run, (command,), {"check": True}, rounds=3 if len(run.trials) < 1000 else 1)
    megabytes = (tmp_path / "report" / "report.html").stat().st_size / 1e6
    benchmark.extra_info.update(page_mb=megabytes, charts=len(list(tmp_path.glob("report/*.png"))))
    assert megabytes < 5
    assert benchmark.disabled or benchmark.stats["median"] < most_seconds
