"""Threads, live agents and the start of a process."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import bayes_psrl as bp

from .timing import timed

_TRIVIAL = """
import numba, xarray

@numba.njit(cache=True)
def one():
    return 1

one()
"""
_SMALL_RUN = """
import bayes_psrl as bp

bp.run(bp.envs.RandomMDP(5, 5), bp.learners.PSRL(), bp.Episodic(10, 20), n_agents=10, replicates=10)
"""


def threads() -> Iterator[Any]:
    """Two threads beside one"""

    def products(spread: Any) -> float:
        return sum(spread(lambda x: (x @ x)[0, 0], [np.ones((400, 400))] * 100))

    with ThreadPoolExecutor(2) as pool:  # a shared machine may not have two whole cores to give
        one, two = timed(products, map), timed(products, pool.map)
        yield "control: matrix products", two, {"one thread": one}
    for S, A, setting, n, R in [
        (20, 10, bp.Episodic(75, 30), 10, 200),
        (5, 5, bp.Episodic(10, 20), 10, 2000),
        (10, 5, bp.Continuing(1000), 10, 500),
        (20, 10, bp.Episodic(75, 30), 500, 1),
        (20, 10, bp.Episodic(75, 30), 2000, 1),
        (5, 5, bp.Episodic(75, 30), 20_000, 1),
        (10, 5, bp.Continuing(2000), 1000, 1),
        (10, 5, bp.Continuing(1000), 10_000, 1),
    ]:
        job = bp.envs.RandomMDP(S, A), bp.learners.PSRL(), setting
        one, two = (
            timed(bp.run, *job, n_agents=n, replicates=R, threads=k, progress=False) for k in (1, 2)
        )
        yield f"S={S} A={A} {setting} n={n} R={R}", two, {"one thread": one}


def team() -> Iterator[Any]:
    """1,000 steps of one agent in a Team, between replans, beside 1,000 of FrozenLake"""
    import gymnasium

    env, steps = gymnasium.make("FrozenLake-v1"), range(1000)
    live = bp.Team(bp.learners.PSRL(replan=10**9), 16, 4, 1, horizon=None)
    env.reset(seed=0)

    def ours() -> None:
        for _ in steps:
            live.act([0], [3])
            live.observe([0], [0.0], [3], [False], [False])

    def theirs() -> None:
        for _ in steps:
            env.step(0)

    yield "act and observe", timed(ours), {"gymnasium": timed(theirs)}


def start() -> Iterator[Any]:
    """A new process to its first result, beside numba, xarray and one trivial kernel"""
    with tempfile.TemporaryDirectory() as folder:
        timers = []
        for name, text in (("small_run.py", _SMALL_RUN), ("trivial.py", _TRIVIAL)):
            Path(folder, name).write_text(text)
            timers.append(timed(subprocess.run, [sys.executable, Path(folder, name)], check=True))
        yield "kernels cached", timers[0], {"the imports": timers[1]}
