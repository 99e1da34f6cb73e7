"""The skeleton of a closed form.

A subclass is a frozen dataclass of parameters that writes each formula once, over leading batch
axes: ``data`` is an ``Experience`` or the loop's ``Tally``. The public methods and the belief
that the loop uses both follow from those.
"""

import abc
import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._compiled.philox import seeds_from
from .._compiled.tiles import pack
from .._compiled.variates import Members
from .._labels import TERMINAL, require_same
from .._types import Draws, Floats, Ints, Seeds
from ..experience import Experience
from ..tally import Evidence
from .beliefs import Belief
from .protocol import PARTS

Parameters = tuple[Floats, ...]


def show(value: Any) -> str:
    """A parameter as a number where it is one, and otherwise by its shape and range."""
    if not isinstance(value, np.ndarray):
        return repr(value)
    low, high = value.min(), value.max()
    if low == high:
        return f"{low:g}"
    return f"<{'×'.join(map(str, value.shape))} values from {low:.3g} to {high:.3g}>"


def as_seeds(seeds: ArrayLike) -> Seeds:
    array = np.asarray(seeds)
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise ValueError(f"seeds must be a one-dimensional array of integers, not {seeds!r:.60}")
    return array.astype(np.uint64)


class Conjugate(abc.ABC):
    """A model whose posterior is the same family with other parameters."""

    _shape: tuple[int, int] | None = None  # (S, A), once known
    _labels: tuple[Any, Any] | None = None  # the (states, actions) of any logs that it has seen
    _names: ClassVar[tuple[str, ...]]  # the fields that data changes
    _in_kernels: ClassVar[bool] = False  # whether they do all of ``_posterior`` and ``_draw``

    @abc.abstractmethod
    def _sized(self, n_states: int, n_actions: int) -> Parameters:
        """The parameters, spread to this size."""

    @abc.abstractmethod
    def _posterior(self, prior: Parameters, data: Any) -> Parameters:
        """The fields in ``_names``, given the data."""

    @abc.abstractmethod
    def _draw(self, posterior: Parameters, who: Members, stream: int) -> Draws:
        """Draws from parameters with a leading axis of rows."""

    @abc.abstractmethod
    def _mean(self, posterior: Parameters) -> Draws:
        """Means, with the leading axes of the parameters."""

    @abc.abstractmethod
    def _log_evidence(self, prior: Parameters, data: Any) -> Any:
        """The log probability (or density) of the data in the order in which it came."""

    def _check(self, prior: Parameters, data: Any) -> None:  # noqa: B027 (most forbid nothing)
        """Refuse data that the prior forbids."""

    def _noise(self, draws: Draws) -> Any:  # noqa: B027
        """For compiled worlds: the sd of Gaussian rewards, or "bernoulli"; None for any other."""

    def _atoms(self, data: Any) -> Any:
        """How many of the rewards have a probability in the evidence, rather than a density."""
        return np.zeros(data.visits.shape[:-2])

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**{k: checks.frozen(x) if type(x) is np.ndarray else x for k, x in state.items()})

    def _set(self, **fields: Any) -> None:
        vars(self).update(fields)

    def _prior_for(self, experience: Experience) -> Parameters:
        if not isinstance(experience, Experience):
            raise TypeError(f"expected a bp.Experience, not {type(experience).__name__}")
        return self._fitted(experience.n_states, experience.n_actions)

    def _fitted(self, n_states: int, n_actions: int) -> Parameters:
        if self._shape not in (None, (n_states, n_actions)):
            raise ValueError(
                f"this {type(self).__name__} prior has (states, actions) of shape {self._shape}, "
                f"but the world's size is {(n_states, n_actions)}"
            )
        return self._sized(n_states, n_actions)

    def _own(self) -> Parameters:
        if self._shape is None:
            raise ValueError(
                f"{self} does not know its size yet: call "
                "condition(bp.Experience.empty(n_states, n_actions)) first"
            )
        return self._sized(*self._shape)[: len(self._names)]

    def condition(self, experience: Experience) -> Self:
        """The posterior after this further experience."""
        prior = self._prior_for(experience)
        self._check(prior, experience)
        posterior = copy.copy(self)
        if experience.states:
            labels = experience.states, experience.actions
            require_same("condition on", self._labels or labels, labels)
            posterior._set(_labels=labels)
        fields = map(checks.frozen, self._posterior(prior, experience))
        shape = experience.counts.shape[:2]
        posterior._set(**dict(zip(self._names, fields, strict=True)), _shape=shape)
        return posterior

    def _sample(self, seeds: Seeds, smooth: bool) -> Draws:
        who = Members(np.zeros(len(seeds), np.int64), seeds, smooth)
        return self._draw(tuple(np.array([field]) for field in self._own()), who, 0)

    def sample(self, n: int, rng: np.random.Generator) -> Draws:
        """n independent draws, by name."""
        return self._sample(
            seeds_from(np.random.default_rng(rng), checks.integer("n", n, 0)), False
        )

    def sample_seeded(self, seeds: ArrayLike) -> Draws:
        """One draw for each integer seed. Kept through updates, a seed's draw moves smoothly."""
        return self._sample(as_seeds(seeds), True)

    def mean(self) -> Draws:
        """The mean of each quantity that ``sample`` draws."""
        return self._mean(self._own())

    def log_evidence(self, experience: Experience) -> float:
        """The log marginal likelihood of this further experience."""
        return float(self._log_evidence(self._prior_for(experience), experience))

    def _belief(self, evidence: Evidence, stream: int, thrifty: bool) -> Belief:
        return ConjugateBelief(self, evidence, stream)

    @property
    def parameters(self) -> dict[str, Any]:
        """The current parameters, under the names that the constructor gives them."""
        public = ((name, value) for name, value in vars(self).items() if name[0] != "_")
        return {"mean" if name == "loc" else name: value for name, value in public}

    def __repr__(self) -> str:
        shown = (f"{name}={show(x)}" for name, x in self.parameters.items() if x is not None)
        return f"{type(self).__name__}({', '.join(shown)})"


