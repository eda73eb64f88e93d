"""Starts commands and waits for them. It is run as a script, and stays tiny on purpose.

A child inherits its parent's peak memory, and waiting with a timeout polls. So commands are started from here, with a
blocking wait, while the harness watches the clock and samples the process tree.
"""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time

_running: list[int] = []


def _say(**message: object) -> None:
    print(json.dumps(message), flush=True)


def _listen(requests: "queue.Queue[str]") -> None:
    for line in sys.stdin:
        requests.put(line)
    for pid in _running:  # the harness is gone
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(pid)], capture_output=True, check=False)
        else:
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
    os._exit(0)


def _launch(arguments: list[str], folder: str, environment: dict[str, str], output: str) -> None:
    with open(output, "wb") as log:  # noqa: PTH123
        started = time.perf_counter()
        try:
            process = subprocess.Popen(
                arguments,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            _say(error=str(error))
            return
    _running.append(process.pid)
    _say(pid=process.pid)
    if sys.platform == "win32":
        code, cpu_s, rss_bytes = process.wait(), 0.0, 0
    else:
        _, status, usage = os.wait4(process.pid, 0)
        code = process.returncode = os.waitstatus_to_exitcode(status)
        cpu_s, rss_bytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    wall_s = time.perf_counter() - started
    _running.clear()
    _say(code=code, wall_s=wall_s, cpu_s=cpu_s, rss_bytes=rss_bytes)


if __name__ == "__main__":
    pending: "queue.Queue[str]" = queue.Queue()
    threading.Thread(target=_listen, args=(pending,), daemon=True).start()
    while True:
        _launch(**json.loads(pending.get()))
