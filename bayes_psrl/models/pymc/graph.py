"""Build the user's model, check it, and answer questions about its graph."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import _default_transform
from pymc.pytensorf import find_rng_nodes
from pytensor.compile.ops import ViewOp
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors
from pytensor.scalar import Identity

from ..._checks import ROW_TOLERANCE
from .runtime import Arrays, Function, Tensor, compiling

AXES = {"transitions": ("state", "action", "next_state"), "rewards": ("state", "action")}


class Graph:
    """A user's model at one size. `variables` are those that a draw holds."""

    def __init__(self, build: Any, n_states: int, n_actions: int) -> None:
        self.pairs = (n_states, n_actions)
        with pm.Model(model=None) as self.model:
            build(n_states, n_actions)
        model, named = self.model, self.model.named_vars
        if not AXES.keys() & named.keys():
            raise ValueError(
                'build must name "transitions", "rewards" or both in the active model, without '
                f"opening a pm.Model of its own; it named {list(named)}"
            )
        self.variables: dict[str, Tensor] = {
            **{name: named[name] for name in (*AXES, "noise_sd") if name in named},
            **{variable.name: variable for variable in (*model.free_RVs, *model.deterministics)},
        }
        with compiling():
            self.point: Arrays = model.initial_point(random_seed=0)
            self.shapes = self._shapes()
        self._check_shapes()

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        values = self.model.replace_rvs_by_values(list(self.variables.values()))
        outputs = dict(zip(self.variables, values, strict=True))
        for name, value in outputs.items():
            if find_rng_nodes([value]):
                raise ValueError(
                    f'"{name}" depends on a random variable without a name; '
                    'write pm.Normal("name", ...) in place of pm.Normal.dist(...)'
                )
        inputs = self.model.value_vars
        example = Function(inputs, outputs).map([[self.point[v.name] for v in inputs]])
        return {name: value.shape[1:] for name, value in example.items()}

    def _check_shapes(self) -> None:
        for name, shape in (("transitions", (*self.pairs, self.pairs[0])), ("rewards", self.pairs)):
            if self.shapes.get(name, shape) != shape:
                raise ValueError(
                    f'"{name}" must have shape {shape}, that is ({", ".join(AXES[name])}); '
                    f"build gave it {self.shapes[name]}"
                )

    @property
    def dims(self) -> dict[str, tuple[str, ...]]:
        """The name of every axis of every variable: the user's, or else a default."""
        dims = {}
        for name, shape in self.shapes.items():
            default = AXES.get(name, [f"{name}_dim_{axis}" for axis in range(len(shape))])
            given = self.model.named_vars_to_dims.get(name, default)
            dims[name] = tuple(dim or other for dim, other in zip(given, default, strict=True))
        return dims

    @property
    def terms(self) -> list[Tensor]:
        """All that adds to the model's own density."""
        return [*self.model.basic_RVs, *self.model.potentials]

    def has_plain_transform(self, rv: Tensor) -> bool:
        """Whether `rv` is free of transforms that, as `ordered` does, change its law."""
        transform = self.model.rvs_to_transforms[rv]
        return transform is None or type(transform) is type(_default_transform(rv.owner.op, rv))

    def cut(
        self, outputs: Mapping[str, Tensor], known: Iterable[str], extra: Sequence[Tensor] = ()
    ) -> tuple[list[str], Function]:
        """Compile `outputs` from `known` variables, then `extra` inputs; say which it needs."""
        variables = {name: self.variables[name] for name in known}
        reached = set(ancestors(outputs.values(), blockers=list(variables.values())))
        needed = {name: variable for name, variable in variables.items() if variable in reached}
        inputs = {variable: variable.type() for variable in needed.values()}
        cut = clone_replace(list(outputs.values()), {**inputs, **self.observations()})
        function = Function([*inputs.values(), *extra], dict(zip(outputs, cut, strict=True)))
        return list(needed), function

    def observations(self) -> dict[Tensor, Tensor]:
        """The data that stands in for each variable that the user observed."""
        values = self.model.rvs_to_values
        return {rv: pt.cast(values[rv], rv.dtype) for rv in self.model.observed_RVs}


def depends(outputs: Iterable[Tensor], variables: Iterable[Tensor]) -> bool:
    """Whether any of `outputs` is, or is computed from, any of `variables`."""
    return not set(variables).isdisjoint(ancestors(outputs))


def original(variable: Tensor) -> Tensor:
    """Look through the copies that `pm.Deterministic` makes."""
    while variable.owner is not None:
        op = variable.owner.op
        if not isinstance(getattr(op, "scalar_op", op), ViewOp | Identity):
            break
        variable = variable.owner.inputs[0]
    return variable


def check_rows(draws: Arrays) -> None:
    """Refuse transitions with a row that is neither a distribution nor blank (zero or NaN)."""
    if "transitions" not in draws:
        return
    rows = draws["transitions"]
    sums = rows.sum(axis=-1)
    bad = (rows.min(axis=-1) < -1e-12) | ((abs(sums - 1) > ROW_TOLERANCE) & (sums != 0))
    if bad.any():
        draw, state, action = np.argwhere(bad)[0]
        raise ValueError(
            f'"transitions" at (s, a) = ({state}, {action}) is no probability distribution: '
            f"a draw sums to {sums[draw, state, action]:.6g} and its least entry is "
            f"{rows[draw, state, action].min():.6g}"
        )
