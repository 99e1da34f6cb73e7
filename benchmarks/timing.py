"""Interleaved timing. Contenders take turns, and each keeps its best time."""

import statistics
import time
from collections.abc import Callable, Iterator

Timer = Callable[[], float]  # does the job once, and returns the seconds that it took
Section = Callable[[], Iterator[tuple[str, Timer, dict[str, Timer]]]]  # job, ours, theirs by name

_SECONDS_A_JOB, _VERY_LONG = 1.0, 4.0
_LEAST_TURNS, _MOST_TURNS = 3, 200


def timed(job: Callable[..., object], *args: object, **kwargs: object) -> Timer:
    def timer() -> float:
        start = time.perf_counter()
        job(*args, **kwargs)
        return time.perf_counter() - start

    return timer


def race(timers: list[Timer]) -> list[float]:
    """The best time of each, over three turns or more; or over one, if their side is very long."""
    timers[0]()  # it may have kernels to compile, and may get no second turn
    best = [timer() for timer in timers]
    deadline = time.perf_counter() + _SECONDS_A_JOB
    for turn in range(1, _MOST_TURNS if min(best[1:]) < _VERY_LONG else 1):
        if turn >= _LEAST_TURNS and time.perf_counter() > deadline:
            break
        best = [min(old, timer()) for old, timer in zip(best, timers, strict=True)]
    return best


def report(section: Section) -> None:
    print(f"\n{section.__doc__}\n{'':58}{'ours, ms':>10}{'theirs':>11}{'ratio':>8}")
    ratios = []
    for job, ours, theirs in section():
        own, *others = race([ours, *theirs.values()])
        best, name = min(zip(others, theirs, strict=True))
        ratios.append(best / own)
        print(f"{job:58}{own * 1e3:10.3f}{best * 1e3:11.3f}{best / own:8.2f}  {name}", flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}")
