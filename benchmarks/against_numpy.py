"""``bp.run`` with PSRL beside careful batched NumPy, on one thread."""

from collections.abc import Iterator
from typing import Any

import bayes_psrl as bp
from bayes_psrl import Continuing, Episodic

from . import numpy_baseline
from .timing import timed

PAPER = [
    (5, 5, Episodic(10, 20)),
    (5, 5, Episodic(75, 30)),
    (20, 10, Episodic(10, 20)),
    (20, 10, Episodic(75, 30)),
    (10, 5, Continuing(1000)),
    (10, 5, Continuing(2000)),
]


def _job(S: int, A: int, setting: Any, n: int, R: int, noise: float = 0, prior: Any = None) -> Any:
    def ours() -> None:
        env, learner = bp.envs.RandomMDP(S, A, noise), bp.learners.PSRL(prior)
        bp.run(env, learner, setting, n_agents=n, replicates=R, threads=1, progress=False)

    if setting.horizon:
        length = f"K={setting.episodes} H={setting.horizon}"
        theirs = timed(
            numpy_baseline.episodic, S, A, setting.episodes, setting.horizon, n, R, noise
        )
    else:
        length = f"T={setting.steps}"
        theirs = timed(numpy_baseline.continuing, S, A, setting.steps, n, R, noise)
    name = f"S={S} A={A} {length} n={n} R={R}" + " noisy" * bool(noise)
    return name, timed(ours), {"numpy_baseline": theirs}


def paper() -> Iterator[Any]:
    """PSRL on the paper's six settings"""
    return (_job(*setting, n, 50) for setting in PAPER for n in (1, 10, 100))


def grid() -> Iterator[Any]:
    """PSRL from small to large, with odd sizes and noisy rewards"""
    yield _job(3, 2, Episodic(5, 10), 1, 10)
    yield _job(3, 2, Episodic(3, 20), 1, 1000)
    yield _job(3, 2, Episodic(10, 20), 1, 10)
    yield _job(3, 2, Episodic(10, 20), 1, 1000, noise=1)
    yield _job(3, 3, Episodic(7, 40), 1000, 10)
    yield _job(7, 3, Episodic(23, 25), 13, 100, noise=1)
    yield _job(17, 4, Episodic(5, 30), 1, 1000)
    yield _job(13, 7, Episodic(30, 10), 1000, 10, noise=1)
    yield _job(47, 5, Episodic(20, 10), 7, 30)
    yield _job(101, 3, Episodic(50, 10), 1, 10, noise=1)
    yield _job(200, 4, Episodic(10, 10), 1, 10)
    yield _job(200, 5, Episodic(40, 4), 10, 10)
    yield _job(3, 2, Continuing(500), 1, 10)
    yield _job(3, 2, Continuing(1000), 1, 1000, noise=1)
    yield _job(4, 3, Continuing(1000), 1000, 10)
    yield _job(11, 3, Continuing(3000), 17, 100, noise=1)
    yield _job(23, 7, Continuing(300), 1000, 10)
    yield _job(53, 4, Continuing(500), 3, 10)
    yield _job(200, 3, Continuing(100), 1, 10, noise=1)
    yield _job(200, 2, Continuing(50), 10, 10)


def own_model() -> Iterator[Any]:
    """The default prior as a user's NumPy model"""
    from models.plain_numpy import prior

    yield _job(10, 5, Episodic(10, 20), 10, 50, prior=prior)
    yield _job(10, 2, Episodic(5, 20), 10, 100, prior=prior)
    yield _job(10, 2, Episodic(10, 20), 10, 100, prior=prior)
    yield _job(10, 2, Episodic(20, 20), 10, 200, prior=prior)
    yield _job(20, 10, Episodic(10, 20), 10, 20, prior=prior)
    yield _job(20, 10, Episodic(75, 10), 100, 10, prior=prior)
    yield _job(61, 3, Episodic(15, 10), 30, 10, prior=prior)
    yield _job(10, 5, Continuing(1000), 10, 50, prior=prior)
    yield _job(10, 5, Continuing(1000), 100, 20, prior=prior)
