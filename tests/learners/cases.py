"""What the tests of learners share."""

import numpy as np

import bayes_psrl as bp
from bayes_psrl import learners
from bayes_psrl._compiled.tiles import pack
from bayes_psrl._compiled.variates import Members
from bayes_psrl.learners.custom import as_built_in
from bayes_psrl.planning.batch import Policies
from bayes_psrl.tally import Evidence

TABLE_1 = [
    (5, 5, bp.Episodic(10, 20)),
    (5, 5, bp.Episodic(75, 30)),
    (20, 10, bp.Episodic(10, 20)),
    (20, 10, bp.Episodic(75, 30)),
]
TABLE_2 = [(10, 5, bp.Continuing(1000)), (10, 5, bp.Continuing(2000))]
BASELINES = ["UCB", "UCRL2", "UCBVI", "RLSVI"]
LEARNING = ["PSRL", "SeedSampling", "OptimisticPSRL", *BASELINES]
EVERY = [*LEARNING, "Greedy", "Random"]


def suits(name, setting):
    return name not in (["OptimisticPSRL"] if setting.horizon else ["UCBVI", "RLSVI"])


def pairings(names, *settings):
    return [(name, setting) for name in names for setting in settings if suits(name, setting)]


def run(env, learner, setting, n_agents=1, replicates=100, **options):
    """Results without the axes of length 1. A learner may be given by name, for its defaults."""
    learner = getattr(learners, learner)() if isinstance(learner, str) else learner
    options = {"threads": 1, "progress": False} | options
    results = bp.run(env, learner, setting, n_agents=n_agents, replicates=replicates, **options)
    return results.squeeze([dim for dim in ("learner", "n_agents") if results.sizes[dim] == 1])


def final(*args, **options):
    return run(*args, **options).regret.isel(step=-1).values


def halves(results):
    """Each replicate's regret in the first and the second half."""
    regret = results.regret
    first = regret.sel(step=int(regret.step[-1]) // 2).values
    return first, regret.isel(step=-1).values - first


def error(values):
    return np.std(values, ddof=1) / np.sqrt(np.size(values))


def assert_below(small, large):
    """The mean of ``small`` is lower, by three standard errors of the paired difference."""
    margin = large - small
    assert margin.mean() > 3 * error(margin), (np.mean(small), np.mean(large), error(margin))


def assert_alike(a, b):
    assert abs(np.mean(a - b)) <= 4 * error(a - b) + 1e-9, (np.mean(a), np.mean(b), error(a - b))


class Bench:
    """One team of a learner, fed by hand."""

    def __init__(self, learner, layout, horizon=None, steps=1000):
        self.layout, self.horizon, self.evidence = layout, horizon, Evidence(1, layout)
        task = learners.Task(layout, 1, horizon, steps)
        self.player = as_built_in(learner)._start(task, self.evidence, None)

    def feed(self, counts, reward_mean):
        """A tally that is not kept apart is overwritten, so most learners take one batch only."""
        fresh, visits = self.evidence.fresh, counts.sum(-1)
        fresh.tiles[:] = pack(counts[None])
        fresh.visits[:], fresh.reward_mean[:] = visits, np.where(visits, reward_mean, 0)
        self.evidence.pool(np.arange(1))
        self.player.update(np.arange(1))
        self.evidence.forget(np.arange(1))
        return self

    def choices(self, seed=0):
        """``[steps to go - 1, S, A]``: the actions that a plan leaves open."""
        policies, slot = Policies.empty(1, self.layout, self.horizon), np.arange(1)
        self.player.plan(Members(slot, np.array([seed], np.uint64)), slot, policies)
        stages = np.minimum(np.arange(self.horizon or 1), policies.depth[0] - 1)
        actions = np.arange(self.layout.n_actions)
        words = policies.masks[0, stages][:, actions // 32, : self.layout.n_states]
        return (words.swapaxes(1, 2) >> actions % 32 & 1).astype(bool)
