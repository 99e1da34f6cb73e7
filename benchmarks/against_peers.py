"""Learners and planners beside other libraries, which run in a venv of their own."""

import contextlib
import functools
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import bayes_psrl as bp
from bayes_psrl import models, planning

from .timing import Timer, timed

_PYTHON = os.environ.get("PEERS_PYTHON", ".venv-peers/bin/python")  # see `make benchmark`


@contextlib.contextmanager
def _peers() -> Iterator[Callable[..., Timer]]:
    """Yields ``peer(job, mdp, *arguments)``, a timer of that function of peers.py."""
    command = [_PYTHON, "-W", "ignore", str(Path(__file__).with_name("peers.py"))]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as peers,
    ):

        @functools.cache
        def saved(mdp: bp.MDP) -> str:
            path = f"{folder}/{id(mdp)}.npz"
            np.savez(path, P=mdp.transitions, r=mdp.mean_rewards)
            return path

        def ask(job: str, mdp: bp.MDP, *arguments: Any) -> float:
            print(json.dumps([job, saved(mdp), *arguments]), file=peers.stdin, flush=True)
            return float(peers.stdout.readline())

        yield lambda *request: functools.partial(ask, *request)


def _warm(*job: Any, **options: Any) -> Timer:
    """As for the peers, a first call fills the processor's caches."""
    timer = timed(*job, **options)
    return lambda: (timer(), timer())[1]


def _random(S: int, A: int, alpha: float = 1.0, **noise: Any) -> bp.MDP:
    rng = np.random.default_rng(0)
    return bp.MDP(rng.dirichlet(np.full(S, alpha), (S, A)), rng.random((S, A)), **noise)


def _sticky(S: int, A: int) -> bp.MDP:
    """Dense rows that stay put 19 times in 20."""
    mdp = _random(S, A)
    return bp.MDP(0.05 * mdp.transitions + 0.95 * np.eye(S)[:, None], mdp.rewards)


def _few_outcomes(S: int, A: int, outcomes: int) -> bp.MDP:
    mdp = _random(S, A)
    kept = mdp.transitions * (mdp.transitions >= np.sort(mdp.transitions)[..., [-outcomes]])
    return bp.MDP(kept / kept.sum(-1, keepdims=True), mdp.rewards)


def _grid(side: int) -> bp.MDP:
    """Moves slip to either side 1 time in 10. The far corner pays, and leads back to the first.

    Small costs break the ties, on which quantecon's policy iteration does not stop.
    """
    S, cells = side**2, np.indices((side, side)).reshape(2, -1).T
    beside = (cells[:, None] + np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])).clip(0, side - 1)
    moves = np.eye(S)[beside @ (side, 1)]
    transitions = 0.8 * moves + 0.1 * (np.roll(moves, 1, 1) + np.roll(moves, -1, 1))
    rewards = -0.01 * np.random.default_rng(0).random((S, 4))
    transitions[-1], rewards[-1] = np.eye(S)[0], 1
    return bp.MDP(transitions, rewards)


def learners() -> Iterator[Any]:
    """One agent beside rlberry and statrl, per replicate, with their priors"""

    def ours(world: bp.MDP, learner: Any, setting: Any, R: int) -> Timer:
        timer = _warm(bp.run, world, learner, setting, replicates=R, threads=1, progress=False)
        return lambda: timer() / R

    def psrl(alpha: float) -> Any:
        return bp.learners.PSRL(models.Independent(models.Dirichlet(alpha), models.Beta(1, 1)))

    with _peers() as peer:
        for S, A, H, K in [(20, 10, 75, 30), (7, 3, 13, 100)]:
            world, setting = _random(S, A, noise="bernoulli"), bp.Episodic(H, K)
            for name, learner, R in [
                ("PSRL", psrl(1 / S), 100),
                ("PSRL", psrl(1 / S), 1),
                ("UCBVI", bp.learners.UCBVI(reward_range=(0, 1)), 100),
                ("RLSVI", bp.learners.RLSVI(reward_range=(0, 1)), 100),
            ]:
                theirs = {"rlberry": peer("rlberry_agent", world, f"{name}Agent", H, K)}
                yield (
                    f"{name} S={S} A={A} K={K} H={H} R={R}",
                    ours(world, learner, setting, R),
                    theirs,
                )
        world, setting = _random(10, 5, noise="bernoulli"), bp.Continuing(2000)
        for name, learner, R in [
            ("PSRL", psrl(1), 100),
            ("PSRL", psrl(1), 1),
            ("UCRL2", bp.learners.UCRL2(reward_range=(0, 1), theory=True), 100),
        ]:
            library = "statrl" if name == "PSRL" else "statisticalrl-learners"
            theirs = {library: peer("continuing_agent", world, name, 2000)}
            yield f"{name} S=10 A=5 T=2000 R={R}", ours(world, learner, setting, R), theirs


def planners() -> Iterator[Any]:
    """Each planner on one MDP, beside the fastest of its peers"""
    worlds = {
        "S=4 A=2": _random(4, 2),
        "S=10 A=5": _random(10, 5),
        "S=20 A=10": _random(20, 10),
        "S=500 A=10": _random(500, 10),
        "S=61 A=5 sparse": _random(61, 5, alpha=1 / 61),
        "S=131 A=7 sparse": _random(131, 7, alpha=1 / 131),
        "S=200 A=3 sticky": _sticky(200, 3),
        "S=300 A=2 sparse": _random(300, 2, alpha=1 / 300),
        "S=500 A=4 of 5 outcomes": _few_outcomes(500, 4, 5),
        "grid S=400 A=4": _grid(20),
        "RiverSwim S=50": bp.envs.river_swim(50),
    }
    with _peers() as peer:
        for name, mdp in worlds.items():
            theirs = {p: peer(f"{p}_induction", mdp, 75) for p in ("rlberry", "quantecon")}
            yield f"horizon 75, {name}", _warm(planning.finite_horizon, mdp, 75), theirs
            theirs = {f"quantecon {m}": peer("quantecon_discounted", mdp, m) for m in ("pi", "mpi")}
            theirs["mdpsolver"] = peer("mdpsolver_solve", mdp, "discounted")
            yield f"discount 0.99, {name}", _warm(planning.discounted, mdp, 0.99), theirs
            theirs = {"pymdptoolbox": peer("mdptoolbox_average", mdp)}
            theirs["mdpsolver"] = peer("mdpsolver_solve", mdp, "average")
            yield f"average reward, {name}", _warm(planning.average_reward, mdp), theirs
