"""Memory, passes, bytes and scaling of fits that are not in memory.

    python -m benchmarks.large_data streamed 5000000 50000000
    python -m benchmarks.large_data cluster 1000000 4000000

Each streamed fit runs in a process of its own, so that its peak memory is its alone.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

import oddsmith
from oddsmith.progress import reporting

LEVELS = (2, 3, 5, 8, 12, 20)
FILE_ROWS = 1_000_000


def mixed_rows(rows, seed):
    """An outcome and 20 predictors: 10 real numbers, 4 whole numbers and 6 texts."""
    rng = np.random.default_rng(seed)
    columns, log_odds = {}, np.full(rows, -1.0)
    for index in range(10):
        values = rng.normal(size=rows)
        columns[f"real{index}"] = values * 10 ** (index % 3) + index
        log_odds += 0.4 * np.cos(index) * values
    for index in range(4):
        columns[f"whole{index}"] = values = rng.integers(0, 100, rows)
        log_odds += 0.004 * np.sin(index) * (values - 50)
    for index, count in enumerate(LEVELS):
        codes = rng.integers(0, count, rows)
        columns[f"text{index}"] = pl.Series([f"level{code}" for code in range(count)]).gather(codes)
        log_odds += 0.3 * np.sin(codes + index)
    return pl.DataFrame(columns | {"y": (rng.logistic(size=rows) < log_odds).astype(np.int8)})


def write_parquet(folder, rows):
    """One file, made a million rows at a time."""
    parts = []
    for seed, start in enumerate(range(0, rows, FILE_ROWS)):
        parts.append(Path(folder, f"part-{seed}.parquet"))
        mixed_rows(min(FILE_ROWS, rows - start), seed).write_parquet(parts[-1])
    pl.scan_parquet(parts).sink_parquet(path := Path(folder, "rows.parquet"))
    for part in parts:
        part.unlink()
    return path


def counted_fit(data, **options):
    """The model, its number of passes and its time."""
    passes = []

    @contextmanager
    def reporter(description, total):
        passes.append(description.startswith("Pass"))
        yield lambda steps=1: None

    start = time.perf_counter()
    with reporting(reporter):
        model = oddsmith.fit(data, "y", **options)
    return model, sum(passes), time.perf_counter() - start


def measure_here(path):
    import psutil

    _model, passes, seconds = counted_fit(path, memory="1GB")
    # The peak in getrusage would include that of the process which started this one.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    peak = int(status["VmHWM"].split()[0]) * 1024
    print(json.dumps([passes, seconds, peak, psutil.Process().io_counters().write_chars]))


def streamed(sizes):
    print("| rows | passes | time | peak memory | temporary file |\n|---|---|---|---|---|")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "benchmarks.large_data", "here", str(write_parquet(folder, rows))]
            passes, seconds, peak, written = json.loads(subprocess.check_output(command))
        print(f"| {rows:,} | {passes} | {seconds:.1f} s | {peak / 1e6:.0f} MB | {written / rows:.0f} B a row |")


def local_cluster():
    from distributed import LocalCluster

    return LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def cluster(sizes):
    import psutil

    print("| rows | rounds | time | on the network | held by workers |\n|---|---|---|---|---|")
    with local_cluster() as workers, tempfile.TemporaryDirectory() as folder:
        oddsmith.fit(write_parquet(folder, 200_000), "y", scheduler=workers.scheduler_address)  # loads the libraries
        for rows in sizes:
            path = write_parquet(folder, rows)
            before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
            model, rounds, seconds = counted_fit(path, scheduler=workers.scheduler_address)
            sent = psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before
            held = sum(worker.nbytes for worker in workers.scheduler.workers.values())
            del model
            print(f"| {rows:,} | {rounds} | {seconds:.1f} s | {sent / 1e6:.1f} MB | {held / rows:.0f} B a row |")


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    if job == "here":
        measure_here(*arguments)
    else:
        {"streamed": streamed, "cluster": cluster}[job](list(map(int, arguments)))
