"""Time the same CPU-bound work over and over, and add the timings to a file as one line of seconds.

python record_timings.py timings_quiet.txt
python record_timings.py timings_bursty.txt --neighbours 3 --seed 1
"""

import argparse
import multiprocessing
import random
import time
from pathlib import Path

TRIAL_S = 0.1
BURST_S = (0.2, 2.0)


def work(steps):
    started, total = time.perf_counter(), 0
    for step in range(steps):
        total += step * step % 7
    return time.perf_counter() - started


def neighbour(seed, seconds):
    """Spin and rest by turns. Neighbours with one seed burst together, like the workers of another job."""
    rng, turn = random.Random(seed), time.monotonic()
    end = turn + seconds
    while turn < end:
        turn += rng.uniform(*BURST_S)
        while time.monotonic() < turn:
            pass
        turn += rng.uniform(*BURST_S)
        time.sleep(max(turn - time.monotonic(), 0))


def record(seconds, neighbours, seed):
    steps = int(200_000 * TRIAL_S / min(work(200_000) for _ in range(20)))
    load = [multiprocessing.Process(target=neighbour, args=(seed, seconds), daemon=True) for _ in range(neighbours)]
    for process in load:
        process.start()
    timings, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        timings.append(work(steps))
    for process in load:
        process.terminate()
        process.join()
    return timings


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--seconds", type=float, default=50)
    parser.add_argument("--neighbours", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    timings = record(args.seconds, args.neighbours, args.seed)
    with args.file.open("a", encoding="utf-8") as file:
        print(*(f"{seconds:.4f}" for seconds in timings), file=file)
