"""How a store knows a world or a learner again: by its traits, and by what it does on a probe."""

import contextlib
import functools
import importlib.metadata
import platform
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._version import __version__
from ..envs.distributions import Distribution
from ..experience import Experience
from ..learners.custom import Custom
from ..learners.protocol import Task
from ..mdp import MDP
from ..models.protocol import PARTS, condition
from .describe import model_of
from .job import Job
from .traits import Traits, digest

_PROBE_STEPS, _PROBE_WORLDS = 40, 4


class Fingerprint(NamedTuple):
    firm: dict[str, str]  # by place; where two of these differ, the configurations do
    variant: str  # a checksum of all traits; where two differ, the configurations may


def of_world(env: Distribution) -> Fingerprint:
    def probe() -> Iterator[tuple[str, str]]:
        worlds = [env.world(i) for i in range(_PROBE_WORLDS)]
        drawn = [
            part for w in worlds for part in (w.transitions, w.rewards, w.initial, w.reward_sd)
        ]
        yield "seeded worlds", digest(*drawn)
        yield "seeded steps", digest(*_walk(worlds[0]).rows or ())

    return _fingerprint(env, probe)


def of_learner(job: Job) -> Fingerprint:
    return of_learner_given(job.learner, job.task, lambda: _walk(job.env.world()))


def of_learner_given(learner: Any, task: Task, data: Callable[[], Experience]) -> Fingerprint:
    layout = task.layout

    def draws(model: Any) -> str:
        drawn = model.sample(2, np.random.default_rng(0))
        return digest(*(np.asarray(drawn[name]) for name in PARTS if name in drawn))

    def probe_prior() -> Iterator[tuple[str, str]]:
        if (prior := model_of(learner)) is not None:
            prior = condition(prior, Experience.empty(*layout.shape))
            yield "seeded draws from the prior", draws(prior)
            yield "seeded draws after data", draws(condition(prior, data()))

    def probe_learner(own: Any) -> Iterator[tuple[str, str]]:
        state = own.start(Task(layout, 2, task.horizon, task.steps))
        for name in ("seeded policies at the start", "seeded policies after data"):
            yield name, digest(np.asarray(own.policies(state, 2, np.random.default_rng(0))))
            state = own.update(state, data())

    if isinstance(learner, Custom):
        return _fingerprint(learner, functools.partial(probe_learner, learner.learner))
    return _fingerprint(learner, probe_prior)


def _fingerprint(value: Any, probe: Callable[[], Iterator[tuple[str, str]]]) -> Fingerprint:
    """Traits that change under the probe are counters and caches, and are left out."""
    before = after = Traits(value)
    seen: dict[str, str] = {}
    if before.foreign:
        with contextlib.suppress(Exception):  # if the run meets the same error, it raises it
            seen.update(probe())
        after = Traits(value)
    changed = {place for place, trait in before.items() if after.get(place) != trait}
    steady = {
        ".".join(place) or "type": trait
        for place, trait in before.items()
        if not any(place[:depth] in changed for depth in range(len(place) + 1))
    }
    firm = {place: trait.text for place, trait in steady.items() if trait.firm} | seen
    return Fingerprint(firm, digest(sorted(steady.items()), seen))


def _walk(world: MDP) -> Experience:
    """A few seeded steps at random, so data that a run in this world could meet."""
    rng, (S, A), rows = np.random.default_rng(0), world.layout.shape, []
    state = rng.choice(S, p=world.initial)
    for _ in range(_PROBE_STEPS):
        if world.terminal[state]:
            state = rng.choice(S, p=world.initial)
            continue
        action = rng.choice(np.flatnonzero(world.allowed[state]))
        to = rng.choice(S, p=world.transitions[state, action])
        reward = world.rewards[(state, action, to)[: world.rewards.ndim]]
        if callable(world.noise):
            reward = np.ravel(world.noise(np.array([state]), np.array([action]), rng))[0]
        elif world.noise:
            reward = float(rng.random() < reward)
        rows.append((state, action, reward + world.reward_sd[state, action] * rng.normal(), to))
        state = to
    columns = np.array(rows, np.float64).reshape(-1, 4).T
    return Experience.from_arrays(*columns, n_states=S, n_actions=A)


@functools.cache
def software() -> str:
    """A checksum of this package's code and of the versions of what computes for it."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    libraries = ("numpy", "scipy", "numba", "pymc", "pytensor", "nutpie")
    return digest(
        __version__,
        platform.python_version(),
        platform.machine(),
        *map(importlib.metadata.version, libraries),
        *(np.frombuffer(file.read_bytes(), np.uint8) for file in files),
    )
