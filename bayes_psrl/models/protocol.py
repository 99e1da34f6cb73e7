"""What a model is, and the checks on what a user's model returns."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from .. import _checks as checks
from .._promises import explain_missing_rows
from .._types import Draws, Floats
from ..experience import Experience
from ..mdp import Layout

AXES = {"transitions": ("state", "action", "next_state"), "rewards": ("state", "action")}
PARTS = tuple(AXES)


class Model(Protocol):
    """A distribution over MDPs. Any object with these two methods is one; no base class is needed.

    Both must leave the model unchanged, and may run in several threads at once. A model may also
    offer:

    - ``needs_rows = True``, to get ``experience.rows`` in a run;
    - ``mean()``, the posterior mean by name, for ``Greedy``;
    - ``log_evidence(experience)``, the log marginal likelihood, for ``Mixture``;
    - ``sample_seeded(seeds)``, one draw a seed, moving smoothly with data, for ``SeedSampling``;
    - ``simulate_rewards(draw, state, action, rng)``, for ``FromPrior`` and ``check_model``;
    - ``sample_with_diagnostics(n, rng)``, which a run calls once a round in place of ``sample``.
    """

    def condition(self, experience: Experience) -> "Model":
        """The posterior after this further experience, which also tells the model S and A."""

    def sample(self, n: int, rng: np.random.Generator) -> Draws:
        """n draws by name: "transitions" [n, S, A, S], "rewards" [n, S, A] and any others."""


def require(model: Any, *methods: str, purpose: str = "a model") -> None:
    """Refuse a model that lacks one of ``methods``."""
    if isinstance(model, type):
        raise TypeError(f"{purpose} must be an instance: write {model.__name__}(...)")
    for method in methods:
        for part in getattr(model, "_lacking", lambda _: [model])(method):
            if not callable(getattr(part, method, None)):
                raise TypeError(
                    f"{purpose} needs the method {method}(), which {type(part).__name__} lacks"
                )


def offers(model: Any, method: str) -> bool:
    """Whether a model, with all its parts, has an optional method."""
    parts = getattr(model, "_lacking", lambda _: [model])(method)
    return all(callable(getattr(part, method, None)) for part in parts)


def condition(model: Model, experience: Experience) -> Model:
    """``model.condition``, refusing a result that is no model."""
    try:
        posterior = model.condition(experience)
    except (AttributeError, TypeError) as error:
        explain_missing_rows(error, model, experience)
        raise
    if not hasattr(posterior, "sample"):
        raise TypeError(
            f"{type(model).__name__}.condition() must return the posterior, as a new model, "
            f"but returned {posterior!r:.60}"
        )
    return posterior


def members(model: Any) -> list[Any]:
    """A model and all the models within it."""
    return [model, *(inner for part in getattr(model, "_inner", ()) for inner in members(part))]


def payer(model: Any, draw: Draws) -> tuple[Any, Draws]:
    """The innermost model behind the rewards of one draw, and the draw as that model made it."""
    return payer(*model._behind(draw)) if hasattr(model, "_behind") else (model, draw)


def payoffs(model: Any, draw: Draws) -> Floats | None:
    """``[S, A, S]``, if under one draw the model's rewards are a function of the transition."""
    return getattr(payer(model, draw)[0], "_payoffs", None)


def shaped(source: str, draws: Any, n: int, layout: Layout) -> Draws:
    """The transitions and rewards among ``draws``, as arrays of the right shapes."""
    if not isinstance(draws, (dict, Mapping)):  # a dict passes without the slower abstract check
        raise TypeError(f"{source} must return a dict of arrays, not {type(draws).__name__}")
    (S, A), found = layout.shape, {}
    for name, shape in ("transitions", (n, S, A, S)), ("rewards", (n, S, A)):
        if name in draws:
            found[name] = np.ascontiguousarray(draws[name], np.float64)
            if found[name].shape != shape:
                raise ValueError(
                    f'{source} returned "{name}" of shape {found[name].shape}, but {n} draws for '
                    f"{S} states and {A} actions have shape {shape}"
                )
    return found


def live_draw(model: Model, layout: Layout, rng: np.random.Generator) -> list[Floats]:
    """One draw's transitions and rewards, at the pairs that can yield data."""
    draws = shaped(f"{type(model).__name__}.sample()", model.sample(1, rng), 1, layout)
    return [part[0, layout.live] for part in draws.values()]


def check_draw(source: str, draw: Draws, layout: Layout) -> None:
    """Raise, naming the place, unless one draw is valid at every pair that can yield data."""
    try:
        if "transitions" in draw:
            checks.probabilities("transitions", draw["transitions"].copy(), exempt=~layout.live)
        if "rewards" in draw:
            checks.finite("rewards", np.where(layout.live, draw["rewards"], 0))
    except ValueError as error:
        raise ValueError(f"{source} returned an invalid draw: {error}") from None
