"""A user's script, with its prior in ``__main__``: sweep.py OUT REPLICATES STORE [START_METHOD]."""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import bayes_psrl as bp


class Slow:
    def __init__(self, inner):
        self.inner, self.mark, self.tags = inner, object(), {"a", "b", "c"}

    def condition(self, experience):
        return Slow(self.inner.condition(experience))

    def sample(self, n, rng):
        time.sleep(0.002)
        return self.inner.sample(n, rng) | {"spare": np.zeros(n)}


def sweep(replicates, **options):
    team = {"own": bp.learners.PSRL(Slow(bp.learners.PSRL().prior)), "ucb": bp.learners.UCB()}
    options |= {"n_agents": [1, 3], "replicates": replicates, "threads": 1, "progress": False}
    return bp.run(bp.envs.RandomMDP(3, 2), team, bp.Episodic(4, 5), **options)


if __name__ == "__main__":
    out, replicates, store, *how = sys.argv[1:]
    pool = ProcessPoolExecutor(1, multiprocessing.get_context(*how)) if how else None
    bp.save(sweep(int(replicates), store=store, executor=pool), out)
