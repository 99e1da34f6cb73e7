"""One unknown law that many pairs share, such as a demand or a chance of slipping.

With outcomes 0, ..., K - 1, write the law by its hazards h[k] = P(k | at least k). Under a
Dirichlet these are independent Betas, and they stay so after an observation of "exactly k" or of
"at least k" (Connor and Mosimann's generalised Dirichlet). So censored demand is exact too.
"""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._compiled.gamma import gammas
from .._compiled.variates import Members
from .._types import Draws, Floats, Ints
from .conjugate import Conjugate, Parameters, refuse_data
from .dirichlet import concentration, dirichlet_evidence


@dataclasses.dataclass(frozen=True, eq=False, repr=False, init=False)
class TiedDirichlet(Conjugate):
    """At each step one of K outcomes occurs, by a law that is Dirichlet(alpha) for all pairs alike.

    Draws "law" ``[n, K]``, "transitions" and, if ``rewards`` is given, "rewards".

    Args:
        alpha: pseudo-counts that broadcast to ``[K]``.
        next_state: ``[S, A, K]``, where each outcome leads. Outcomes of a pair may share a next
            state if they are a tail {k, ..., K - 1}, as demand beyond the stock is.
        rewards: ``[S, A, K]``, what each outcome pays. Only next states inform the law, so
            outcomes that share one must pay the same. In a ``Mixture``, any other reward rules
            this model out.
    """

    hazards: Floats  # [K - 1, 2]: the Beta parameters of stopping at k, and of going on
    next_state: Ints
    rewards: Floats | None
    _names = ("hazards",)
    _payoffs = None  # [S, A, S]: the reward of each transition

    def __init__(self, alpha: ArrayLike, next_state: ArrayLike, rewards: ArrayLike | None = None):
        shape = np.shape(next_state)
        if len(shape) != 3 or shape[2] < 2:
            raise ValueError(f"next_state must have shape (S, A, K) with K > 1, not {shape}")
        to = checks.indices("next_state", np.ravel(next_state), shape[0]).reshape(shape)
        counts = concentration("alpha", alpha)
        if counts.shape not in ((), shape[2:]):
            raise ValueError(f"alpha must be a scalar or of shape {shape[2:]}, not {counts.shape}")
        counts = np.broadcast_to(counts, shape[2:])

        # The tail of a pair is the last run of outcomes with one next state.
        tail = np.logical_and.accumulate((to == to[..., -1:])[..., ::-1], axis=-1)[..., ::-1]
        first = np.concatenate([np.ones((*shape[:2], 1), bool), ~tail[..., :-1]], axis=-1)
        told_apart = np.sort(np.where(first, to, -1 - np.arange(shape[2])), axis=-1)
        overlap = (np.diff(told_apart) == 0).any(-1)
        if overlap.any():
            raise ValueError(
                f"at {checks.place(np.argwhere(overlap)[0])}, outcomes that are no tail share a "
                "next state, so the posterior has no closed form: reorder them or use models.PyMC"
            )
        paid = None
        if rewards is not None:
            paid = checks.broadcast("rewards", checks.finite("rewards", rewards), shape)
            rule = "be equal for outcomes that share a next state"
            checks.refuse(tail & ~np.isclose(paid, paid[..., -1:]), paid, "rewards", rule)
            table = np.zeros((*shape[:2], shape[0]))
            np.put_along_axis(table, to, paid, axis=-1)
            self._set(_payoffs=checks.frozen(table))
        later = np.cumsum(counts[::-1])[::-1][1:]
        self._set(
            hazards=checks.frozen(np.stack([counts[:-1], later], axis=-1)),
            next_state=checks.frozen(to),
            rewards=paid,
            _shape=shape[:2],
            _seen=np.stack([~tail, first & tail]),  # outcomes seen exactly, and as "at least"
        )

    def _sized(self, n_states: int, n_actions: int) -> Parameters:
        return (self.hazards,)

    def _arrivals(self, data: Any) -> Floats:
        """[..., S, A, K]: how often each outcome's next state was reached."""
        counts = data.counts
        return np.take_along_axis(counts, self.next_state[(None,) * (counts.ndim - 3)], axis=-1)

    def _outcomes(self, data: Any) -> Floats:
        """[..., K - 1, 2]: how often the outcome stopped at k, and how often it went past."""
        exact, at_least = np.einsum("...sak,csak->c...k", self._arrivals(data), vars(self)["_seen"])
        reached = np.cumsum((exact + at_least)[..., ::-1], axis=-1)[..., ::-1]
        return np.stack([exact[..., :-1], reached[..., 1:]], axis=-1)

    def _forbidden(self, data: Any) -> Any:
        possible = np.zeros(data.counts.shape[-3:], bool)
        np.put_along_axis(possible, self.next_state, True, axis=-1)
        return ~possible & (data.counts > 0)

    def _check(self, prior: Parameters, data: Any) -> None:
        refuse_data(self, self._forbidden(data), "next state {}")

    def _posterior(self, prior: Parameters, data: Any) -> Parameters:
        return (prior[0] + self._outcomes(data),)

    def _worlds(self, hazards: Floats) -> Draws:
        """What hazards [..., K - 1, (stop, go on)] imply; it is linear in each of them."""
        ones = np.ones((*hazards.shape[:-2], 1))
        reach = np.concatenate([ones, np.cumprod(hazards[..., 1], axis=-1)], axis=-1)
        law = reach * np.concatenate([hazards[..., 0], ones], axis=-1)
        S, A, K = self.next_state.shape
        transitions = np.zeros((*law.shape[:-1], S, A, S))
        states, actions = np.indices((S, A))
        for k in range(K):
            transitions[..., states, actions, self.next_state[..., k]] += law[..., k, None, None]
        draws = {"law": law, "transitions": transitions}
        if self.rewards is not None:
            draws["rewards"] = np.einsum("...k,sak->...sa", law, self.rewards)
        return draws

    def _draw(self, posterior: Parameters, who: Members, stream: int) -> Draws:
        return self._worlds(gammas(posterior[0][:, None], who, stream, normalise=True)[:, 0])

    def _mean(self, posterior: Parameters) -> Draws:
        return self._worlds(posterior[0] / posterior[0].sum(-1, keepdims=True))

    def _log_evidence(self, prior: Parameters, data: Any) -> Any:
        evidence = dirichlet_evidence(prior[0], self._outcomes(data)).sum(-1)
        impossible = self._forbidden(data).any(-1) | self._mispaid(data)
        return np.where(impossible.any((-2, -1)), -np.inf, evidence)

    def _mispaid(self, data: Any) -> Any:
        """[..., S, A]: whether the rewards' moments are not those that the transitions imply."""
        table, counts = self._payoffs, data.counts
        if table is None:
            return False
        errors = table - data.reward_mean[..., None]
        scale, slack = np.abs(table).max(), 1e-5 * data.visits
        return (np.abs((counts * errors).sum(-1)) > slack * scale) | (
            np.abs((counts * errors**2).sum(-1) - data.reward_ss) > slack * scale**2
        )

    def simulate_rewards(self, draw: Draws, state: Ints, action: Ints, rng: Any) -> Floats:
        """What these pairs pay under outcomes from one draw's law."""
        outcomes = rng.choice(len(draw["law"]), size=np.shape(state), p=draw["law"])
        return vars(self)["rewards"][state, action, outcomes]

    def _atoms(self, data: Any) -> Any:
        return data.visits.sum((-2, -1)) * (self.rewards is not None)

    def __repr__(self) -> str:
        law = np.array2string(self.mean()["law"], precision=3, threshold=12, max_line_width=999)
        S, A, K = self.next_state.shape
        return f"{type(self).__name__}({K} outcomes with mean law {law}, {S} states, {A} actions)"
