"""Checks that each optional method agrees with ``condition`` and ``sample``."""

import numpy as np

from ..._types import Floats
from ..protocol import PARTS, offers, shaped
from .ranks import GROUP, compare_laws
from .report import Failed, Skipped
from .subject import Subject, one, same


def _need(subject: Subject, method: str) -> None:
    if not offers(subject.prior, method):
        raise Skipped("not offered")


def _compare_mean(what: str, claimed: Floats, draws: Floats) -> None:
    """Six standard errors, and Bernstein's allowance for values too rare to have been drawn."""
    n, average = len(draws), draws.mean(0)
    slack = 6 * draws.std(0) / np.sqrt(n) + 20 * np.maximum(np.ptp(draws, axis=0), 1) / n
    wrong = ~(np.abs(claimed - average) <= slack + 1e-9 * np.abs(average))
    if wrong.any():
        cell = tuple(np.argwhere(wrong)[0].tolist())
        raise Failed(
            f"{what} is {claimed[cell]:.4g}{f' at {list(cell)}' if cell else ''}, "
            f"but {n} draws average {average[cell]:.4g}"
        )


def mean(subject: Subject) -> None:
    """It is the average of draws."""
    _need(subject, "mean")
    means = {name: np.array([x]) for name, x in subject.posterior.mean().items()}
    means = one(subject.tidy("mean()", means, 1), 0)
    for name in (name for name in PARTS if name in subject.world):
        if name not in means:
            raise Failed(f'mean() lacks "{name}"')
        _compare_mean(f'mean()["{name}"]', means[name], subject.reference[name])


def log_evidence(subject: Subject) -> None:
    """It obeys the chain rule, p(a, b) = p(a) p(b | a)."""
    _need(subject, "log_evidence")
    prior, (a, b) = subject.prior, subject.data
    whole = prior.log_evidence(a + b)
    steps = prior.log_evidence(a) + prior.condition(a).log_evidence(b)
    if not (np.isfinite(whole) and np.isclose(whole, steps, rtol=1e-6, atol=1e-6)):
        raise Failed(
            f"log p(a + b) is {whole:.8g}, but log p(a) + log p(b | a) is {steps:.8g}: give the "
            "probability of the sequence, with all constants and no multinomial coefficient"
        )


def sample_seeded(subject: Subject) -> None:
    """Each draw depends on its own seed alone, and has the law of ``sample``."""
    _need(subject, "sample_seeded")
    seeds = subject.rng.integers(2**64, size=subject.many // GROUP, dtype=np.uint64)
    draws, again = (
        subject.tidy("sample_seeded()", subject.posterior.sample_seeded(given), len(given))
        for given in (seeds, seeds[:0:-1].copy())
    )
    if not same({name: draws[name][:0:-1] for name in again.keys() & draws}, again):
        raise Failed("a seed's draw depends on the other seeds, or on more than the seed")
    compare_laws(draws, subject.reference, subject.rng, "its law is not that of sample()")


def simulate_rewards(subject: Subject) -> None:
    """Its rewards follow from the generator, and average to those of the draw."""
    if "rewards" not in subject.world:
        raise Skipped("the model draws no rewards")
    _need(subject, "simulate_rewards")
    n, seed = 2000, subject.seed()
    for s, a in subject.rng.permutation(np.argwhere(subject.layout.live))[:8]:
        arguments = subject.world, np.full(n, s), np.full(n, a)
        first, second = (
            np.asarray(subject.prior.simulate_rewards(*arguments, np.random.default_rng(seed)))
            for _ in range(2)
        )
        if first.shape != (n,):
            raise Failed(f"it returned shape {first.shape} for {n} pairs")
        if not np.array_equal(first, second):
            raise Failed("one seed gave different rewards: take all randomness from rng")
        what = f"the mean reward of (state, action) = ({s}, {a})"
        _compare_mean(what, subject.world["rewards"][s, a], first.astype(float))


def sample_with_diagnostics(subject: Subject) -> None:
    """It returns draws, and numbers by name."""
    if not subject.chains:
        raise Skipped("not offered")
    for model in subject.chains:
        posterior = model.condition(subject.data[0])
        draws, diagnostics = posterior.sample_with_diagnostics(GROUP, subject.rng)
        shaped("sample_with_diagnostics()", draws, GROUP, subject.layout)
        if not all(isinstance(k, str) and np.ndim(x) == 0 for k, x in diagnostics.items()):
            raise Failed(f"diagnostics must be numbers by name, not {diagnostics!r:.80}")
