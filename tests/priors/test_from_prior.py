"""Worlds drawn from a prior, and whether results know that they match it."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

import bayes_psrl as bp
from bayes_psrl import envs, learners
from bayes_psrl.models import Beta, Dirichlet, Independent, Known, Mixture, Normal, NormalGamma
from models import plain_numpy
from tests.priors.cases import BUILT_IN, FLAT, LEVEL, SIZE, TIED, Silent, play, sized

WHOLE = {
    name: BUILT_IN[name]
    for name in ("default", "tied", "candidates", "nested", "tied or flat", "coins or noise")
} | {
    "unknown noise": Independent(Dirichlet(), NormalGamma(shape=3)),
    "coins": Independent(Dirichlet(), Beta()),
    "plain": dataclasses.replace(plain_numpy.prior, noise_sd=2.0),
}


@dataclasses.dataclass(frozen=True)
class Spy:
    """A prior that keeps the data that a run gives it: in two episodes, one batch a replicate."""

    batches: list
    needs_rows = True

    def condition(self, experience):
        if experience.counts.any():
            self.batches.append(experience)
        return self

    def sample(self, n, rng):
        return sized(FLAT).sample(n, rng)


def truth_quantiles(prior, worlds, batches, rng):
    """Where each world's visited rewards and its fit to the data rank among posterior draws."""
    found = []
    for world, data in zip(worlds, batches, strict=True):
        draws = prior.condition(data).sample(19, rng)
        p, r = (
            np.array([world.transitions, *draws["transitions"]]),
            np.array([world.mean_rewards, *draws["rewards"]]),
        )
        quantities = np.array([
            (data.counts * np.log(p + 1e-12)).sum((1, 2, 3)),
            (data.visits * (r - data.reward_mean) ** 2).sum((1, 2)),
            (data.visits * (r - r.mean(0)) ** 2).sum((1, 2)),
        ]).round(9).T  # fmt: skip
        below, tied = (quantities < quantities[0]).sum(0), (quantities == quantities[0]).sum(0)
        found.append((below + tied * rng.random(3)) / 20)
    return found


def calibration(env, prior, replicates=300):
    batches = []
    bp.run(
        env,
        learners.PSRL(Spy(batches)),
        bp.Episodic(8, 2),
        n_agents=3,
        replicates=replicates,
        seed=0,
        threads=1,
    )
    worlds = [env.world(i, seed=0) for i in range(replicates)]
    quantiles = truth_quantiles(prior, worlds, batches, np.random.default_rng(0))
    return stats.kstest(quantiles, "uniform").pvalue.min()


@pytest.mark.parametrize("name", WHOLE)
def test_a_matched_prior_is_calibrated_on_the_data_of_a_run(name):
    assert calibration(envs.FromPrior(WHOLE[name], *SIZE), WHOLE[name]) > LEVEL


def test_a_prior_with_the_wrong_noise_is_not():
    assert calibration(envs.FromPrior(FLAT, *SIZE, reward_sd=2), FLAT) < LEVEL


def test_a_tied_law_pays_for_the_outcome_that_happened():
    rng = np.random.default_rng(0)
    rows = play(envs.FromPrior(TIED, *SIZE).sample(rng), 200, rng).rows
    assert (rows.reward == 1 - rows.next_state / 2).all()


def test_each_component_brings_its_own_noise():
    prior = Independent(
        Dirichlet(), Mixture([Known(rewards=1, noise_sd=0), Known(rewards=2, noise_sd=3)])
    )
    worlds = map(envs.FromPrior(prior, *SIZE).world, range(40))
    assert {(w.rewards[0, 0], w.reward_sd[0, 0]) for w in worlds} == {(1, 0), (2, 3)}


SHARP = Independent(Dirichlet(), Normal(1, 1e-17, 1))  # all its draws round to 1


@pytest.mark.parametrize(
    ("env", "prior", "matches"),
    [
        (envs.RandomMDP(*SIZE, reward_sd=1), None, True),
        (envs.RandomMDP(*SIZE), None, False),
        (envs.RandomMDP(*SIZE, reward_sd=2), None, False),
        (envs.FromPrior(FLAT, *SIZE), Independent(Normal(), Dirichlet()), True),
        (envs.FromPrior(FLAT, *SIZE), sized(FLAT), True),
        (envs.FromPrior(FLAT, *SIZE, reward_sd=1), FLAT, True),
        (envs.FromPrior(FLAT, *SIZE, reward_sd=0), FLAT, False),
        (envs.FromPrior(FLAT, *SIZE), Independent(Dirichlet(2), Normal()), False),
        (envs.FromPrior(FLAT, *SIZE), Independent(Dirichlet(), Normal(mean=1)), False),
        (envs.FromPrior(TIED, *SIZE), TIED, True),
        (envs.FromPrior(SHARP, *SIZE, reward_sd=5), SHARP, False),
        (envs.parallel_chains(), envs.parallel_chains().prior, True),
        (envs.FromPrior(plain_numpy.prior, *SIZE), plain_numpy.DirichletNormal(), True),
        (envs.FromPrior(plain_numpy.prior, *SIZE), WHOLE["plain"], False),
        (envs.FromPrior(FLAT, *SIZE).world(), FLAT, False),
    ],
)
def test_results_say_whether_the_prior_matches(env, prior, matches):
    results = bp.run(env, learners.PSRL(prior), bp.Episodic(2, 2), n_agents=1, replicates=1)
    assert results.prior_matches_world.item() is matches


def test_what_a_prior_lacks_is_named():
    with pytest.raises(TypeError, match=r"simulate_rewards\(\), which Silent lacks"):
        envs.FromPrior(Silent(), *SIZE)
    assert (envs.FromPrior(Silent(), *SIZE, reward_sd=2).world().reward_sd == 2).all()
    with pytest.raises(ValueError, match='draws no "rewards"'):
        env = envs.FromPrior(Independent(Dirichlet()), *SIZE, reward_sd=1)
        bp.run(env, learners.PSRL(), bp.Episodic(2, 2), n_agents=1, replicates=1)
