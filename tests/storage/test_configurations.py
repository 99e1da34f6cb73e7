"""A store refuses every other configuration, and knows its own again."""

import dataclasses
import functools
import logging
import threading

import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl import envs, models
from bayes_psrl.executor import fingerprint, threads
from bayes_psrl.learners import PSRL, UCB, OptimisticPSRL
from tests.storage.cases import Plain, assert_same_numbers, run, snapshot

NEVER = 10**6  # observations: a difference that neither the probe nor a run can show


def closing_over(limit):
    class Prior(Plain):
        def sample(self, n, rng):
            return super().sample(n, rng) if self.data.counts.sum() < limit else {}

    return Prior()


def written(body, **names):
    """A prior with no source, as one typed at a prompt."""
    code = f"class Prior(Plain):\n def sample(self, n, rng):\n  {body}\n  "
    names |= {"Plain": Plain, "__name__": "__main__"}
    exec(code + "return Plain.sample(self, n, rng)", names)
    return {"team": PSRL(names["Prior"]())}


def edited(second):
    class Prior(Plain):
        if second:

            def mean(self):
                return {"rewards": self.data.reward_mean}
        else:

            def mean(self):
                return {"rewards": self.data.reward_sum}

    return Prior()


@dataclasses.dataclass(slots=True)
class Dithering:
    noise: float

    def start(self, task):
        return np.zeros((task.n_states, task.n_actions))

    def update(self, state, experience):
        return state + experience.reward_sum

    def policies(self, state, n, rng):
        return state + self.noise * rng.random((n, *state.shape))


def rarely(chance, rng):
    return bp.MDP(np.full((3, 2, 3), 1 / 3), rng.random((3, 2)) + (rng.random() < chance))


def noisy(sd):
    return bp.MDP(
        np.full((3, 2, 3), 1 / 3), np.eye(3, 2), noise=lambda s, a, g: g.normal(s == a, sd)
    )


def with_normal(transitions):
    return PSRL(models.Independent(transitions, models.Normal()))


def nudged(x):
    alpha = np.ones((3, 2, 3))
    alpha[2, 1, 0] += 1e-12 * x
    return alpha


CHANGES = {
    "seed": lambda x: {"seed": 2**100 + x},
    "size": lambda x: {"env": envs.RandomMDP(3 + x, 2)},
    "reward noise": lambda x: {"env": envs.RandomMDP(3, 2, reward_sd=x)},
    "one MDP": lambda x: {"env": envs.RandomMDP(3, 2).world(x)},
    "world's function": lambda x: {"env": envs.Sampled(functools.partial(rarely, 1e-9 * x))},
    "noise function": lambda x: {"env": noisy(1 + x)},
    "episodes": lambda x: {"setting": bp.Episodic(4, 5 + x)},
    "kind of setting": lambda x: {"setting": (bp.Episodic(4, 5), bp.Continuing(20))[x]},
    "kind of learner": lambda x: {"team": {"a": (PSRL(), UCB())[x]}},
    "parameter": lambda x: {"team": UCB(scale=1 + 1e-12 * x)},
    "entry of a prior": lambda x: {"team": with_normal(models.Dirichlet(nudged(x)))},
    "model of rewards": lambda x: {
        "team": OptimisticPSRL(rewards=models.Normal(sd=1 + x)),
        "setting": bp.Continuing(9),
    },
    "attribute": lambda x: {"team": PSRL(Plain(1 + 1e-15 * x))},
    "name": lambda x: {"team": PSRL(type("AB"[x], (Plain,), {})())},
    "closure": lambda x: {"team": PSRL(closing_over(NEVER + x))},
    "source": lambda x: {"team": PSRL(edited(x))},
    "bytecode": lambda x: written(f"assert n < {NEVER + x}"),
    "global": lambda x: written("assert n < LIMIT", LIMIT=NEVER + 0.5 * x),
    "entry of a dict": lambda x: written("assert n < P['n']", P={"n": NEVER + 0.5 * x}),
    "flag, before data": lambda x: written("FLAG and rng.random()", FLAG=x),
    "flag, in the run alone": lambda x: written("FLAG and n == 3 and rng.random()", FLAG=x),
    "own learner": lambda x: {"team": Dithering(1 + 1e-12 * x)},
}


