"""Small runs, and users' code to put in them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import xarray as xr

import bayes_psrl as bp
from bayes_psrl import envs, learners

ROOT = Path(__file__).parents[2]
DATA = Path(__file__).parent / "data"
BUILT_IN = {"psrl": learners.PSRL(), "ucb": learners.UCB()}


def run(team=BUILT_IN, env=None, setting=None, **options):
    options = {"n_agents": [1, 3], "replicates": 12, "threads": 1, "progress": False} | options
    return bp.run(env or envs.RandomMDP(3, 2), team, setting or bp.Episodic(4, 5), **options)


def assert_same_numbers(first, second):
    xr.testing.assert_equal(first, second)
    assert {k: x.dtype for k, x in first.items()} == {k: x.dtype for k, x in second.items()}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def blocks(store):
    return sorted(store.glob("blocks/*.npz"))


def stored_replicates(store):
    return sum(len(np.load(path)["rounds"]) for path in blocks(store))


def start(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    out, err = process.communicate(timeout=300)
    assert (process.returncode, err) == (0, "")
    return out


class Plain:
    """A user's prior."""

    def __init__(self, alpha=1.0, data=None):
        self.alpha, self.data = alpha, data

    def condition(self, experience):
        return type(self)(self.alpha, experience if self.data is None else self.data + experience)

    def sample(self, n, rng):
        gammas = rng.gamma(self.alpha + self.data.counts, size=(n, *self.data.counts.shape))
        noise = rng.normal(size=gammas.shape[:3]) / np.sqrt(1 + self.data.visits)
        return {
            "transitions": gammas / gammas.sum(-1, keepdims=True),
            "rewards": self.data.reward_mean + noise,
        }
