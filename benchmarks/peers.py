"""The peers' side of the benchmark. It runs in their own venv, and imports nothing of ours.

Each line of input names a job and its arguments; each line of output is the seconds that it took.
Planners are set up outside the clock, and all solve to ``TOLERANCE``.
"""

import bisect
import functools
import json
import logging
import random
import sys
import time
from typing import Any

import mdpsolver
import mdptoolbox.mdp
import numpy as np
import quantecon
from rlberry import agents
from rlberry.agents.dynprog.utils import backward_induction
from rlberry.envs import FiniteMDP
from statisticalrl_learners.MDPs_discrete.UCRL2 import UCRL2
from statrl.settings.markovdecisionprocess.discrete_nostructure.agents.PSRL import PSRL

TOLERANCE = 1e-8


def rlberry_agent(P: Any, r: Any, name: str, horizon: int, episodes: int) -> Any:
    env = FiniteMDP(r, P, np.full(len(P), 1 / len(P)))
    return lambda: getattr(agents, name)(env, horizon=horizon, copy_env=False).fit(episodes)


def continuing_agent(P: Any, r: Any, name: str, steps: int) -> Any:
    """The world is stepped with plain lists, which is quicker than the peers' own environments."""
    thresholds, rewards = P.cumsum(-1)[..., :-1].tolist(), r.tolist()

    def run() -> None:
        agent, s = {"PSRL": PSRL, "UCRL2": UCRL2}[name](*r.shape, 0.05), 0
        agent.reset(s)
        for _ in range(steps):
            a = agent.play(s)
            to = bisect.bisect(thresholds[s][a], random.random())
            agent.update(s, a, float(random.random() < rewards[s][a]), to)
            s = to

    return run


def rlberry_induction(P: Any, r: Any, horizon: int) -> Any:
    return lambda: backward_induction(r, P, horizon)


def quantecon_induction(P: Any, r: Any, horizon: int) -> Any:
    problem = quantecon.markov.DiscreteDP(r, P, 1.0)
    return lambda: quantecon.markov.backward_induction(problem, horizon)


def quantecon_discounted(P: Any, r: Any, method: str) -> Any:
    problem = quantecon.markov.DiscreteDP(r, P, 0.99)
    return lambda: problem.solve(method, epsilon=TOLERANCE, max_iter=10**6)


def mdpsolver_solve(P: Any, r: Any, criterion: str) -> Any:
    model = mdpsolver.model()
    model.mdp(discount=0.99, rewards=r.tolist(), tranMatWithZeros=P.tolist())
    return lambda: model.solve(tolerance=TOLERANCE, criterion=criterion, parallel=False)


def mdptoolbox_average(P: Any, r: Any) -> Any:
    by_action = np.ascontiguousarray(P.swapaxes(0, 1))
    return mdptoolbox.mdp.RelativeValueIteration(by_action, r, TOLERANCE, 10**6).run


@functools.cache
def _world(path: str) -> tuple[Any, Any]:
    with np.load(path) as world:
        return world["P"], world["r"]


if __name__ == "__main__":
    logging.disable()
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        job, path, *arguments = json.loads(line)
        for _ in range(2):  # the first fills the processor's caches
            work = globals()[job](*_world(path), *arguments)  # afresh: solvers keep their answers
            start = time.perf_counter()
            work()
            seconds = time.perf_counter() - start
        print(seconds, file=answers, flush=True)
