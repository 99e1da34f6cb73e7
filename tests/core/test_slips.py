"""A newcomer's slips are refused, above all those that would otherwise pass as results."""

import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl import envs, learners, models

WORLD = envs.RandomMDP(3, 2)


def run(learner, env=WORLD, replicates=3):
    return bp.run(env, learner, bp.Episodic(5, 4), replicates=replicates, threads=1)


def psrl(rewards):
    return learners.PSRL(models.Independent(models.Dirichlet(), rewards))


class Rewards:
    def __init__(self, total=0.0):
        self.total = total

    def condition(self, experience):
        return type(self)(self.total + experience.reward_sum)

    def sample(self, n, rng):
        return {"rewards": self.total + rng.normal(size=(n, 3, 2))}


class ReturnsItself(Rewards):
    def condition(self, experience):
        self.total = self.total + experience.reward_sum
        return self


class AddsInPlace(Rewards):
    def condition(self, experience):
        posterior = AddsInPlace(self.total)
        posterior.total += experience.reward_sum
        return posterior


class OwnGenerator(Rewards):
    def sample(self, n, rng):
        return super().sample(n, np.random.default_rng())


class Myopic:
    def start(self, task):
        return np.zeros((3, 2))

    def update(self, state, experience):
        state += experience.reward_sum
        return state

    def policies(self, state, n, rng):
        state += rng.normal(size=(3, 2))
        return state[None]


class OneState(Myopic):
    def start(self, task):
        self.table = np.zeros((3, 2))

    def update(self, state, experience):
        self.table += experience.reward_sum

    def policies(self, state, n, rng):
        return self.table[None]


class Unseeded(Myopic):
    def policies(self, state, n, rng):
        return super().policies(state, n, np.random.default_rng())


@pytest.mark.parametrize("replicates", [1, 3])
@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (psrl(ReturnsItself()), r"ReturnsItself.condition\(\) changed the model"),
        (psrl(AddsInPlace()), r"AddsInPlace.condition\(\) changed the model"),
        (psrl(OwnGenerator()), r"OwnGenerator.sample\(\) gave different results for one seed"),
        (OneState(), r"OneState.update\(\) changed the policies of another replicate"),
        (Unseeded(), r"Unseeded.policies\(\) gave different results for one seed"),
    ],
)
def test_shared_state_and_stray_randomness_are_refused(learner, message, replicates):
    with pytest.raises(ValueError, match=message):
        run(learner, replicates=replicates)


def test_what_the_protocols_allow_is_not_refused():
    class Littered(Rewards):
        def sample(self, n, rng):
            draws = super().sample(n, rng)
            draws["rewards"][:, 0, 1] = np.random.default_rng().normal()
            return draws

    world = WORLD.sample(0)
    masked = bp.MDP(world.transitions, world.rewards, allowed=np.arange(6).reshape(3, 2) != 1)
    assert run(psrl(Littered()), masked).regret.equals(run(psrl(Rewards()), masked).regret)
    assert run(Myopic(), replicates=1).regret.equals(run(Myopic()).regret.sel(replicate=[0]))


def test_worlds_must_come_from_the_generator_given():
    with pytest.raises(ValueError, match="Sampled gave different results for one seed"):
        envs.Sampled(lambda rng: WORLD.sample())
    with pytest.raises(ValueError, match="FromPrior gave different results for one seed"):
        envs.FromPrior(psrl(OwnGenerator()).prior, 3, 2, reward_sd=1)
    with pytest.raises(TypeError, match="Sampled takes a function"):
        envs.Sampled(WORLD.sample(0))
    with pytest.raises(TypeError, match="call it to get one"):
        run(learners.PSRL(), envs.river_swim)


def test_rows_that_were_not_asked_for_are_explained():
    class Prior(Rewards):
        def condition(self, experience):
            return Prior(experience.rows.reward.sum())

    class Learner(Myopic):
        def update(self, state, experience):
            return state + experience.rows.reward.sum()

    for learner, name in (psrl(Prior()), "Prior"), (Learner(), "Learner"):
        with pytest.raises(AttributeError) as caught:
            run(learner)
        assert caught.value.__notes__ == [
            f"experience.rows is None unless {name} sets needs_rows = True"
        ]
