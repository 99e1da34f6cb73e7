"""The cost of one posterior update with models.PyMC, against a call of pm.sample.

    python benchmarks/pymc_updates.py [--repeats 4] [--agents 50]

An update hands `agents` draws to a team after new data. Both sides get the same prior, the same
data in sufficient statistics and one core, take turns, and are timed in CPU seconds after a first
call that fills the compilers' caches. One estimator scores the draws: the median bulk effective
sample size over the entries of "transitions" or "rewards", at most the number of draws. Each ratio
is pm.sample's cost per effective draw over ours:

- "lean": against its cheapest use, two chains with just the team's draws and no diagnostics;
- "usual": against its defaults on four cores or more, 4 × 1,000 draws with diagnostics, of which
  the team gets its share;
- "all kept": the same call credited with all 4,000 draws, against an update of 4,000 draws.
"""

import argparse
import logging
import time
import warnings

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from arviz_stats.base import array_stats

from bayes_psrl.experience import Experience
from bayes_psrl.models.pymc import PyMC

S, A = 5, 3
STEPS = 300  # observations per update
UPDATES = 25  # in one turn, so that the few that need a second try count at their rate


def flat_dirichlet(n_states, n_actions):
    pm.Dirichlet("transitions", np.ones((n_states, n_actions, n_states)))


def sparse_dirichlet(n_states, n_actions):
    pm.Dirichlet("transitions", np.full((n_states, n_actions, n_states), 0.02))


def hierarchical_dirichlet(n_states, n_actions):
    centre = pm.Dirichlet("centre", np.ones(n_states))
    concentration = pm.LogNormal("concentration", np.log(n_states), 1)
    pm.Dirichlet("transitions", concentration * centre, shape=(n_states, n_actions, n_states))


def slippery_chain(n_states, n_actions):
    slip = pm.Beta("slip", 1, 1)
    goal = np.clip(np.arange(n_states)[:, None] + np.arange(n_actions) - 1, 0, n_states - 1)
    places = np.eye(n_states)
    pm.Deterministic("transitions", (1 - slip) * places[goal] + slip * places[0])


def student_t_means(n_states, n_actions):
    pm.StudentT("rewards", nu=3, shape=(n_states, n_actions))


BUILDS = [flat_dirichlet, sparse_dirichlet, hierarchical_dirichlet, slippery_chain, student_t_means]


def simulate(prior, rng):
    """Random pairs' outcomes in a world drawn from the prior."""
    draw = prior.condition(Experience.empty(S, A)).sample(1, rng)
    rows = draw.get("transitions", np.full((1, S, A, S), 1 / S))[0]
    means = draw.get("rewards", np.zeros((1, S, A)))[0]
    state, action = rng.integers(S, size=STEPS), rng.integers(A, size=STEPS)
    next_state = rng.multinomial(1, rows[state, action]).argmax(axis=1)
    reward = rng.normal(means[state, action])
    return Experience.from_arrays(state, action, reward, next_state, n_states=S, n_actions=A)


def by_pm_sample(build, data, settings, rng):
    """Draws [draw, ...] from chains laid end to end."""
    with pm.Model() as model:
        build(S, A)
        name = "transitions" if "transitions" in model.named_vars else "rewards"
        if name == "transitions":
            logp = data.counts * pt.log(pt.switch(data.counts > 0, model[name], 1))
        else:
            logp = -data.visits * (data.reward_mean - model[name]) ** 2 / 2
        pm.Potential("likelihood", logp.sum())
        trace = pm.sample(cores=1, random_seed=rng, progressbar=False, **settings)
    return np.concatenate(trace.posterior[name].values)


def by_update(prior, data, draws, rng):
    result = prior.condition(data).sample(draws, rng)
    return result.get("transitions", result.get("rewards"))


def timed(function, *arguments, calls=1):
    """The mean time of a call, and the draws of the last."""
    start = time.process_time()
    for _ in range(calls):
        draws = function(*arguments)
    return (time.process_time() - start) / calls, draws


def cost(runs):
    """CPU ms per call, and per effective draw. The runs share their data, so they pool."""
    seconds, draws = (np.array(column) for column in zip(*runs, strict=True))
    series = np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0)
    ess = np.median(array_stats.ess(series[series.std(axis=(1, 2)) > 1e-12], method="bulk"))
    return 1e3 * seconds.mean(), 1e3 * seconds.sum() / min(ess, series[0].size)


def measure(build, agents, repeats, rng):
    prior = PyMC(build)
    data = simulate(prior, rng)
    lean = {"draws": -(-agents // 2), "chains": 2, "compute_convergence_checks": False}
    first, _ = timed(by_update, prior, data, agents, rng)
    by_pm_sample(build, data, {**lean, "tune": 10}, rng)
    runs = {"ours": [], "lean": [], "all": []}
    for _ in range(repeats):
        runs["ours"].append(timed(by_update, prior, data, agents, rng, calls=UPDATES))
        runs["lean"].append(timed(by_pm_sample, build, data, lean, rng))
        runs["all"].append(timed(by_pm_sample, build, data, {"chains": 4}, rng))
    runs["ours, all"] = [timed(by_update, prior, data, 4000, rng)]
    # Random shares stand in for repeats, as the estimator is harsher on fewer draws. They hide
    # any autocorrelation, which favours pm.sample.
    runs["usual"] = [(seconds, rng.permutation(draws)[:agents]) for seconds, draws in runs["all"]]
    call, each = ({name: cost(run)[i] for name, run in runs.items()} for i in range(2))
    return {
        "first call, s": first,
        "update, ms": call["ours"],
        "its effective draws": call["ours"] / each["ours"],
        "lean, ms": call["lean"],
        "usual, ms": call["usual"],
        "× lean": each["lean"] / each["ours"],
        "× usual": each["usual"] / each["ours"],
        "× all kept": each["all"] / each["ours, all"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=4)
    parser.add_argument("--agents", type=int, default=50)
    parser.add_argument("--only", default="", help="run the priors whose name contains this")
    options = parser.parse_args()
    logging.disable(logging.ERROR)  # pm.sample's reports
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    table = {
        build.__name__: measure(build, options.agents, options.repeats, rng)
        for build in BUILDS
        if options.only in build.__name__
    }
    print(f"PyMC {pm.__version__}, S={S}, A={A}, {options.agents} draws an update")
    print(pd.DataFrame(table).T.to_string(float_format="{:,.1f}".format))


if __name__ == "__main__":
    main()
