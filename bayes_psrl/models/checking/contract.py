"""Checks of what the two methods of every model promise."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..._types import Draws
from ..protocol import PARTS, check_draw, condition
from .ranks import GROUP, Ranks, comparable, compare_laws, standardised
from .report import Failed
from .subject import Subject, one, same


def valid_draws(subject: Subject) -> str:
    """The prior and a posterior draw valid parts of an MDP, and the same parts."""
    parts = [name for name in PARTS if name in subject.world]
    if not parts:
        raise Failed(f'sample() must draw "transitions" or "rewards", not {list(subject.world)}')
    check_draw("the prior's sample()", subject.world, subject.layout)
    for whose, model in ("the prior's", subject.prior), ("a posterior's", subject.posterior):
        draws = subject.sample(model, 7)
        if [name for name in PARTS if name in draws] != parts:
            raise Failed(f"sample() drew {parts} once and {list(draws)} later")
        for i in range(7):
            check_draw(f"{whose} sample()", one(draws, i), subject.layout)
    return f"it draws {' and '.join(parts)}"


def seeding(subject: Subject) -> None:
    """Draws are a function of the generator."""
    seed = subject.seed()
    for model in subject.prior, subject.posterior:
        if not same(subject.sample(model, GROUP, seed), subject.sample(model, GROUP, seed)):
            raise Failed("one seed gave different draws: take all randomness from rng")
    first = subject.sample(subject.prior, 64)
    varies = not same(first, one(first, np.zeros(64, int)))
    if varies and all(same(first, subject.sample(subject.prior, 64)) for _ in range(4)):
        raise Failed("different seeds gave the same draws: take all randomness from rng")


def immutability(subject: Subject) -> None:
    """No call changes the model, the experience or the arrays of an earlier call."""
    seed, data = subject.seed(), subject.simulate(subject.world, 20)

    def state() -> list[Draws]:
        models = subject.prior, subject.posterior, condition(subject.model, subject.empty)
        return [subject.sample(model, GROUP, seed) for model in models]

    before, arrays = state(), [data.counts, data.moments, *(data.rows or ())]
    originals = copy.deepcopy(arrays)
    for model in subject.model, subject.prior, subject.posterior:
        condition(model, data)
    if not all(map(np.array_equal, arrays, originals)):
        raise Failed("condition() changed the experience")
    if not all(map(same, before, state())):
        raise Failed("condition() changed the model: return a new one, and avoid += on its arrays")

    returned = subject.posterior.sample(GROUP, np.random.default_rng(seed))
    subject.sample(subject.posterior, GROUP)
    if not same(subject.tidy("sample()", returned, GROUP), before[1]):
        raise Failed("sample() overwrote the arrays that an earlier call returned")


def thread_safety(subject: Subject) -> None:
    """Calls from several threads give what they give from one."""

    def work(seed: int) -> Draws:
        model = condition(subject.prior, subject.data[0]) if seed % 4 == 0 else subject.posterior
        return subject.sample(model, GROUP, seed)

    seeds = range(4 if subject.chains else 64)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)  # so that threads interleave even within a short call
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(work, seeds))
    finally:
        sys.setswitchinterval(interval)
    if not all(map(same, together, map(work, seeds))):
        raise Failed("draws differ when threads share the model: keep no working state in it")


def batches(subject: Subject) -> str:
    """Conditioning on two batches in turn, with an empty one between, equals pooling them."""
    stepwise = subject.prior
    for data in subject.data[0], subject.empty, subject.data[1]:
        stepwise = condition(stepwise, data)
    seed, n = subject.seed(), subject.many // GROUP
    draws = subject.sample(stepwise, n, seed)
    if same(draws, subject.sample(subject.posterior, n, seed)):
        return "equal draws"
    finding = "condition(a).condition(b) differs from condition(a + b), as if data were lost"
    compare_laws(draws, subject.reference, subject.rng, f"{finding} or counted again")
    return "equal in law"


def independence(subject: Subject) -> None:
    """A draw is no nearer to the next in its call than to the draws of other calls."""
    ranks = Ranks(subject.rng)
    calls = [subject.sample(subject.posterior, subject.many // 8) for _ in range(4)]
    for name in (name for name in calls[0] if all(name in call for call in calls)):
        z = standardised(comparable(np.concatenate([call[name] for call in calls])))
        z = z.reshape(len(calls), -1, 2, z.shape[1])
        for distances in comparable(((z[:, :, 1] - z[0, :, 0]) ** 2).sum(-1)).T:
            ranks.add(f'the distance between successive draws of "{name}"', distances)
    ranks.judge("the draws of one call depend on each other, so agents would explore alike")
