"""The cost of one posterior update with models.PyMC, against a call of pm.sample.

    python benchmarks/pymc_updates.py [--repeats 3] [--agents 50]

An update hands `agents` draws to a team after new data. Both sides get the same prior, the same
data and one core, take turns, and are timed in CPU seconds after a first call that fills the
compilers' caches. The draws handed over are scored by one estimator: the least bulk effective
sample size over the entries of "transitions" or "rewards", pooled over the repeats, and at most
the number of draws. pm.sample gets the likelihood in sufficient statistics, as we do, and runs as

- "team": its default warm-up and two chains, with as many draws as the team needs;
- "default": its default 2 × 1,000 draws, thinned to the team's size.

"ratio" is the cost per effective draw of the cheaper of the two, over ours. "all kept" is the same
ratio when pm.sample is credited with all 2,000 draws, and models.PyMC is asked for as many.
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


def by_pm_sample(build, data, draws, rng):
    """Draws [draw, ...] from two chains laid end to end."""
    with pm.Model() as model:
        build(S, A)
        name = "transitions" if "transitions" in model.named_vars else "rewards"
        if name == "transitions":
            logp = data.counts * pt.log(pt.switch(data.counts > 0, model[name], 1))
        else:
            logp = -data.visits * (data.reward_mean - model[name]) ** 2 / 2
        pm.Potential("likelihood", logp.sum())
        trace = pm.sample(
            draws // 2,
            chains=2,
            cores=1,
            random_seed=rng,
            progressbar=False,
            compute_convergence_checks=False,
        )
    return np.concatenate(trace.posterior[name].values)


def by_update(prior, data, draws, rng):
    result = prior.condition(data).sample(draws, rng)
    return result.get("transitions", result.get("rewards"))


def timed(function, *arguments):
    start = time.process_time()
    draws = function(*arguments)
    return time.process_time() - start, draws


def cost(runs):
    """CPU ms per call, and per effective draw. The runs share their data, so they pool."""
    seconds, draws = (np.array(column) for column in zip(*runs, strict=True))
    series = np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0)
    ess = array_stats.ess(series[series.std(axis=(1, 2)) > 1e-12], method="bulk").min()
    return 1e3 * seconds.mean(), 1e3 * seconds.sum() / min(ess, series[0].size)


def measure(build, agents, repeats, rng):
    prior = PyMC(build)
    data = simulate(prior, rng)
    first, _ = timed(by_update, prior, data, agents, rng)
    by_pm_sample(build, data, agents, rng)
    runs = {"ours": [], "ours, long": [], "team": [], "long": []}
    for _ in range(repeats):
        runs["ours"].append(timed(by_update, prior, data, agents, rng))
        runs["team"].append(timed(by_pm_sample, build, data, agents, rng))
        runs["ours, long"].append(timed(by_update, prior, data, 2000, rng))
        runs["long"].append(timed(by_pm_sample, build, data, 2000, rng))
    keep = np.linspace(0, 1999, agents).astype(int)
    runs["default"] = [(seconds, draws[keep]) for seconds, draws in runs["long"]]
    costs = {name: cost(run) for name, run in runs.items()}
    rival = min(costs["team"], costs["default"], key=lambda pair: pair[1])
    return {
        "first call, s": first,
        "update, ms": costs["ours"][0],
        "per eff. draw": costs["ours"][1],
        "pm.sample, ms": rival[0],
        "its per eff. draw": rival[1],
        "ratio": rival[1] / costs["ours"][1],
        "all kept": costs["long"][1] / costs["ours, long"][1],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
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
    print(pd.DataFrame(table).T.to_string(float_format="{:,.3f}".format))


if __name__ == "__main__":
    main()