@pytest.mark.parametrize("change", CHANGES)
def test_another_configuration_is_refused_and_the_first_still_accepted(tmp_path, played, change):
    first, files = run(store=tmp_path, **CHANGES[change](0)), snapshot(tmp_path)
    with pytest.raises(ValueError, match="was made with a different"):
        run(store=tmp_path, replicates=20, **CHANGES[change](1))
    assert snapshot(tmp_path) == files
    played.clear()
    assert_same_numbers(run(store=tmp_path, **CHANGES[change](0)), first)
    assert not played


@pytest.mark.parametrize(("when", "place"), [("==", "from the prior"), (">", "after data")])
def test_the_probe_sees_what_no_trait_shows(tmp_path, monkeypatch, when, place):
    body = f"import os; self.data.counts.sum() {when} 0 and os.getenv('TWIST') and rng.random()"
    run(store=tmp_path, **written(body))
    monkeypatch.setenv("TWIST", "1")
    with pytest.raises(ValueError, match=f"seeded draws {place}"):
        run(store=tmp_path, **written(body))


def test_other_software_is_accepted_only_while_its_numbers_agree(tmp_path, monkeypatch, played):
    first = run(store=tmp_path)
    played.clear()
    monkeypatch.setattr(fingerprint, "software", lambda: "a later release")
    assert_same_numbers(run(store=tmp_path), first)
    assert len(played) == 4  # one replicate of each job

    def drifting(*arguments, play=threads.play):
        outcome = play(*arguments)
        return outcome | {"regret": np.nextafter(outcome["regret"], 0)}

    monkeypatch.setattr(threads, "play", drifting)
    with pytest.raises(ValueError, match="no longer gives the stored numbers"):
        run(store=tmp_path, replicates=20)


class Cluttered:
    calls = 0

    def __init__(self):
        self.inner, self.lock, self.log = Plain(), threading.Lock(), logging.getLogger("prior")
        self.me, self.address, self.label, self.mark = self, id(self), repr(self), object()
        self.cache, self.sizes, self.updates, self.last = {}, [], 0, None

    def condition(self, experience):
        Cluttered.calls += 1
        self.updates, self.last = self.updates + 1, experience
        self.sizes.append(float(experience.counts.sum()))
        self.cache.setdefault(experience.n_states, np.ones(experience.n_states))
        return self.inner.condition(experience)

    def sample(self, n, rng):
        return self.inner.sample(n, rng)


def test_caches_counters_and_addresses_are_no_difference(tmp_path, played):
    used = Cluttered()
    first = run(PSRL(used), store=tmp_path)
    for prior in (used, Cluttered()):
        played.clear()
        assert_same_numbers(run(PSRL(prior), store=tmp_path), first)
        assert len(played) <= 2


def test_a_posterior_is_not_its_prior(tmp_path):
    data = bp.Experience.from_arrays([0], [0], [1.0], [1], n_states=3, n_actions=2)
    run(store=tmp_path, team=PSRL())
    with pytest.raises(ValueError, match="different learner"):
        run(store=tmp_path, team=PSRL(PSRL().prior.condition(data)))


@pytest.mark.slow
def test_a_pymc_prior_is_known_again(tmp_path, played):
    import pymc as pm

    def learner(sd):
        def build(n_states, n_actions):
            pm.Laplace("rewards", 0, sd, shape=(n_states, n_actions))

        return PSRL(models.Independent(models.Dirichlet(1), models.PyMC(build)))

    options = {"n_agents": 2, "replicates": 2, "setting": bp.Episodic(3, 2), "store": tmp_path}
    first = run(learner(1), **options)
    played.clear()
    assert_same_numbers(run(learner(1), **options), first)
    assert not played
    with pytest.raises(ValueError, match=r"build\.sd: 1 there, 2 here"):
        run(learner(2), **options)
