import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.cli import query, shell, start, wait_until, write_scenario

pytest.importorskip("distributed", reason="the `cluster` extra is not installed")


def test_a_lost_workers_round_is_run_again_whole_on_another(cli, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    # Worker 1 hangs in its second trial, until it is killed.
    script = """echo "{\\"counters\\": {\\"worker\\": $WORKER, \\"lines\\": $(grep -c . "$1")}}" > "$SYNCTUNE_METRICS"
    echo x >> log$WORKER; if [ $WORKER = 1 ] && [ $(grep -c . log1) = 2 ]; then touch stuck; sleep 60; fi
    until [ -e stuck ] || [ $WORKER = 1 ]; do sleep 0.05; done"""
    catalogue = {"products": 4, "format": "jsonl"}
    write_scenario(
        command={"run": shell(script, "{catalogue}")},
        catalogue=catalogue,
        sweep={"n": [1, 2, 3]},
        measure={"repeats": 3},
    )
    with ExitStack() as stack:

        def dask(*arguments, worker=0):
            command = ["env", f"WORKER={worker}", f"DASK_TEMPORARY_DIRECTORY={tmp_path}", sys.executable, "-m", "dask"]
            process = stack.enter_context(subprocess.Popen([*command, *arguments, *local], stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", str(port))
        doomed, _ = (dask("worker", address, "--no-nanny", "--nthreads", "2", worker=number) for number in (1, 2))
        run = start("run", "s.toml", "--cluster", address)
        stack.callback(run.kill)
        wait_until(lambda: Path("stuck").exists() or run.poll() is not None)
        doomed.kill()
        _, errors = run.communicate()
    assert run.returncode == 0, errors
    assert query("SELECT count(*), count(DISTINCT (round, config)) FROM trial_results WHERE status = 'ok'") == [(9, 9)]
    assert sorted(query("SELECT DISTINCT counter, value FROM trial_counters")) == [("lines", 4), ("worker", 2)]
