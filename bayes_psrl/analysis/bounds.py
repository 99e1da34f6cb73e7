"""The regret bounds of Chen, Dong, Bai, Dimakopoulou, Xu and Zhou (NeurIPS 2022).

S states, A actions, horizon H, diameter D, and n agents who take T steps each. **Every bound
assumes rewards in [0, 1]**, and the Bayesian ones that worlds are drawn from the learner's prior.
Where the paper gives only an order, Õ(·), the constant and the logarithms are set to 1: the curve
then shows a shape, and regret may lie on either side of it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from bayes_psrl._types import Floats

__all__ = [
    "Bound",
    "continuing",
    "continuing_dirichlet",
    "episodic",
    "episodic_dirichlet",
    "episodic_dirichlet_explicit",
    "epochs",
    "worst_case",
]


@dataclass(frozen=True, repr=False)
class Bound:
    """A regret bound: call it, or pass it in `bounds` to `plot_regret` or `plot_scaling`."""

    name: str
    order_only: bool
    formula: Callable[[Floats, Floats], Floats] = field(compare=False)  # (T, n) -> total regret

    def __call__(self, steps: ArrayLike, n_agents: ArrayLike = 1, *, total: bool = False) -> Floats:
        """Evaluate the bound per agent, or in total; NaN where its conditions on n fail."""
        T, n = _positive(steps=steps, n_agents=n_agents)
        return self.formula(T, n) / (1 if total else n)

    @property
    def label(self) -> str:
        """The name with its caveats, as legends show it."""
        return f"{self.name} ({'order only; ' if self.order_only else ''}rewards in [0, 1])"

    def __repr__(self) -> str:
        return f"<Bound: {self.label}>"


def episodic(n_states: int, n_actions: int, horizon: int) -> Bound:
    """Theorem 3.1, Bayesian regret under any prior: 12HS·√(AnT·log(SAnT)) + 4H/15.

    The constant is as printed. The proof needs n ≤ O(S²AT·log(SAnT)), taken here with constant 1.
    """
    S, A, H = _positive(n_states=n_states, n_actions=n_actions, horizon=horizon)

    def formula(T: Floats, n: Floats) -> Floats:
        log = np.log(S * A * n * T)
        value = 12 * H * S * np.sqrt(A * n * T * log) + 4 * H / 15
        return np.where(n <= S**2 * A * T * log, value, np.nan)

    return Bound("Theorem 3.1", False, formula)


def episodic_dirichlet(n_states: int, n_actions: int, horizon: int) -> Bound:
    """Theorem 3.2, Bayesian regret under a Dirichlet prior: Õ(H·√(SAnT)), as claimed.

    The order leaves out a term that is linear in n; `episodic_dirichlet_explicit` keeps it.
    """
    S, A, H = _positive(n_states=n_states, n_actions=n_actions, horizon=horizon)
    return Bound("Theorem 3.2, claimed", True, lambda T, n: H * np.sqrt(S * A * n * T))


def episodic_dirichlet_explicit(n_states: int, n_actions: int, horizon: int) -> Bound:
    """The last step in the proof of Theorem 3.2 (section E), for n > 4.

    2(H+1)·√(4·log(4SAnT)·SAnT) + 2H(H+1)SAn + 2SA + 1, whose second term is a floor per agent.
    """
    S, A, H = _positive(n_states=n_states, n_actions=n_actions, horizon=horizon)

    def formula(T: Floats, n: Floats) -> Floats:
        learning = 2 * (H + 1) * np.sqrt(4 * np.log(4 * S * A * n * T) * S * A * n * T)
        return np.where(n > 4, learning + 2 * H * (H + 1) * S * A * n + 2 * S * A + 1, np.nan)

    return Bound("Theorem 3.2 with its floor, claimed", False, formula)


def continuing(n_states: int, n_actions: int, diameter: float) -> Bound:
    """Theorem 4.1, Bayesian regret under any prior: Õ(DS·√(ATn))."""
    S, A, D = _positive(n_states=n_states, n_actions=n_actions, diameter=diameter)
    return Bound("Theorem 4.1", True, lambda T, n: D * S * np.sqrt(A * T * n))


def continuing_dirichlet(n_states: int, n_actions: int, diameter: float) -> Bound:
    """Theorem 4.2, Bayesian regret under a Dirichlet prior: Õ(D·√(SATn)), as claimed."""
    S, A, D = _positive(n_states=n_states, n_actions=n_actions, diameter=diameter)
    return Bound("Theorem 4.2, claimed", True, lambda T, n: D * np.sqrt(S * A * T * n))


def worst_case(n_states: int, n_actions: int, diameter: float) -> Bound:
    """Theorem B.1, the regret of optimistic PSRL with high probability: Õ(DS·√(ATn)).

    It extends Agrawal and Jia (NeurIPS 2017) from one agent to n.
    """
    return Bound("Theorem B.1", True, continuing(n_states, n_actions, diameter).formula)


def epochs(n_states: int, n_actions: int, steps: ArrayLike, n_agents: ArrayLike = 1) -> Floats:
    """Bound the number of doubling epochs: SA·log₂(8Tn/SA) when Tn ≥ SA, else NaN."""
    S, A, T, n = _positive(n_states=n_states, n_actions=n_actions, steps=steps, n_agents=n_agents)
    return np.where(T * n >= S * A, S * A * np.log2(8 * T * n / (S * A)), np.nan)


def _positive(**arguments: ArrayLike) -> list[Floats]:
    arrays = [np.asarray(value, float) for value in arguments.values()]
    for (name, value), array in zip(arguments.items(), arrays, strict=True):
        if not (np.isfinite(array) & (array > 0)).all():
            raise ValueError(f"{name} must be positive and finite, not {value!r}")
    return arrays
