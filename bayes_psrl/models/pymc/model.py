"""The public class. It holds only the user's functions and the data, so it pickles."""

import copy
import uuid
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ... import _checks as checks
from ...experience import Experience
from .runtime import LOCK, Arrays, compiling

if TYPE_CHECKING:
    from .program import Program

# Compiled code neither pickles nor is ever freed, so each process keeps its own for good.
_PROGRAMS: dict[tuple[str, int, int], "Program"] = {}


@dataclass(frozen=True, eq=False, repr=False)
class PyMC:
    """A prior written as a PyMC model. The likelihood is attached for you.

    Args:
        build: `build(n_states, n_actions)` fills the active PyMC model, and names "transitions"
            [S, A, S], "rewards" [S, A] or both. Draws also hold its other free variables and
            deterministics. If it names "noise_sd", the rewards' Gaussian noise is inferred.
        noise_sd: The known standard deviation of that noise, a scalar or [S, A]; 1 by default.
        likelihood: For other noise: `likelihood(variables, state, action)` returns the `.dist()`
            of the rewards at index vectors `state` and `action`, given the variables by name.
        sampler: "auto" starts with NUTS where it can serve, and "smc" with sequential Monte
            Carlo. Either goes on to slower samplers for as long as the diagnostics are bad.
    """

    build: Callable[[int, int], object]
    _: KW_ONLY
    noise_sd: ArrayLike | None = None
    likelihood: Callable[[Mapping[str, Any], Any, Any], Any] | None = None
    sampler: Literal["auto", "smc"] = "auto"
    _experience: Experience | None = field(default=None, init=False)
    _key: str = field(default_factory=lambda: uuid.uuid4().hex, init=False)

    def __post_init__(self) -> None:
        if not callable(self.build):
            raise TypeError(
                f"build must be a function of (n_states, n_actions), not {_name(self.build)}"
            )
        if self.likelihood is not None and not callable(self.likelihood):
            raise TypeError("likelihood must be a function of (variables, state, action)")
        if self.sampler not in ("auto", "smc"):
            raise ValueError(f'sampler must be "auto" or "smc", not {self.sampler!r}')
        if self.noise_sd is not None:
            if self.likelihood is not None:
                raise ValueError(
                    "noise_sd is for Gaussian rewards; give it or likelihood, not both"
                )
            vars(self)["noise_sd"] = checks.finite("noise_sd", self.noise_sd, "positive")

    @property
    def needs_rows(self) -> bool:
        """Whether the raw observations are needed, as they are under a `likelihood`."""
        return self.likelihood is not None

    def condition(self, experience: Experience) -> "PyMC":
        """Add new data and return the posterior. No sampler runs until `sample`."""
        if self.needs_rows and experience.rows is None and experience.visits.any():
            raise ValueError(
                "a likelihood needs the raw observations, and this Experience kept no rows; "
                "make it with Experience.from_arrays"
            )
        pooled = experience if self._experience is None else self._experience + experience
        posterior = copy.copy(self)
        vars(posterior)["_experience"] = pooled
        posterior._program.check(experience)
        return posterior

    def sample(self, n: int, rng: np.random.Generator) -> Arrays:
        """Make n effectively independent draws of every variable, by name."""
        return self.sample_with_diagnostics(n, rng)[0]

    def sample_with_diagnostics(
        self, n: int, rng: np.random.Generator
    ) -> tuple[Arrays, dict[str, float]]:
        """Return the draws of `sample` and, unless they are exact, how the sampler fared.

        "max_rhat", "min_ess" and "divergences" describe the run that was kept. "retries" counts
        the runs rejected before it, and "fallbacks" is 1 if the first sampler had to give way.
        """
        return self._program.sample(self._data, checks.integer("n", n), np.random.default_rng(rng))

    def simulate_rewards(
        self,
        draw: Mapping[str, np.ndarray],
        state: ArrayLike,
        action: ArrayLike,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Draw a noisy reward at each (state, action), given one draw without its leading axis."""
        state, action = np.broadcast_arrays(state, action)
        return self._program.simulate_rewards(draw, state, action, rng)

    @property
    def routes(self) -> dict[str, str]:
        """How each variable is drawn once there is data.

        One of "closed form", "collapsed", "deterministic", or the first sampler to be tried:
        "NUTS", "SMC" or "Metropolis".
        """
        return self._program.routes

    @property
    def dims(self) -> dict[str, tuple[str, ...]]:
        """The names of each variable's axes, without the leading axis of draws."""
        return self._program.graph.dims

    @property
    def coords(self) -> dict[str, tuple[Any, ...]]:
        """The labels that `build` gave to its dimensions."""
        coords = self._program.graph.model.coords
        return {dim: labels for dim, labels in coords.items() if labels is not None}

    @property
    def _data(self) -> Experience:
        if self._experience is None:
            raise ValueError(
                "this model does not know its size yet; "
                "call condition(Experience.empty(n_states, n_actions)) for the prior"
            )
        return self._experience

    @property
    def _program(self) -> "Program":
        key = (self._key, self._data.n_states, self._data.n_actions)
        if key not in _PROGRAMS:
            with LOCK:
                with compiling():
                    from .program import Program
                if key not in _PROGRAMS:
                    _PROGRAMS[key] = Program(self, *key[1:])
        return _PROGRAMS[key]

    def __repr__(self) -> str:
        parts = [_name(self.build)]
        if self.noise_sd is not None:
            parts.append(f"noise_sd={np.asarray(self.noise_sd).tolist()}")
        if self.likelihood is not None:
            parts.append(f"likelihood={_name(self.likelihood)}")
        if self.sampler != "auto":
            parts.append(f"sampler={self.sampler!r}")
        seen = 0 if self._experience is None else int(self._experience.visits.sum())
        return f"PyMC({', '.join(parts)})" + (f" given {seen:,} observations" if seen else "")


def _name(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)
