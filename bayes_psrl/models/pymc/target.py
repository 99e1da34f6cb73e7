"""The density that is left for a sampler, over flat vectors of unconstrained values."""

import re
from collections.abc import Mapping, Sequence
from itertools import repeat

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import NullTypeGradError
from pytensor.graph.replace import clone_replace

from .graph import Graph
from .likelihood import PREFIX, Data
from .runtime import Arrays, Function, Tensor, compiled_once, new_seed

_FREE_FORM = re.compile("mixture|custom|interpolated|truncated", re.IGNORECASE)
_LIBRARIES = "pymc", "pytensor", __name__.partition(".")[0]
POOL = 1024  # prior draws kept for choosing starts and proposals


class Target:
    """The user's model less its conjugate leaves, times the likelihood.

    A *point* is the values of the variables in `free`, unconstrained and joined in order.
    `outputs` are the expressions in them that `expand` and `forward` evaluate.
    """

    def __init__(
        self,
        graph: Graph,
        free: Sequence[Tensor],
        outputs: Mapping[str, Tensor],
        log_likelihood: Tensor,
        data: Data,
    ) -> None:
        self.graph, self.free, self.outputs, self.data = graph, free, outputs, data
        user = graph.model
        with pm.Model(model=None) as self.model:
            for rv in free:
                transform = user.rvs_to_transforms[rv]
                self.model.register_rv(rv, rv.name, default_transform=transform)
            for rv in user.observed_RVs:
                self.model.register_rv(rv, rv.name, observed=user.rvs_to_values[rv])
            potentials = sum(potential.sum() for potential in user.potentials)
            pm.Potential(f"{PREFIX}logp", log_likelihood + potentials)
        self.values = self.model.value_vars
        self.initial = {value.name: graph.point[value.name] for value in self.values}
        for rv in free:
            self.model.set_initval(rv, user.rvs_to_initial_values[rv])
        sizes = [value.size for value in self.initial.values()]
        self._splits = np.cumsum(sizes, dtype=int)[:-1]
        self.owners = np.repeat([rv.name for rv in free], sizes)  # of each coordinate
        self.discrete = np.repeat([not rv.dtype.startswith("float") for rv in free], sizes)

    def join(self, values: Arrays) -> np.ndarray:
        """Turn stacked values, by name, into points."""
        return np.hstack([values[name].reshape(len(values[name]), -1) for name in self.initial])

    def split(self, points: np.ndarray, cast: bool = True) -> Arrays:
        """Turn points into stacked values by name, `cast` to their variables' types."""
        parts = zip(self.initial.items(), np.split(points, self._splits, axis=1), strict=True)
        return {
            name: part.reshape(len(points), *like.shape).astype(like.dtype if cast else float, "C")
            for (name, like), part in parts
        }

    @compiled_once
    def differentiable(self) -> bool:
        """Whether the density has a gradient."""
        if self.discrete.any():
            return False
        try:
            pt.grad(self.model.logp(), self.values)
        except (NotImplementedError, NullTypeGradError):
            return False
        return True

    @compiled_once
    def drawable(self) -> bool:
        """Whether the variables can be drawn from their distributions, which `pm.Flat` cannot."""
        try:
            self._forward().map([()])
        except NotImplementedError:
            return False
        return all(self.graph.has_plain_transform(rv) for rv in self.free)

    @property
    def generative(self) -> bool:
        """Whether `forward` draws from the prior: nothing reweights the distributions."""
        user = self.graph.model
        return self.drawable() and not user.potentials and not user.observed_RVs

    @property
    def ordinary(self) -> bool:
        """Whether the prior is made of named families alone, with no mixture or free-form term."""
        families = [type(rv.owner.op) for rv in self.free]
        named = all(kind.__module__.partition(".")[0] in _LIBRARIES for kind in families)
        free_form = any(
            _FREE_FORM.search(base.__name__) for kind in families for base in kind.__mro__
        )
        return self.generative and named and not free_form

    def _ancestral(self, outputs: Mapping[str, Tensor]) -> Function:
        expressions = clone_replace(list(outputs.values()), self.graph.observations())
        return Function([], dict(zip(outputs, expressions, strict=True)))

    @compiled_once
    def _forward(self) -> Function:
        return self._ancestral(self.outputs)

    @compiled_once
    def _scatter(self) -> Function:
        unconstrained = {}
        for rv, name in zip(self.free, self.initial, strict=True):
            transform = self.model.rvs_to_transforms[rv]
            unconstrained[name] = transform.forward(rv, *rv.owner.inputs) if transform else rv
        return self._ancestral(unconstrained)

    @compiled_once
    def _expand(self) -> Function:
        expressions = self.model.replace_rvs_by_values(list(self.outputs.values()))
        outputs = dict(zip(self.outputs, expressions, strict=True))
        function = Function(self.values, outputs, mode="NUMBA", trust_input=True)
        function.map([list(map(np.array, self.initial.values()))])  # numba compiles at this call
        return function

    def expand(self, points: np.ndarray) -> Arrays:
        """Evaluate the outputs at points."""
        values = self.split(points).values()
        return self._expand().map([value[i, ...] for value in values] for i in range(len(points)))

    def forward(self, n: int, rng: np.random.Generator) -> Arrays:
        """Evaluate the outputs at n draws of the kind that `scatter` makes."""
        if not self.drawable():
            return self.expand(self.scatter(n, rng))
        if self.free:
            return self._forward().map(repeat((), n), new_seed(rng))
        return {name: value.repeat(n, axis=0) for name, value in self._forward().map([()]).items()}

    def scatter(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Draw n points from the distributions or, failing that, widely about the initial one."""
        if self.drawable():
            return self.join(self._scatter().map(repeat((), n), new_seed(rng))).astype(float)
        centre = self.join({name: value[None] for name, value in self.initial.items()})
        points = centre + rng.standard_normal((n, centre.size)) * 10 ** rng.uniform(-1, 2, (n, 1))
        return np.where(self.discrete, points.round(), points)

    @compiled_once
    def pool(self) -> np.ndarray:
        """Scattered points that are the same in every process."""
        points = self.scatter(POOL, np.random.default_rng(0))
        return points[np.isfinite(points).all(axis=1)]
