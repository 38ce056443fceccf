"""Races: oddsmith and its peers do one job in one run, and only the ratio counts."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Race:
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]]
    remark: Callable[[object, object], str] | None = field(default=None)
    """From our result and the fastest peer's: a word on accuracy or memory, to print beside the times."""


RACES: dict[str, Callable[[], Race]] = {}


def race(name):
    """Register a function that makes the data and gives the `Race`. Making them is not timed."""

    def register(prepare):
        RACES[name] = prepare
        return prepare

    return register


def best_time(job, seconds=2.0):
    """The least time over repeats that fill about this long, and the last result. A long job runs once."""
    times = []
    while not times or (sum(times) < seconds and len(times) < 200) or (len(times) < 2 and times[0] < 15):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def run(name):
    contest = RACES[name]()
    ours, our_result = best_time(contest.ours)
    theirs = {peer: best_time(job) for peer, job in contest.peers.items()}
    peer = min(theirs, key=lambda key: theirs[key][0])
    seconds, their_result = theirs[peer]
    remark = contest.remark(our_result, their_result) if contest.remark else ""
    print(f"| {name} | {ours:.3g} s | {peer} | {seconds:.3g} s | {seconds / ours:.1f}x | {remark} |", flush=True)
