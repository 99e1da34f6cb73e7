"""Simulation-based calibration.

Draw a world from the prior, data from that world and then draws from the posterior. If the
posterior is right, the world is exchangeable with those draws, even given the data. Ranking by
quantities that involve the data catches a posterior that ignores it, which plain ranks do not.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from ..._types import Floats
from ...experience import Experience
from ..protocol import PARTS, condition
from .ranks import GROUP, Ranks, comparable
from .report import Failed, Skipped
from .subject import Subject, one, same

_NO_NOISE = "the reward noise is unknown: add simulate_rewards(), or an attribute noise_sd"


def _against_data(name: str, group: Floats, centre: Floats, data: Experience) -> tuple[Any, Any]:
    """Each draw's fit to the data, and each cell's direction from the prior to the data."""
    if name == "transitions":
        fit: Any = (data.counts * np.log(group + 1e-12)).sum((1, 2, 3))
        return fit, np.sign(data.counts - data.visits[..., None] * centre)
    fit = -(data.visits * (group - data.reward_mean) ** 2).sum((1, 2))
    return fit, np.sign(data.visits * (data.reward_mean - centre))


def _simulate(subject: Subject) -> dict[str, Ranks]:
    found: dict[str, Ranks] = defaultdict(lambda: Ranks(subject.rng))
    typical = subject.sample(subject.prior, 4 * GROUP)
    centres = {name: typical[name].mean(0) for name in PARTS if name in typical}
    sparse, rich = min(1, 4 / subject.layout.live.sum()), 10 + subject.layout.n_states
    for i in range(subject.simulations):
        if i % GROUP == 0:
            worlds = subject.sample(subject.prior, GROUP)
        world = one(worlds, i % GROUP)
        data = subject.simulate(world, (1, rich, sparse, rich)[i % 4])
        draws = subject.sample(condition(subject.prior, data), GROUP - 1)
        for name, example in typical.items():
            absent = np.full((GROUP - 1, *example.shape[1:]), np.nan)  # as in a Mixture
            group = np.concatenate([[world.get(name, absent[0])], draws.get(name, absent)])
            ranks = found[name if name in PARTS else "others"]
            what = f'the true "{name}" after {"much" if i % 2 else "little"} data'
            z = ranks.add_group(what, group)
            if name in PARTS:
                fit, direction = _against_data(name, group, centres[name], data)
                ranks.add(f"the fit of {what}", comparable(fit)[:, 0])
                lean = (z * direction.ravel()).sum(1)
                ranks.add(f"the lean towards the data of {what}", comparable(lean)[:, 0])
    return found


def _judge(subject: Subject, key: str) -> str:
    subject.calibration = subject.calibration or _simulate(subject)
    subject.calibration[key].judge("among posterior draws, the truth stands out")
    return f"{subject.simulations} simulations"


def _unmoved_by_rewards(subject: Subject, name: str) -> bool:
    """Whether, seed for seed, the draws of ``name`` stay the same when only the rewards change.

    Most probes have very little data, lest the transitions alone settle everything.
    """
    for rate in 0, 0, 0.1, 0.3, 2:
        counts, seed = subject.simulate(subject.world, rate).counts, subject.seed()
        state, action, to = (np.repeat(index, counts[counts > 0]) for index in counts.nonzero())
        tables = subject.sample(subject.prior, 4)["rewards"]
        if subject.wants_whole_rewards:
            tables = np.indices(tables.shape)[0] % 2
        posteriors = (
            condition(subject.prior, subject.experience(state, action, paid[state, action], to))
            for paid in tables
        )
        try:
            first, *rest = ({name: subject.sample(p, 128, seed)[name]} for p in posteriors)
        except ValueError:  # these transitions rule those rewards out
            return False
        if not all(same(first, draws) for draws in rest):
            return False
    return True


def of_transitions(subject: Subject) -> str:
    """Without a law for rewards, transitions can be calibrated only if they do not use them."""
    if "transitions" not in subject.world:
        raise Skipped("the model draws none")
    if subject.noise is None and not _unmoved_by_rewards(subject, "transitions"):
        raise Skipped(f"they may depend on rewards, and {_NO_NOISE}")
    return _judge(subject, "transitions")


def of_rewards(subject: Subject) -> str:
    """Mean rewards, on data with the model's own noise."""
    if "rewards" not in subject.world:
        raise Skipped("the model draws none")
    if subject.noise is None:
        raise Skipped(_NO_NOISE)
    return _judge(subject, "rewards")


def of_others(subject: Subject) -> str:
    """Whatever else the model draws, such as hyperparameters."""
    if subject.world.keys() <= set(PARTS):
        raise Skipped("the model draws none")
    if subject.noise is None:
        raise Skipped(_NO_NOISE)
    return _judge(subject, "others")


def response_to_rewards(subject: Subject) -> str:
    """What holds under any noise, for a model that does not state its own.

    Data must narrow the rewards. And if a reward of x merely shifts the posterior by w * x, the
    law of total variance makes its variance 1 - w times the prior's. Data counted twice cannot
    show here: it is the right posterior for less noise.
    """
    if subject.noise is not None:
        raise Skipped("needed only when rewards cannot be calibrated")
    n, prior = subject.many, subject.sample(subject.prior, subject.many)
    variance = comparable(prior["rewards"]).var(0).reshape(subject.layout.shape)
    if not variance.any():
        raise Skipped("the rewards are known")
    if _unmoved_by_rewards(subject, "rewards"):  # they may still follow from the transitions
        informed = condition(subject.prior, subject.simulate(subject.world, 200))
        later = subject.sample(informed, n)
        narrowed = {
            k: later[k].var(0).sum() < 0.7 * prior[k].var(0).sum() for k in PARTS if k in later
        }
        if not narrowed["rewards"] and narrowed.get("transitions", True):
            raise Failed("200 visits to every pair leave the rewards as they were: data is ignored")
        return "they can follow only from the transitions"

    s, a = np.unravel_index(variance.argmax(), variance.shape)
    to = subject.world["transitions"][s, a].argmax() if "transitions" in subject.world else s
    seed = subject.seed()
    try:
        posteriors = [condition(subject.prior, subject.experience(s, a, x, to)) for x in (0, 1, 3)]
        at_0, at_1, at_3 = (subject.sample(p, n, seed)["rewards"][:, s, a] for p in posteriors)
    except ValueError:
        return "rewards move the posterior"
    weight = np.mean(at_1 - at_0)
    if not np.allclose([at_1 - at_0, (at_3 - at_0) / 3], weight, rtol=1e-6, atol=0):
        return "rewards move the posterior"
    kept = at_0.var() / variance[s, a]
    if abs(kept - (1 - weight)) > kept * np.expm1(6 * np.sqrt(4 / n)):  # 6 se of a log ratio
        raise Failed(
            f"one reward at (state, action) = ({s}, {a}) has weight {weight:.3g} in the posterior "
            f"mean, so {1 - weight:.3g} of the prior's variance should remain, but {kept:.3g} does"
        )
    return "mean and variance agree with each other"
