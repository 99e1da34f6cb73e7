"""The checker passes right models and fails wrong ones, for the right reason."""

import pickle
import time

import numpy as np
import pytest
from scipy import stats

import bayes_psrl as bp
from bayes_psrl.models import Dirichlet, Independent, Known, Normal
from bayes_psrl.models.checking.ranks import GROUP, Ranks
from tests.priors.cases import BUILT_IN, LEVEL, ROWS, SIZE, TIED, Silent, Simulating, Stated, sized

ERRORS = ["counted twice", "sample mean", "half the variance", "ignored"]
PARTS = ["transitions", "rewards"]
slow = pytest.mark.slow


def failures(model, size=(2, 2), **options):
    with pytest.raises(bp.ModelCheckError) as caught:
        bp.check_model(model, *size, **options)
    return caught.value.report.failed


@pytest.mark.parametrize("simulations", [100, pytest.param(None, marks=slow)])
@pytest.mark.parametrize("name", BUILT_IN)
def test_built_ins_pass(name, simulations):
    report = bp.check_model(BUILT_IN[name], *SIZE, simulations=simulations)
    assert {"mean", "log_evidence", "sample_seeded"} <= report.passed.keys()
    for part in sized(BUILT_IN[name]).mean().keys() & PARTS:
        assert f"calibration of {part}" in report.passed


@pytest.mark.parametrize("size", [(1, 1), (2, 2)])
@pytest.mark.parametrize("kind", [Silent, Stated, Simulating])
def test_a_right_model_passes_and_the_report_says_what_was_skipped(kind, size):
    report = bp.check_model(kind(), *size, simulations=100)
    assert "calibration of transitions" in report.passed
    assert ("calibration of rewards" in report.passed) == (kind is not Silent)
    assert "skipped mean: not offered" in str(report)
    if kind is Silent:
        assert "simulate_rewards" in report.skipped["calibration of rewards"]


@pytest.mark.parametrize(
    "size", [(2, 2), *(pytest.param(s, marks=slow) for s in [(5, 3), (20, 10)])]
)
@pytest.mark.parametrize("kind", [Stated, pytest.param(Simulating, marks=slow)])
@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("error", ERRORS)
def test_planted_errors_fail_in_their_own_part(error, part, kind, size):
    assert list(failures(kind(error, part), size)) == [f"calibration of {part}"]


@pytest.mark.parametrize("size", [(2, 2), pytest.param((20, 10), marks=slow)])
@pytest.mark.parametrize("error", ERRORS[1:])
def test_reward_errors_that_no_noise_could_explain_fail_without_one(error, size):
    assert list(failures(Silent(error, "rewards"), size, simulations=2)) == ["response to rewards"]


def test_transitions_are_calibrated_without_a_noise():
    assert list(failures(Silent("counted twice", "transitions"))) == ["calibration of transitions"]


def test_one_wrong_pair_among_many_is_found_and_named():
    class Biased(Stated):
        def rewards(self, n, rng):
            draws = super().rewards(n, rng)
            draws[:, 3, 1] += 0.3 * (self.data.visits[3, 1] > 0)
            return draws

    assert "at [3, 1] ranks too low" in failures(Biased(), (5, 3))["calibration of rewards"]


class TwoMethods:
    def __init__(self, model):
        self.model = model

    def condition(self, experience):
        return TwoMethods(self.model.condition(experience))

    def sample(self, n, rng):
        return self.model.sample(n, rng)


@pytest.mark.parametrize(
    "name", ["normal", "normal-gamma", "beta", "known", "tied", "candidates", "nested"]
)
def test_no_noise_is_assumed_of_a_model_that_states_none(name):
    report = bp.check_model(TwoMethods(BUILT_IN[name]), *SIZE, simulations=50)
    assert ("calibration of transitions" in report.passed) == (name in ("known", "tied", "nested"))


def test_the_noise_of_a_part_without_rewards_is_not_borrowed():
    model = Independent(Known(ROWS[0], noise_sd=1), TwoMethods(Normal(noise_sd=3)))
    assert "calibration of rewards" in bp.check_model(model, *SIZE, simulations=20).skipped


def broken(**methods):
    return type("Broken", (Simulating,), methods)()


def altered(change):
    return broken(sample=lambda self, n, rng: change(Silent.sample(self, n, rng)))


def in_place(self, experience):
    vars(self).update(data=Silent.condition(self, experience).data)
    return self


def unlocking(self, experience):
    if experience.counts.any():
        experience.moments.setflags(write=True)
        experience.moments[..., 1] += 1
    return Silent.condition(self, experience)


