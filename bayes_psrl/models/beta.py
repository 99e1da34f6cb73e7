"""The conjugate prior of rewards that are 0 or 1."""

import dataclasses
from typing import Any

import numpy as np

from .._compiled.gamma import fill_gammas, gammas
from .._compiled.jit import helper, kernel
from .._compiled.moments import MEAN, SS, VISITS
from .._compiled.tiles import Scratch, locate, tile_shape, unpack
from .._compiled.variates import Members
from .._types import Bools, Draws, Floats, Ints
from ..tally import Evidence
from .beliefs import Belief
from .conjugate import Conjugate, ConjugateBelief, Parameters, refuse_data
from .dirichlet import concentration, dirichlet_evidence
from .gaussian import per_pair


@helper
def _split(moments: Floats) -> tuple[float, float, bool]:
    """One pair's numbers of ones and of zeros, and whether its moments show any other reward."""
    n, mean = moments[VISITS], moments[MEAN]
    ones, slack = min(max(np.rint(n * mean), 0.0), n), 1e-9 * (1 + n)
    return ones, n - ones, max(abs(n * mean - ones), abs(moments[SS] - ones * (1 - mean))) > slack


@kernel
def _count(moments: Floats, outcomes: Floats, other: Bools) -> None:
    for i in range(len(moments)):
        outcomes[i, 0], outcomes[i, 1], other[i] = _split(moments[i])


@kernel
def _count_in_tiles(prior: Floats, moments: Floats, shapes: Floats) -> bool:
    """Add the outcomes to ``prior[2, S, A]``. Returns whether there was any other reward."""
    _, n_states, n_actions = prior.shape
    any_other = False
    for i in range(len(moments)):
        for s in range(n_states):
            for a in range(n_actions):
                ones, zeros, other = _split(moments[i, s, a])
                tile, lane = locate(s, a, n_states)
                shapes[i, tile, 0, lane] = prior[0, s, a] + ones
                shapes[i, tile, 1, lane] = prior[1, s, a] + zeros
                any_other |= other
    return any_other


def _outcomes(data: Any) -> tuple[Floats, Bools]:
    shape = data.moments.shape[:-1]
    outcomes, other = np.empty((*shape, 2)), np.empty(shape, bool)
    _count(data.moments.reshape(-1, 3), outcomes.reshape(-1, 2), other.ravel())
    return outcomes, other


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Beta(Conjugate):
    """Each pair pays 1, with a probability that is Beta(a, b), or else 0. Draws "rewards".

    Parameters broadcast to ``[S, A]``. It suits worlds with ``noise="bernoulli"``.
    """

    a: Any = 1.0
    b: Any = 1.0
    _names = ("a", "b")

    def __post_init__(self) -> None:
        self._set(a=concentration("a", self.a), b=concentration("b", self.b))

    def _sized(self, n_states: int, n_actions: int) -> Parameters:
        return per_pair(self, self._names, (n_states, n_actions))

    def _check(self, prior: Parameters, data: Any) -> None:
        refuse_data(self, _outcomes(data)[1][..., None], "a reward other than 0 or 1")

    def _posterior(self, prior: Parameters, data: Any) -> Parameters:
        outcomes, _ = _outcomes(data)
        return prior[0] + outcomes[..., 0], prior[1] + outcomes[..., 1]

    def _draw(self, posterior: Parameters, who: Members, stream: int) -> Draws:
        shapes = np.empty((*posterior[0].shape, 2))
        shapes[..., 0], shapes[..., 1] = posterior
        return {"rewards": gammas(shapes, who, stream, normalise=True)[..., 0].copy()}

    def _mean(self, posterior: Parameters) -> Draws:
        return {"rewards": posterior[0] / (posterior[0] + posterior[1])}

    def _log_evidence(self, prior: Parameters, data: Any) -> Any:
        outcomes, other = _outcomes(data)
        return np.where(other, -np.inf, dirichlet_evidence(np.stack(prior, -1), outcomes)).sum(
            (-2, -1)
        )

    def simulate_rewards(self, draw: Draws, state: Ints, action: Ints, rng: Any) -> Floats:
        """Rewards of 0 or 1 for these pairs, in the world of one draw."""
        return rng.binomial(1, draw["rewards"][state, action]).astype(float)

    def _atoms(self, data: Any) -> Any:
        return data.visits.sum((-2, -1))

    def _noise(self, draws: Draws) -> Any:
        return "bernoulli"

    def _belief(self, evidence: Evidence, stream: int, thrifty: bool) -> Belief:
        return _TiledBelief(self, evidence, stream)


class _TiledBelief(ConjugateBelief):
    """Keeps the posterior in tiles, so that a round packs and allocates next to nothing."""

    def __init__(self, model: Beta, evidence: Evidence, stream: int) -> None:
        super().__init__(model, evidence, stream)
        self.size, self.start = evidence.layout.shape, np.array(self.prior, order="C")
        tile = tile_shape(*self.size, 2)
        self.zeros, self.shapes = np.zeros(tile, np.float32), np.ones((evidence.size, *tile))
        self.small, self.scratch = bool(self.start.min() < 1), Scratch()
        self.replayable = True

    def update(self, rows: Ints) -> None:
        if _count_in_tiles(self.start, self.data.moments, self.shapes) and self.strict:
            self.model._check(self.prior, self.data)

    def draw(self, who: Members) -> Draws:
        out = self.scratch("tiles", (len(who.rows), *self.zeros.shape), np.float64)
        fill_gammas(self.zeros, self.shapes, who, self.stream, out, small=self.small)
        return {"rewards": unpack(out, *self.size, 1)[..., 0]}
