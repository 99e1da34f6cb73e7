"""A tabular Markov decision process with S states and A actions."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _checks as checks
from ._compiled.sparse import Sparse, compress
from ._compiled.tiles import pack
from ._types import Bools, Floats, Ints

Noise = Callable[[Ints, Ints, np.random.Generator], ArrayLike]


class Layout:
    """What every learner knows of a world: its size, its masks and where agents start."""

    def __init__(
        self,
        n_states: int,
        n_actions: int,
        initial: ArrayLike | None = None,
        allowed: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
    ) -> None:
        self.shape = checks.sizes(n_states, n_actions)
        self.n_states, self.n_actions = self.shape
        self.terminal = checks.frozen(checks.mask("terminal", terminal, self.shape[:1], False))
        self.terminals = np.flatnonzero(self.terminal)

        allowed = checks.mask("allowed", allowed, self.shape, True)
        stuck = ~allowed.any(axis=1)
        if (stuck & ~self.terminal).any():
            raise ValueError(f"state {np.argmax(stuck & ~self.terminal)} has no allowed action")
        allowed[stuck] = True  # in a terminal state the action makes no difference
        self.allowed = checks.frozen(allowed)
        self.live = checks.frozen(allowed & ~self.terminal[:, None])  # the pairs that yield data

        start = np.full(self.n_states, 1 / self.n_states)
        if initial is not None:
            start = checks.floats("initial", initial)
            if start.shape != self.shape[:1]:
                raise ValueError(
                    f"initial must hold a probability for each of {self.n_states} states, "
                    f"but has shape {start.shape}"
                )
            checks.probabilities("initial", start)
        self.initial = checks.frozen(start)

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout, (*self.shape, self.initial, self.allowed, self.terminal)


class HasLayout:
    """Gives the size of a ``layout`` its own names."""

    layout: Layout

    @property
    def n_states(self) -> int:
        """S."""
        return self.layout.n_states

    @property
    def n_actions(self) -> int:
        """A."""
        return self.layout.n_actions


@dataclasses.dataclass(frozen=True, init=False, eq=False, repr=False)
class MDP(HasLayout):
    """An immutable, validated MDP. As an environment, it is the distribution with one world.

    Args:
        transitions: ``[S, A, S]``; each row sums to 1 within 1e-6.
        rewards: mean rewards, ``[S, A]`` or ``[S, A, S]``.
        initial: ``[S]``, the law of the first state; uniform by default.
        reward_sd: the sd of Gaussian reward noise, a scalar or ``[S, A]``.
        allowed: ``[S, A]`` mask of the actions that may be taken.
        terminal: ``[S]`` mask. A terminal state pays nothing. It absorbs in an episode; in the
            continuing setting, its one step leads to a state drawn from ``initial``.
        noise: ``"bernoulli"`` for rewards of 0 or 1, or a function ``(state, action, rng)`` that
            returns rewards, whose means are ``rewards``, for arrays of states and actions.

    Forbidden pairs and terminal states may hold anything; they are stored as unpaid self-loops.
    """

    transitions: Floats
    rewards: Floats
    initial: Floats
    reward_sd: Floats
    allowed: Bools
    terminal: Bools
    noise: str | Noise | None

    def __init__(
        self,
        transitions: ArrayLike,
        rewards: ArrayLike,
        initial: ArrayLike | None = None,
        reward_sd: ArrayLike = 0.0,
        allowed: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
        *,
        noise: str | Noise | None = None,
    ) -> None:
        p, r = checks.floats("transitions", transitions), checks.floats("rewards", rewards)
        if p.ndim != 3 or p.shape[0] != p.shape[2] or p.size == 0:
            raise ValueError(f"transitions must have shape (S, A, S), not {p.shape}")
        if r.shape not in (p.shape[:2], p.shape):
            raise ValueError(f"rewards must have shape {p.shape[:2]} or {p.shape}, not {r.shape}")
        layout = Layout(p.shape[0], p.shape[1], initial, allowed, terminal)
        idle = ~layout.live
        checks.probabilities("transitions", p, exempt=idle)
        states, actions = np.nonzero(idle)
        p[idle], r[idle] = 0, 0
        p[states, actions, states] = 1
        r = checks.finite("rewards", r)
        sd = checks.finite("reward_sd", reward_sd, "non-negative")
        _check_noise(noise, r, sd)
        vars(self).update(
            transitions=checks.frozen(p),
            rewards=r,
            initial=layout.initial,
            reward_sd=checks.frozen(checks.broadcast("reward_sd", sd, layout.shape)),
            allowed=layout.allowed,
            terminal=layout.terminal,
            noise=noise,
            layout=layout,
        )

    @functools.cached_property
    def mean_rewards(self) -> Floats:
        """``[S, A]``: the expected reward of each pair."""
        if self.rewards.ndim == 2:
            return self.rewards
        return checks.frozen(np.einsum("sat,sat->sa", self.transitions, self.rewards))

    @functools.cached_property
    def _tiles(self) -> Floats:
        """The transitions as kernels take them: a batch of one."""
        return pack(self.transitions[None])

    @functools.cached_property
    def _sparse(self) -> Sparse:
        """The transitions as the planners take those of a large MDP."""
        return compress(self.transitions, self.mean_rewards, self.allowed)

    @functools.cached_property
    def _rewards(self) -> Floats:
        """The mean rewards, as a copy that planners may write to."""
        return self.mean_rewards.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        *arrays, noise = (getattr(self, field.name) for field in dataclasses.fields(self))
        return functools.partial(type(self), noise=noise), tuple(arrays)

    def __repr__(self) -> str:
        return f"MDP({self.n_states} states, {self.n_actions} actions)"


def _check_noise(noise: Any, rewards: Floats, sd: Floats) -> None:
    if noise is None:
        return
    if not callable(noise) and not (isinstance(noise, str) and noise == "bernoulli"):
        raise ValueError(f'noise must be "bernoulli" or a function, not {noise!r}')
    if sd.any():
        raise ValueError("give either reward_sd, for Gaussian noise, or noise, but not both")
    if callable(noise) and rewards.ndim == 3:
        raise ValueError("a noise function sees only states and actions: give rewards as [S, A]")
    if not callable(noise):
        checks.refuse((rewards < 0) | (rewards > 1), rewards, "a Bernoulli mean", "lie in [0, 1]")
