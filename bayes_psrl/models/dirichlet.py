"""Independent Dirichlet rows: the conjugate prior of transitions."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._compiled.gamma import SHAPE_RANGE, fill_gammas, gammas
from .._compiled.tiles import Scratch, aligned, pack
from .._compiled.variates import Members
from .._types import Draws, Floats, Ints
from ..tally import Evidence
from .beliefs import Belief
from .conjugate import Conjugate, ConjugateBelief, Parameters, refuse_data

_CHUNK = 2**15  # numbers drawn at a time, so that the working copy stays in cache


def concentration(name: str, value: ArrayLike, sign: str = "positive") -> Floats:
    """Checked shape parameters of gamma variates."""
    array = checks.finite(name, value, sign)
    tiny = (array > 0) & (array < SHAPE_RANGE[0])
    checks.refuse(tiny, array, name, f"not lie between 0 and {SHAPE_RANGE[0]:g}")
    return array


def _log_rising(start: Floats, steps: Floats) -> Floats:
    """log Γ(start + steps) - log Γ(start), in a form that keeps its digits at a large start."""
    from scipy.special import betaln, gammaln

    start, steps = np.broadcast_arrays(start, steps)
    out, moved = np.zeros(steps.shape), steps > 0
    out[moved] = gammaln(steps[moved]) - betaln(start[moved], steps[moved])
    return out


def dirichlet_evidence(alpha: Floats, counts: Floats) -> Floats:
    """The log probability of a sequence with these counts, row by row."""
    return _log_rising(alpha, counts).sum(-1) - _log_rising(alpha.sum(-1), counts.sum(-1))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Dirichlet(Conjugate):
    """Each pair's next-state law is Dirichlet(alpha), independently. Draws "transitions".

    Args:
        alpha: pseudo-counts that broadcast to ``[S, A, S]``. A zero rules a transition out, which
            gives a known support. Every row needs a positive entry, even a forbidden pair's.
    """

    alpha: Any = 1.0
    _names = ("alpha",)

    def __post_init__(self) -> None:
        alpha = concentration("alpha", self.alpha, "non-negative")
        if alpha.ndim > 3:
            raise ValueError(f"alpha must broadcast to [S, A, S], but has shape {alpha.shape}")
        sums = np.array(alpha, ndmin=3).sum(-1)
        checks.refuse(sums == 0, sums, "the sum of a row of alpha", "be positive")
        known = alpha.ndim == 3 and min(alpha.shape) > 1
        self._set(alpha=alpha, _shape=alpha.shape[:2] if known else None)

    def _sized(self, n_states: int, n_actions: int) -> Parameters:
        if self.alpha.shape == (n_states, n_actions) == (n_actions, n_states) and np.ptp(
            self.alpha
        ):
            raise ValueError(
                f"alpha has shape {self.alpha.shape}, whose axes could be any two of state, "
                "action and next state: give it three, as in alpha[:, :, None] for one value a pair"
            )
        return (checks.broadcast("the prior's alpha", self.alpha, (n_states, n_actions, n_states)),)

    def _check(self, prior: Parameters, data: Any) -> None:
        refuse_data(self, (prior[0] == 0) & (data.counts > 0), "next state {}")

    def _posterior(self, prior: Parameters, data: Any) -> Parameters:
        return (prior[0] + data.counts,)

    def _draw(self, posterior: Parameters, who: Members, stream: int) -> Draws:
        alpha, n = posterior[0], len(who.rows)
        step = max(_CHUNK // alpha[0].size, 8)
        if n <= step:
            return {"transitions": gammas(alpha, who, stream, normalise=True)}
        rows = np.empty((n, *alpha.shape[1:]))
        for at in (slice(start, start + step) for start in range(0, n, step)):
            some = Members(who.rows[at], who.seeds[at], who.smooth)
            rows[at] = gammas(alpha, some, stream, normalise=True)
        return {"transitions": rows}

    def _mean(self, posterior: Parameters) -> Draws:
        return {"transitions": posterior[0] / posterior[0].sum(-1, keepdims=True)}

    def _log_evidence(self, prior: Parameters, data: Any) -> Any:
        return dirichlet_evidence(prior[0], data.counts).sum((-2, -1))

    def _belief(self, evidence: Evidence, stream: int, thrifty: bool) -> Belief:
        return _TiledBelief(self, evidence, stream, thrifty)


class _TiledBelief(ConjugateBelief):
    """Draws straight from the tally's tiles, so that an update costs nothing."""

    def __init__(self, model: Dirichlet, evidence: Evidence, stream: int, thrifty: bool) -> None:
        super().__init__(model, evidence, stream)
        self.alpha = aligned(self.data.tiles.shape[1:], np.float32)
        if model.alpha.ndim == 0:
            self.alpha[:] = least = float(model.alpha)
        else:
            self.alpha[:], least = pack(self.prior[0][None], fill=1.0)[0], model.alpha.min()
        self.small = least < 1
        self.ruled_out = np.flatnonzero(self.alpha == 0) if least == 0 else None
        self.replayable = self.ruled_out is None
        # A known support can make a draw exact, and then rounding would be its only noise.
        self.dtype = np.float32 if thrifty and least > 0 else np.float64
        self.scratch = Scratch()

    def update(self, rows: Ints) -> None:
        if self.ruled_out is not None and self.strict:
            tiles = self.data.tiles
            if tiles.reshape(len(tiles), -1).take(self.ruled_out, axis=1).any():
                self.model._check(self.prior, self.data)

    def draw(self, who: Members) -> Draws:
        out = self.scratch("tiles", (len(who.rows), *self.alpha.shape), self.dtype)
        fill_gammas(self.alpha, self.data.tiles, who, self.stream, out, small=self.small)
        return {"transitions": out}