def reusing(self, n, rng):
    buffer = vars(self).setdefault(f"buffer{n}", np.empty((n, 2, 2)))
    buffer[:] = Silent.rewards(self, n, rng)
    return buffer


def racing(self, n, rng):
    vars(self)["rng"] = rng
    time.sleep(1e-4)
    return Silent.rewards(self, n, self.rng)


def walking(self, n, rng):
    return Silent.rewards(self, n, rng)[np.arange(n) // 2]


BROKEN = {
    "shape": ("shapes and row sums", altered(lambda d: {"rewards": d["rewards"][0]})),
    "names": ("shapes and row sums", altered(lambda d: {"P": d["transitions"]})),
    "sums": ("shapes and row sums", altered(lambda d: {"transitions": 0.9 * d["transitions"]})),
    "NaN": ("shapes and row sums", altered(lambda d: {"rewards": np.nan * d["rewards"]})),
    "no result": ("shapes and row sums", broken(condition=lambda self, experience: None)),
    "own rng": (
        "seeding",
        altered(lambda d: d | {"x": np.random.default_rng().random(d["rewards"].shape)}),
    ),
    "fixed rng": (
        "seeding",
        broken(sample=lambda m, n, _: Silent.sample(m, n, np.random.default_rng(0))),
    ),
    "in place": ("immutability", broken(condition=in_place)),
    "writes data": ("immutability", broken(condition=unlocking)),
    "buffer": ("immutability", broken(rewards=reusing)),
    "race": ("thread safety", broken(rewards=racing)),
    "forgets": ("one batch against many", broken(condition=lambda m, data: type(m)(data=data))),
    "repeats": ("independent draws", broken(rewards=walking)),
    "mean": ("mean", broken(mean=lambda m: {"transitions": np.full((2, 2, 2), 0.5)})),
    "evidence": ("log_evidence", broken(log_evidence=lambda m, data: -(data.counts.sum() ** 2))),
    "seeds": (
        "sample_seeded",
        broken(sample_seeded=lambda m, s: m.sample(len(s), np.random.default_rng(s))),
    ),
    "noise": (
        "simulate_rewards",
        broken(simulate_rewards=lambda m, d, s, a, rng: rng.normal(9 + s)),
    ),
}


@pytest.mark.parametrize("name", BROKEN)
def test_each_breach_of_the_protocol_is_named(name):
    check, model = BROKEN[name]
    assert check in failures(model, simulations=2)


def test_a_chain_need_only_agree_in_law():
    class Chain(Simulating):
        def condition(self, experience):
            posterior = super().condition(experience)
            vars(posterior)["updates"] = getattr(self, "updates", 0) + 1
            return posterior

        def sample(self, n, rng):
            return super().sample(n, rng.spawn(self.updates)[-1])

        def sample_with_diagnostics(self, n, rng):
            return self.sample(n, rng), {"max_rhat": 1.0}

    passed = bp.check_model(Chain(), 2, 2).passed
    assert passed["one batch against many"] == "equal in law"
    assert passed["calibration of rewards"] == "150 simulations"


def test_forbidden_pairs_may_hold_anything():
    allowed = np.array([[1, 0], [1, 1], [0, 1]], bool)
    model = Independent(Known(ROWS[0] * allowed[..., None]), Normal())
    assert "(state, action) = (0, 1)" in failures(model, SIZE)["shapes and row sums"]
    assert not bp.check_model(model, *SIZE, allowed=allowed, simulations=20).failed


def test_the_error_keeps_its_cause_and_pickles():
    with pytest.raises(ValueError, match="FAILED  shapes and row sums: ZeroDivision") as caught:
        bp.check_model(altered(lambda draws: 1 / 0), 2, 2)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_bad_arguments():
    with pytest.raises(TypeError, match="instance"):
        bp.check_model(Dirichlet, 2, 2)
    with pytest.raises(ValueError, match="simulations"):
        bp.check_model(TIED, *SIZE, simulations=0)


def test_scores_are_standard_normal_despite_ties():
    rng = np.random.default_rng(0)
    for values in np.zeros((GROUP, 20_000)), rng.binomial(1, 0.1, (GROUP, 20_000)):
        ranks = Ranks(rng)
        ranks.add("x", values)
        assert stats.kstest(ranks.sums["x"][1], "norm").pvalue > LEVEL


@slow
def test_false_alarms_are_rare():
    alarms, seeds = 0, 300
    for seed in range(seeds):
        try:
            bp.check_model(list(BUILT_IN.values())[seed % 12], *SIZE, simulations=40, seed=seed)
        except bp.ModelCheckError:
            alarms += 1
    assert stats.binomtest(alarms, seeds, 1e-3, alternative="greater").pvalue > 1e-3