class ConjugateBelief(Belief):
    def __init__(self, model: Conjugate, evidence: Evidence, stream: int) -> None:
        self.model, self.data, self.stream = model, evidence.pooled, stream
        self.prior = model._fitted(*evidence.layout.shape)
        if model._labels and model._labels[0][-1] == TERMINAL and not evidence.layout.terminal[-1]:
            raise ValueError(
                "this prior has seen logs whose last state is the appended terminal one, but the "
                "world's last state is not terminal (a Team's n_states leaves that state out)"
            )
        self.strict = True  # a mixture drops a component that the data rules out instead
        self.replayable = model._in_kernels

    def update(self, rows: Ints) -> None:
        if self.strict:
            self.model._check(self.prior, self.data)
        self.posterior = self.model._posterior(self.prior, self.data)

    def draw(self, who: Members) -> Draws:
        return _for_kernels(self.model._draw(self.posterior, who, self.stream))

    def mean(self, rows: Ints) -> Draws:
        posterior = self.model._posterior(self.prior, self.data)
        return _for_kernels(self.model._mean(tuple(field[rows] for field in posterior)))

    def log_evidence(self) -> Floats:
        return self.model._log_evidence(self.prior, self.data)

    def atoms(self) -> Floats:
        return self.model._atoms(self.data)

    def relax(self) -> None:
        self.strict = False


def _for_kernels(draws: Draws) -> Draws:
    convert = {"transitions": pack, "rewards": np.ascontiguousarray}
    return {name: convert[name](draws[name]) for name in PARTS if name in draws}  # type: ignore[operator]


def refuse_data(model: Any, forbidden: Any, what: str) -> None:
    """Raise for the first ``forbidden[..., S, A, K]``; ``what`` may use the last index as {}."""
    if np.count_nonzero(forbidden):
        *_, s, a, k = np.argwhere(forbidden)[0]
        raise ValueError(
            f"the {type(model).__name__} prior forbids {what.format(k)} at "
            f"{checks.place((s, a))}, but the data has it: widen the prior"
        )
